/*
 * No user of any of the libraries, though it looks for them. As a library, it has a function that
 * only shares a name with one of OpenSHMEM's.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef FACTOR
double shmem_init(const char *text, double scale)
{
    return strtod(text, NULL) * scale * FACTOR;
}

void run(void)
{
    printf("%g\n", shmem_init("3", 0.5));
}
#else
__attribute__((weak)) void shmem_barrier_all(void);

int main(int argc, char **argv)
{
    printf("%d %d %d\n", !shmem_barrier_all, !dlsym(RTLD_DEFAULT, "shmem_init"),
           !dlsym(RTLD_DEFAULT, "ucp_put"));
    printf("%d %d\n", !getenv("KOKKOS_TOOLS_LIBS"), !getenv("KOKKOS_PROFILE_LIBRARY"));
    for (int i = 1; i < argc; i++)
        ((void (*)(void))dlsym(dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), "run"))();
}
#endif
