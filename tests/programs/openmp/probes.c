/* A program without OpenMP that looks for it. */
#include <dlfcn.h>
#include <stdio.h>

extern __attribute__((weak)) void GOMP_parallel(void), GOMP_barrier(void), omp_set_lock(void);

int main(void)
{
    printf("%d %d %d\n", !GOMP_parallel, !GOMP_barrier, !omp_set_lock);
    printf("%d %d\n", !dlsym(RTLD_DEFAULT, "GOMP_task"), !dlsym(RTLD_DEFAULT, "ompt_start_tool"));
    return 0;
}
