#include "analysis/cap.h"

#define BUCKETS ((size_t)1 << 16)

struct histogram {
    uint64_t bucket_ns, counts[BUCKETS];
};

static void count(void *context, uint64_t time, uint64_t events)
{
    struct histogram *histogram = context;

    histogram->counts[MIN(time / histogram->bucket_ns, BUCKETS - 1)] += events;
}

static void on_end(void *context, const struct region *region)
{
    count(context, region->start, 1);
    count(context, region->end, 1);
}

static void on_slice(void *context, const struct slice *slice)
{
    count(context, slice->start, 1);
}

static void on_sample(void *context, const struct sample *sample)
{
    count(context, sample->time, 1);
}

static void on_instant(void *context, const struct instant *instant)
{
    count(context, instant->time, 1);
}

uint64_t cap_window(struct run *run, uint64_t wall_ns, uint64_t most, bool keeps_end,
                    struct selection *window)
{
    static const struct visitor visitor = {
        NULL, on_end, on_slice, on_sample, .mark = on_instant, .value = on_instant};
    uint64_t total = 0, kept = 0;

    vec_each (part, &run->parts)
        total += part->reader.next_event;
    if (total <= most)
        return 0;

    struct histogram *histogram = must_calloc(1, sizeof(*histogram));
    size_t taken = 0;
    histogram->bucket_ns = wall_ns / BUCKETS + 1;
    replay(run, window, &visitor, histogram, "measuring the trace");
    for (; taken < BUCKETS; taken++) {
        uint64_t events = histogram->counts[keeps_end ? BUCKETS - 1 - taken : taken];

        if (kept && kept + events > most)
            break;
        kept += events;
    }
    if (taken < BUCKETS && keeps_end)
        window->from = (BUCKETS - taken) * histogram->bucket_ns;
    else if (taken < BUCKETS)
        window->to = taken * histogram->bucket_ns - 1;
    free(histogram);
    return taken < BUCKETS ? total - MIN(kept, total) : 0;
}
