/* Source lines and inlined functions, from DWARF. */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"

/* The texts are allocated. `file` is NULL, and `line` 0, where they are not known. */
struct source_frame {
    char *name, *file;
    uint32_t line;
    uint32_t identity; /* tells static functions of one name apart; 0 for all others */
};

typedef VEC(struct source_frame) source_frames;

/* NULL if the file has no DWARF. It must stay open. */
struct source *source_open(const struct elf_file *file);
void source_close(struct source *source);

/*
 * Appends the function that holds the address, whose name may be NULL, and then each function
 * inlined in the one before. A frame's line is where it is, or where it calls the next.
 */
void source_describe(struct source *source, uint64_t address, source_frames *frames);
void source_frames_free(source_frames *frames);
