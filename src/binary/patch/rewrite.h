/* Writes a copy of an executable or a library with a plan built in. */
#pragma once

#include "binary/patch/plan.h"

/* The plan is finished but not placed. `advice` gets allocated sentences for the user, if any. */
int rewrite_file(const struct code_map *map, struct plan *plan, const char *input_path,
                 const char *output_path, text_vec *advice);
/* Whether the file has probes built in. */
bool rewrite_is_rewritten(const struct elf_file *file);
/* A checked copy of its image, which starts with a probe_header, and that image's address. */
int rewrite_read_image(const struct elf_file *file, byte_vec *image, uint64_t *address);
