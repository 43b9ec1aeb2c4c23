/* Looks for MPI in the two usual ways, in a program that has none. */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int MPI_Init(int *argc, char ***argv);

int main(void)
{
    printf("%d %d\n", MPI_Init != NULL, dlsym(RTLD_DEFAULT, "PMPI_Init") != NULL);
    return 0;
}
