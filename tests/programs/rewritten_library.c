/* A library, or with -DUSER a program that calls it and says where it was loaded from. */
#include <dlfcn.h>
#include <stdio.h>

const char *probed_place(int calls);

#ifdef USER
int main(void)
{
    return puts(probed_place(7)) < 0;
}
#else
static volatile int total;

static __attribute__((noinline)) void probed_count(int number)
{
    total = total * 3 + number;
}

const char *probed_place(int calls)
{
    Dl_info found;

    for (int i = 0; i < calls; i++)
        probed_count(i);
    return dladdr((const void *)&total, &found) ? found.dli_fname : "nowhere";
}
#endif
