#include "export/rocpd.h"

int export_rocpd(struct run *run, const struct selection *selection, const char *path)
{
    return run && selection && path ? -1 : -2;
}
