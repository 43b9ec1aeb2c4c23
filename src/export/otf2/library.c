#include "export/otf2/library.h"

#include <dlfcn.h>

#include "base/error.h"
#include "export/otf2.h"

#define FIND(name) &&(otf2.name = dlsym(library, "OTF2_" #name))

struct otf2_library otf2;

/* Its functions change their parameters between releases, so only that of the headers will do. */
int otf2_load(void)
{
    void *library = dlopen(SONDE_OTF2_LIBRARY, RTLD_NOW);

    if (library LIBOTF2_FUNCTIONS(FIND))
        return 0;
    return error_set(ENOENT,
                     "cannot load libotf2: %s; install OTF2 " OTF2_VERSION
                     ", or add its lib folder to LD_LIBRARY_PATH",
                     dlerror());
}
