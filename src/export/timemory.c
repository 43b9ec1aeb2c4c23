#include "export/timemory.h"

int export_timemory(struct run *run, const struct selection *selection,
                    const struct timemory_options *options, text_vec *written)
{
    return run && selection && options && written ? -1 : -2;
}
