/*
 * python_host SCRIPT [LIBRARY [ROUNDS]]: runs the text of a script in an embedded Python, twice by
 * default. With -DLINKED that is the one it is linked with; else it opens the library and closes it
 * each time.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LINKED
void Py_Initialize(void), Py_Finalize(void);
int PyRun_SimpleString(const char *script);
/* Using these gives the program its own copies, which the library then uses too. */
extern char PyCode_Type[], PyType_Type[];
#define FIND(library, name) name
#else
#define FIND(library, name) dlsym(library, #name)
#endif

__attribute__((noinline)) static int host_runs(void *library, const char *script)
{
    void (*initialize)(void) = FIND(library, Py_Initialize);
    void (*finalize)(void) = FIND(library, Py_Finalize);
    int (*run)(const char *) = FIND(library, PyRun_SimpleString);

    initialize();

    int status = run(script);
    finalize();
    return status;
}

int main(int argc, char **argv)
{
#ifdef LINKED
    printf("%d %d\n", PyCode_Type[1], PyType_Type[7]);
#endif
    for (int round = 0; round < (argc > 3 ? strtol(argv[3], NULL, 10) : 2); round++) {
        void *library = argc > 2 ? dlopen(argv[2], RTLD_NOW | RTLD_LOCAL) : NULL;

        if (host_runs(library, argv[1]) || (library && dlclose(library)))
            return 1;
    }
    return 0;
}
