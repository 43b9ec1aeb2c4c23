#include "export/export.h"

void export_pprof(const struct profile *profile, FILE *out)
{
    export_folded(profile, out);
}
