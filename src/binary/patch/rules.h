/* The unwind rules of a module's own code. Asking in order of address is fastest. */
#pragma once

#include "binary/code/code_map.h"
#include "runtime/unwind/cfi.h"

enum rules_state { RULES_ABSENT, RULES_FOUND, RULES_UNREADABLE };

struct rules {
    const struct code_map *map;
    enum rules_state state;
    uint64_t address;
    struct eh_entry entry;
    struct cfi_machine machine; /* its row holds what was found */
};

/* Those at a function's first instruction, and at a return or a tail call. */
extern const struct cfi_row rules_without_frame;

enum rules_state rules_find(struct rules *rules, uint64_t address);
/* Whether an unwinder that is stopped at `place` either gives up or acts as it would at `model`. */
bool rules_can_stand_for(struct rules *rules, uint64_t place, uint64_t model);
