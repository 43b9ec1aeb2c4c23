#include "runtime/real.h"

#include "runtime/next.h"

static const struct {
    const char *name, *version;
} symbols[REAL_COUNT] = {
#define X(name, version) {#name, version},
    REAL_FUNCTIONS(X)
#undef X
};

static void *_Atomic found[REAL_COUNT];

void *real_function(enum real_function function)
{
    if (unlikely(!found[function]))
        found[function] = next_definition(symbols[function].name, symbols[function].version);
    return found[function];
}

void real_find_all(void)
{
    for (enum real_function function = 0; function < REAL_COUNT; function++)
        real_function(function);
}
