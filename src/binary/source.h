/* Source lines and inlined functions, from DWARF. */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"
#include "format/code_build.h"

/* The texts are allocated. `file` is NULL, and `line` 0, where they are not known. */
struct source_frame {
    char *name, *file;
    uint32_t line;
    uint32_t identity; /* tells static functions of one name apart; 0 for all others */
    char *declared_file;
    uint32_t declared_line;
    enum code_build build; /* only in the first frame */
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

typedef VEC(uint64_t) code_addresses;

/*
 * Appends, in no order, each address of a function at which its description may change. The code
 * from `start` up to `end` is the function, or one part of it.
 */
void source_add_changes(struct source *source, uint64_t start, uint64_t end,
                        code_addresses *changes);

/*
 * For each place where a function of that unqualified name is inlined, its mangled name, or else
 * that name. It reads every unit. `source` may be NULL.
 */
text_vec source_inlined_calls(struct source *source, const char *name);

/* The texts of these two last as long as the source, which may be NULL. */
struct source_place {
    const char *file; /* NULL if it is not known */
    uint32_t line, column;
};

/* The file that was compiled, as the compiler was told it, or NULL. It reads nothing of the unit.
 */
const char *source_unit_at(struct source *source, uint64_t address);
/* The place in the function itself: for inlined code, that of the call. */
struct source_place source_place_at(struct source *source, uint64_t address);

/* The texts are allocated, or NULL where they are not known. */
struct source_declaration {
    char *file, *result, *parameters;
    uint32_t line;
};

struct source_declaration source_declaration_at(struct source *source, uint64_t address);
void source_declaration_free(struct source_declaration *declaration);
