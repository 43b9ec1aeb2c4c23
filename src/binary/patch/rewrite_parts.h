/* The steps of rewriting that have files of their own. */
#pragma once

#include "binary/patch/plan.h"
#include "binary/patch/rewrite_copy.h"

/*
 * rewrite_headers.c: makes room for that many program headers straight after the file's header.
 * Tables that were there are left detached. False, with nothing changed, if it cannot.
 */
bool rewrite_make_header_room(struct elf_copy *copy, size_t count);

/*
 * rewrite_unwind.c: one .eh_frame for the file's code and the stubs, to be loaded at `address`, and
 * its header, to be loaded straight after it. The plan is placed.
 */
int rewrite_merge_unwind(const struct elf_copy *copy, const struct plan *plan,
                         uint64_t image_address, uint64_t address, byte_vec *frames,
                         byte_vec *header);

/* rewrite_symbols.c: names the stubs of a placed plan in the symbol table, if there is one. */
void rewrite_name_stubs(struct elf_copy *copy, const struct code_map *map, const struct plan *plan,
                        size_t image_section, uint64_t image_address);

/* rewrite_paths.c. `output_path` is absolute, and has no link in it. */
void rewrite_keep_origin(struct elf_copy *copy, const char *output_path, text_vec *advice);
void rewrite_advise_on_library(const struct elf_copy *copy, const char *output_path,
                               text_vec *advice);
