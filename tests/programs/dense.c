/* A long region around many short ones, with marks and values among them. */
#include <sonde.h>
#include <sys/mman.h>

#include "harness.h"

static void nested(void)
{
    long steps = strtol(arguments[0], NULL, 10);

    sonde_push("all");
    for (long step = 0; step < steps; step++) {
        sonde_push("step");
        for (int part = 0; part < 2; part++) {
            sonde_push(step % 2 ? "odd" : "even");
            sonde_pop();
        }
        sonde_mark("stepped");
        sonde_counter("level", step == steps / 3 ? 1000 : (double)(step % 7));
        if (step == steps / 2) {
            sonde_mark("halfway");
            sonde_push("slow");
            work(0.1);
            sonde_pop();
        }
        sonde_pop();
    }
    sonde_counter("level", -1);
    sonde_pop();
    printf("%ld steps\n", steps);
}

static void with_many_names(void)
{
    for (int i = 0; i < 20000; i++) {
        char name[16];

        snprintf(name, sizeof(name), "name %d", i);
        sonde_push(name);
        sonde_pop();
    }
}

static void naps(void)
{
    for (int i = 0; i < 600; i++)
        usleep(300);
}

static KEEP void touch_one(volatile char *byte)
{
    *byte = 1;
}

static KEEP void touch_other(volatile char *byte)
{
    *byte = 2;
}

static void touches_pages(void)
{
    size_t page = (size_t)getpagesize(), pages = 4000;
    volatile char *memory =
        mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    madvise((char *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        (i / 3 % 2 ? touch_one : touch_other)(memory + i * page);
}

MAIN(MODE(nested), MODE(naps), MODE(touches_pages), MODE(with_many_names))
