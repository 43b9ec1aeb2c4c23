/* Writes a copy of an executable or a library with a plan built in. */
#pragma once

#include "binary/patch/plan.h"

/* Fails if the file is rewritten already, or if the output is the input or no place for a file. */
int rewrite_check(const struct elf_file *file, const char *input_path, const char *output_path);
/*
 * The plan is finished but not placed, and the map's file still has its descriptor. `advice` gets
 * allocated sentences for the user, if any.
 */
int rewrite_file(const struct code_map *map, struct plan *plan, const char *input_path,
                 const char *output_path, text_vec *advice);
/* Whether the file has probes built in. */
bool rewrite_is_rewritten(const struct elf_file *file);
/*
 * A checked copy of its image, which starts with a probe_header, and that image's address. Every
 * table is aligned and inside it, every text ends inside it, each site has a known kind and a
 * `function` that is a site, the origins are in order, and the data area has a word for each site.
 */
int rewrite_read_image(const struct elf_file *file, byte_vec *image, uint64_t *address);
/* What the file's probe_note holds for that image. */
uint32_t rewrite_image_checksum(const byte_vec *image);
