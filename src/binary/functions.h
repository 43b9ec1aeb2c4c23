/* Where a file's functions are, from its symbol tables and its unwind entries. */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"
#include "runtime/unwind/eh_frame.h"

struct function_symbol {
    uint64_t start, size;
    const char *name;
    unsigned preference;               /* among the names of one address */
    uint8_t type, binding, visibility; /* STT_, STB_ and STV_ */
};

struct functions {
    VEC(struct function_symbol) symbols;
    struct eh_span eh_header, eh_frames;
};

/* Both files must stay open. `debug` need not have been opened. */
void functions_load(struct functions *functions, const struct elf_file *file,
                    const struct elf_file *debug);
void functions_free(struct functions *functions);

/* The symbol that covers the address, never a neighbour; or NULL. */
const char *functions_symbol_at(const struct functions *functions, uint64_t address);
/* The start of the unwind entry that covers the address; without one, the address itself. */
uint64_t functions_start_of(const struct functions *functions, uint64_t address);

struct function_extent {
    uint64_t start, size;
};

/* By its symbol, or else its unwind entry. With neither, it is the one byte at the address. */
struct function_extent functions_extent_of(const struct functions *functions, uint64_t address);
