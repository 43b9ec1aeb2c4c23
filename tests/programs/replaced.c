/*
 * A program, or with LIBRARY its library, in an old build and with NEW in a new one. The new
 * functions lie over the old ones' addresses, so reading the wrong file gives a wrong name.
 */
#include <sys/wait.h>

#include "harness.h"

#ifdef NEW
#define NAMED(name) new_##name
#define BUILD "new"
#define PAD __asm__ volatile(".fill 256, 1, 0x90")
#else
#define NAMED(name) old_##name
#define BUILD "old"
#define PAD
#endif

void enter_library(void);

#ifdef LIBRARY
static KEEP void NAMED(in_library)(void)
{
    BURN(0.04);
    PAD;
}

void enter_library(void)
{
    NAMED(in_library)();
}
#else
static KEEP void NAMED(in_program)(void)
{
    BURN(0.04);
    PAD;
}

static void once(void)
{
    NAMED(in_program)();
    enter_library();
    puts(BUILD);
}

/* Works for each line of input, or for one that names a program has that do so. */
static void on_demand(void)
{
    char line[32];

    puts("ready");
    while (fgets(line, sizeof(line), stdin)) {
        *strchrnul(line, '\n') = '\0';
        if (!*line)
            once();
        else if (!fork())
            CHECK(!execl(line, line, "once", NULL));
        wait(NULL);
    }
}

MAIN(MODE(once), MODE(on_demand))
#endif
