#include "analysis/cap.h"

#define BUCKETS ((size_t)1 << 16)
#define MOST_TRIES 16
#define FIRST_BYTES_FOR_AN_EVENT 8
/* Parts of the cap. */
#define AIM 0.97
#define NEAR_ENOUGH 0.9

/* The events that are nearer than `reach` to the end that is kept. */
struct cut {
    uint64_t reach, events, bytes;
};

/* Of the events between two cuts. */
struct histogram {
    const struct run *run;
    const struct cap *cap;
    uint64_t near, far, bucket_ns, total, counts[BUCKETS];
};

static void count(void *context, uint64_t time)
{
    struct histogram *histogram = context;
    uint64_t wall_ns = histogram->cap->wall_ns;
    uint64_t distance =
        histogram->cap->keeps_end ? wall_ns - MIN(time, wall_ns) : MIN(time, wall_ns);

    histogram->total++;
    if (distance >= histogram->near && distance < histogram->far)
        histogram->counts[(distance - histogram->near) / histogram->bucket_ns]++;
}

static void on_end(void *context, const struct region *region)
{
    count(context, region->start);
    count(context, region->end);
}

static void on_slice(void *context, const struct slice *slice)
{
    count(context, slice->start);
}

static void on_sample(void *context, const struct sample *sample)
{
    count(context, sample->time);
}

static void on_overflow(void *context, const struct overflow *overflow)
{
    count(context, overflow->time);
}

static void on_instant(void *context, const struct instant *instant)
{
    count(context, instant->time);
}

static void on_counted(void *context, uint32_t set, const struct counted_span *span)
{
    const struct histogram *histogram = context;

    if (histogram->run->counter_sets.items[set].uses & USE_STREAM)
        count(context, span->start);
}

static struct selection narrowed(const struct cap *cap, struct selection window, uint64_t reach)
{
    if (reach <= cap->wall_ns && cap->keeps_end)
        window.from = cap->wall_ns - reach + 1;
    else if (reach <= cap->wall_ns)
        window.to = reach - !!reach;
    return window;
}

/* A cut past `fits` and within `far`, with about `wanted` events. Also counts all that there are.
 */
static struct cut cut_at(struct run *run, const struct cap *cap, const struct selection *window,
                         struct cut fits, uint64_t far, double wanted, uint64_t *total)
{
    static const struct visitor visitor = {NULL,
                                           on_end,
                                           on_slice,
                                           on_sample,
                                           .mark = on_instant,
                                           .value = on_instant,
                                           .overflow = on_overflow,
                                           .counted = on_counted};
    struct histogram *histogram = must_calloc(1, sizeof(*histogram));
    struct cut cut = fits;

    histogram->run = run;
    histogram->cap = cap;
    histogram->near = fits.reach;
    histogram->far = far;
    histogram->bucket_ns = (far - fits.reach) / BUCKETS + 1;
    replay(run, window, &visitor, histogram, "measuring the trace");
    for (size_t i = 0; i < BUCKETS && cut.reach < far; i++) {
        if (cut.events > fits.events && (double)(cut.events + histogram->counts[i]) > wanted)
            break;
        cut.events += histogram->counts[i];
        cut.reach = MIN(cut.reach + histogram->bucket_ns, far);
    }
    *total = histogram->total;
    free(histogram);
    return cut;
}

/*
 * What an event takes depends on its frames, its names and how well they compress. So each try is
 * measured, and the next lies between the largest that fitted and the smallest that did not.
 */
uint64_t cap_to_size(struct run *run, const struct cap *cap, struct selection *window)
{
    struct cut fits = {0}, too_large = {.reach = cap->wall_ns + 1};
    double most = (double)cap->most_bytes, bytes_for_an_event = FIRST_BYTES_FOR_AN_EVENT;
    uint64_t total = 0;

    for (int tries = 0; tries < MOST_TRIES; tries++) {
        double wanted =
            (double)fits.events + (AIM * most - (double)fits.bytes) / bytes_for_an_event;
        if ((double)fits.bytes >= NEAR_ENOUGH * most)
            wanted = (double)total;

        struct cut cut = cut_at(run, cap, window, fits, too_large.reach, wanted, &total);
        struct selection part = narrowed(cap, *window, cut.reach);

        /* Events that happened at one moment cannot be parted. */
        if (too_large.bytes && cut.events == too_large.events && cut.reach == too_large.reach)
            break;
        cut.bytes = cap->size_of(cap->context, &part);
        *(cut.bytes <= cap->most_bytes ? &fits : &too_large) = cut;
        /* Before cutting so near the end, it is worth trying the whole. */
        if (fits.reach > cap->wall_ns ||
            ((double)fits.bytes >= NEAR_ENOUGH * most &&
             (too_large.bytes || (double)fits.events < NEAR_ENOUGH * (double)total)))
            break;
        if (too_large.bytes)
            bytes_for_an_event = (double)(too_large.bytes - fits.bytes) /
                                 (double)MAX(too_large.events - fits.events, 1);
        else
            bytes_for_an_event = (double)fits.bytes / (double)MAX(fits.events, 1);
    }
    *window = narrowed(cap, *window, fits.reach);
    return total - fits.events;
}
