/* Loads the functions of CUPTI that tracing needs. */
#include <dlfcn.h>

#include "plugins/cuda/cuda.h"
#include "plugins/cuda/cupti_search.h"

struct cupti cupti;

bool cupti_load(void)
{
    void *library = cupti_open(runtime->settings->cupti_library);
    bool whole = library;

#define X(name, ...) whole = whole && (cupti.name = dlsym(library, "cupti" #name));
    CUPTI_FUNCTIONS(X)
#undef X
    /* The program's next dlerror must not be about our search. */
    dlerror();

    /* Another version's records may be laid out differently. */
    uint32_t version = 0;
    whole = whole && cupti.GetVersion(&version) == CUPTI_OK && version >= CUPTI_VERSION_12 &&
            version < CUPTI_VERSION_14;
    if (!whole)
        runtime->note(true, "NVIDIA GPU activity",
                      library ? "the libcupti that was found is not that of CUDA 12 or 13"
                              : "no libcupti.so.12 or libcupti.so.13 could be loaded",
                      "load the CUDA toolkit's module, or set SONDE_CUPTI_LIBRARY to that file");
    return whole;
}
