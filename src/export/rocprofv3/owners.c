#include "export/rocprofv3/owners.h"

#include "base/error.h"

/* A sample that names its launch is timed by another clock than the kernel is. */
#define CLOCK_SLACK_NS NS_PER_MS

static void keep_kernel(void *context, const struct slice *slice)
{
    struct sample_owners *owners = context;
    const struct run *run = owners->run;

    if (run->labels.items[slice->label].category != CATEGORY_GPU_KERNEL)
        return;

    uint32_t *count = vec_at(&owners->dispatches, run->tracks.items[slice->track].process);
    const struct dispatch dispatch = {*slice, ++*count};
    if (counter_set_covers(run, owners->set, slice))
        spill_push(&owners->kernels, &dispatch);
}

static int order_by_start(const void *a, const void *b)
{
    return COMPARE(((const struct dispatch *)a)->slice.start,
                   ((const struct dispatch *)b)->slice.start);
}

void sample_owners_open(struct sample_owners *owners, struct run *run,
                        const struct run_counter_set *set)
{
    *owners = (struct sample_owners){run, set, .kernels = {.item_size = sizeof(struct dispatch)}};
    replay(run, &SELECT_ALL, &(struct visitor){.slice = keep_kernel}, owners,
           "reading the kernels");
    spill_sort(&owners->kernels, order_by_start);
}

static void move_to(struct sample_owners *owners, uint64_t from, uint64_t to)
{
    size_t kept = 0;

    vec_each (kernel, &owners->nearby)
        if (kernel->slice.end >= from)
            owners->nearby.items[kept++] = *kernel;
    owners->nearby.count = kept;
    for (; owners->next < owners->kernels.count; owners->next++) {
        const struct dispatch *kernel = spill_read(&owners->kernels, owners->next);

        if (kernel->slice.start > to)
            break;
        if (kernel->slice.end >= from)
            vec_push(&owners->nearby, *kernel);
    }
}

const struct dispatch *sample_owners_find(struct sample_owners *owners,
                                          const struct counted_span *span)
{
    bool names_launch = owners->set->set.source != SPANS_OF_DEVICE;
    uint64_t slack = names_launch ? CLOCK_SLACK_NS : 0,
             from = span->start - MIN(slack, span->start);
    int64_t most = names_launch ? INT64_MIN : 0;
    const struct dispatch *owner = NULL;

    move_to(owners, from, span->end + slack);
    vec_each (kernel, &owners->nearby) {
        const struct slice *slice = &kernel->slice;
        int64_t overlap = (int64_t)(MIN(slice->end, span->end) - MAX(slice->start, span->start));

        if (overlap > most &&
            (!names_launch || (slice->flow == span->flow && slice->label == span->kernel))) {
            most = overlap;
            owner = kernel;
        }
    }
    return owner;
}

int sample_owners_close(struct sample_owners *owners)
{
    int error = owners->kernels.error;

    spill_free(&owners->kernels);
    vec_free(&owners->dispatches);
    vec_free(&owners->nearby);
    return error ? error_set(error,
                             "the kernels need a temporary file in %s (%s); set TMPDIR to a "
                             "folder with room",
                             spill_folder(), strerror(error))
                 : 0;
}
