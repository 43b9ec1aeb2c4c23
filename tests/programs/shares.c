/* Times its own functions, which use user time, system calls and page faults. */
#include <fcntl.h>
#include <sys/mman.h>

#include "harness.h"

#define UNTIL(seconds) \
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (seconds); \
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)

static KEEP void large(void)
{
    BURN(0.4);
}

static KEEP void small(void)
{
    BURN(0.1);
}

static KEEP void calls_kernel(void)
{
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);

    UNTIL(0.3)
    CHECK(read(fd, buffer, sizeof(buffer)) > 0);
    close(fd);
}

static KEEP void faults(void)
{
    const size_t size = 1 << 20;
    volatile char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    UNTIL(0.2)
    {
        for (size_t at = 0; at < size; at += 4096)
            pages[at] = 1;
        madvise((void *)pages, size, MADV_DONTNEED);
    }
}

int main(void)
{
    static const struct mode phases[] = {MODE(large), MODE(calls_kernel), MODE(small),
                                         MODE(faults)};
    double spent[4] = {0};

    for (int turn = 0; turn < 12; turn++) {
        double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);

        phases[turn % 4].run();
        spent[turn % 4] += seconds_on(CLOCK_THREAD_CPUTIME_ID) - began;
    }
    for (int i = 0; i < 4; i++)
        printf("%s %f\n", phases[i].name, spent[i]);
    return 0;
}
