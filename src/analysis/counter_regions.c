#include "analysis/counter_regions.h"

#include <string.h>

#include "analysis/health.h"
#include "base/clock.h"
#include "base/cover.h"
#include "base/hash.h"
#include "base/search.h"

#define WHOLE_RUN "main"
/* With this many intervals in a call, the two that it shares are a few percent of its counts. */
#define RESOLVING_INTERVALS 10
/* Calls within so small a part of an interval are counted as one stretch, for speed. */
#define PACKS_PER_INTERVAL 64
/* Less than this is the grain of two clocks. */
#define NOTABLE_SHARE 0.01
/* More than a replay holds back of the slices that they cause. */
#define RECENT_LAUNCHES ((size_t)1 << 19)

struct launch_time {
    uint64_t flow, time;
};

/* When one region was open on one node. */
struct open_times {
    struct cover cover; /* first, so that its callback finds the rest */
    struct tracked *region;
    const char *host;
    struct interval pack; /* the latest stretches, moved together; not yet counted */
};

struct tracked {
    const struct counter_rows *table;
    const char *name;
    uint64_t calls, first_start, stretches, stretch_ns;
    uint64_t work_ns, late_work_ns; /* of the kernels and copies that it launched */
    uint64_t last_work_number;
    bool is_range; /* started and stopped by name, so the origins of work do not have it */
    struct open_times *times;      /* by part */
    struct counter_totals *totals; /* by device; NULL until they are needed */
};

struct tracking {
    const struct counter_rows *table;
    VEC(struct tracked *) regions;
    struct strset names; /* a name's id is its place among the regions, plus one */
    id_vec places;       /* by label; 0 if it has none */
    VEC(struct tracked *) ranges;
    struct launch_time *launches; /* by flow */
    uint64_t regions_cut, work_count;
    bool has_work;
};

static void count_pack(struct open_times *times)
{
    struct tracked *region = times->region;
    const struct counter_rows *table = region->table;

    if (!region->totals)
        region->totals = counter_rows_totals(table);
    for (size_t i = 0; times->pack.end > times->pack.start && i < table->devices.count; i++)
        if (!strcmp(table->devices.items[i].gpu->host, times->host))
            counter_history_add_window(table->history, &region->totals[i], times->pack.start,
                                       times->pack.end);
}

static void count_stretch(struct cover *cover, struct interval stretch)
{
    struct open_times *times = (struct open_times *)cover;
    struct tracked *region = times->region;
    uint64_t ns = stretch.end - stretch.start;

    region->stretches++;
    region->stretch_ns += ns;
    if (times->pack.end &&
        stretch.end - times->pack.start < region->table->interval_ns / PACKS_PER_INTERVAL) {
        times->pack.end += ns;
        return;
    }
    count_pack(times);
    times->pack = stretch;
}

static void track(struct tracking *tracking, const char *name)
{
    const struct run *run = tracking->table->run;
    struct tracked *region = must_calloc(1, sizeof(*region));

    *region = (struct tracked){tracking->table, name, .first_start = UINT64_MAX,
                               .times = must_calloc(run->parts.count, sizeof(*region->times))};
    for (size_t i = 0; i < run->parts.count; i++)
        region->times[i] = (struct open_times){
            {.on_settled = count_stretch}, region, .host = run->parts.items[i].host};
    vec_push(&tracking->regions, region);
}

static struct cover *cover_of(struct tracked *region, uint32_t track)
{
    const struct run *run = region->table->run;

    return &region->times[run->processes.items[run->tracks.items[track].process].part].cover;
}

/* Labels of several categories may have one name. */
static struct tracked *region_of(struct tracking *tracking, uint32_t id)
{
    struct run *run = tracking->table->run;
    const struct label *label = &run->labels.items[id];
    uint32_t *place = vec_at(&tracking->places, id);

    if (!*place) {
        const char *name = !*label->name                     ? "(no name)"
                           : !strcmp(label->name, WHOLE_RUN) ? WHOLE_RUN " (marked)"
                                                             : label->name;

        *place = strset_add(&tracking->names, name, strlen(name));
        if (*place > tracking->regions.count)
            track(tracking, name);
    }
    return tracking->regions.items[*place - 1];
}

/* NULL if the label is none of the program's own. */
static struct tracked *add_call(struct tracking *tracking, uint32_t label, uint32_t track,
                                struct interval open)
{
    enum category category = tracking->table->run->labels.items[label].category;

    if (category != CATEGORY_USER && category != CATEGORY_GPU_MARKER)
        return NULL;

    struct tracked *region = region_of(tracking, label);
    region->calls++;
    region->first_start = MIN(region->first_start, open.start);
    cover_add(cover_of(region, track), open.start, open.end);
    return region;
}

static void take_call(void *context, const struct region *call)
{
    struct tracking *tracking = context;

    if (add_call(tracking, call->label, call->track, (struct interval){call->start, call->end}))
        tracking->regions_cut += call->how == REGION_CUT;
}

static void take_range(void *context, const struct slice *range)
{
    struct tracking *tracking = context;
    struct tracked *region =
        add_call(tracking, range->label, range->track, (struct interval){range->start, range->end});

    tracking->has_work |=
        category_is_gpu_work(tracking->table->run->labels.items[range->label].category);
    if (region && !region->is_range) {
        region->is_range = true;
        vec_push(&tracking->ranges, region);
    }
}

static uint64_t time_inside(const struct cover *cover, struct interval window)
{
    const struct interval *stretches = cover->recent.items;
    size_t count = cover->recent.count,
           at = search_first(i, count, stretches[i].end > window.start);
    uint64_t ns = 0;

    for (; at < count && stretches[at].start < window.end; at++)
        ns += MIN(stretches[at].end, window.end) - MAX(stretches[at].start, window.start);
    return ns;
}

static struct launch_time *launch_of(const struct tracking *tracking, uint64_t flow)
{
    return &tracking->launches[(flow + hash_word(flow >> 32)) % RECENT_LAUNCHES];
}

static void take_launch(void *context, const struct region *call)
{
    if (call->flow)
        *launch_of(context, call->flow) = (struct launch_time){call->flow, call->start};
}

static void charge(const struct tracking *tracking, struct tracked *region,
                   const struct slice *work)
{
    const struct cover *cover = cover_of(region, work->track);
    uint64_t ns = work->end - work->start;

    if (region->last_work_number == tracking->work_count || work->start < cover->horizon)
        return;
    region->last_work_number = tracking->work_count;
    region->work_ns += ns;
    region->late_work_ns += ns - time_inside(cover, (struct interval){work->start, work->end});
}

static void take_work(void *context, const struct slice *work)
{
    struct tracking *tracking = context;
    const struct run *run = tracking->table->run;
    const struct launch_time *launch = launch_of(tracking, work->flow);

    if (!category_is_gpu_work(run->labels.items[work->label].category))
        return;
    tracking->work_count++;
    for (uint32_t id = work->origin; id; id = run->origins.items[id].parent) {
        uint32_t place = part_lookup(&tracking->places, run->origins.items[id].label);

        if (place)
            charge(tracking, tracking->regions.items[place - 1], work);
    }
    if (!work->flow || launch->flow != work->flow)
        return;
    vec_each (range, &tracking->ranges)
        if (time_inside(cover_of(*range, work->track),
                        (struct interval){launch->time, launch->time + 1}))
            charge(tracking, *range, work);
}

/* Only once all of a region's calls are known can work be seen to lie outside them. */
static void find_late_work(struct tracking *tracking)
{
    struct run *run = tracking->table->run;

    vec_each (region, &tracking->regions)
        for (size_t i = 0; i < run->parts.count; i++)
            cover_length(&(*region)->times[i].cover);
    tracking->launches = must_calloc(RECENT_LAUNCHES, sizeof(*tracking->launches));
    replay(run, &SELECT_ALL, &(struct visitor){.begin = take_launch, .slice = take_work}, tracking,
           "finding kernels");
    free(tracking->launches);
}

static void keep_span(void *context, const struct counted_span *span,
                      __attribute__((unused)) struct counter_totals *totals)
{
    *(struct counted_span *)context = *span;
}

/* The reading that the time falls in; with none, the time alone. */
static struct interval reading_at(const struct counter_rows *table,
                                  const struct counter_device *device, uint64_t time)
{
    const struct selection before = {time - MIN(time, device->interval_ns + NS_PER_S), .to = time};
    struct counted_span last = {0};

    counter_history_visit(table->history, device->set_index, &before, keep_span, &last);
    return last.end > time && !last.lost_samples ? (struct interval){last.start, last.end}
                                                 : (struct interval){time, time};
}

/* From the first start of a program on the node to the last end. */
static struct interval life_on(const struct run *run, const char *host)
{
    struct interval life = {UINT64_MAX, 0};

    vec_each (launch, &run->launches) {
        const struct part *part = &run->parts.items[launch->part];

        if (strcmp(part->host, host) != 0)
            continue;
        life.start = MIN(life.start, launch->start);
        life.end = MAX(life.end, launch->has_ended
                                     ? launch->end
                                     : part_time(part, part->last_anchor.fields[ANCHOR_TICK]));
    }
    return (struct interval){MIN(life.start, life.end), life.end};
}

/* The readings at both ends count in full, so that the totals are exact. */
static struct interval whole_run_on(const struct counter_rows *table,
                                    const struct counter_device *device)
{
    struct interval life = life_on(table->run, device->gpu->host);

    return (struct interval){reading_at(table, device, life.start).start,
                             reading_at(table, device, life.end).end};
}

static struct short_text duration(uint64_t ns)
{
    return text_of_duration(seconds_of_ns(ns));
}

static void remark_on_length(struct counted_region *counted, const struct tracked *region)
{
    uint64_t interval_ns = region->table->interval_ns;
    uint64_t mean_ns = region->stretch_ns / MAX(region->stretches, 1U);

    counted->is_resolved = mean_ns >= RESOLVING_INTERVALS * interval_ns;
    if (!counted->is_resolved)
        vec_push(&counted->remarks,
                 must_format("is too short to resolve: it lasts %s at a time and the counters are "
                             "read every %s, so its counts are mixed with those around it; mark a "
                             "longer region, or lower --interval",
                             duration(mean_ns).text, duration(interval_ns).text));
}

static void remark_on_gaps(struct counted_region *counted, const struct counter_rows *table,
                           const struct counter_totals *all)
{
    for (size_t i = 0; i < table->devices.count; i++) {
        const struct counter_totals *totals = &all[i];
        uint64_t missing_ns = totals->window_ns - MIN(totals->covered_ns, totals->window_ns);

        if (totals->lost_ns || (double)missing_ns > NOTABLE_SHARE * (double)totals->window_ns)
            vec_push(&counted->remarks,
                     must_format("lacks readings of GPU %u for %s of its %s: counts are lower "
                                 "bounds, and rates are those of the rest",
                                 table->devices.items[i].gpu->index, duration(missing_ns).text,
                                 duration(totals->window_ns).text));
    }
}

static void remark_on_late_work(struct counted_region *counted, const struct tracked *region)
{
    if ((double)region->late_work_ns > NOTABLE_SHARE * (double)region->work_ns)
        vec_push(&counted->remarks,
                 must_format("ended before the GPU work that it launched: %.0f%% of that (%s) ran "
                             "later and is not in its counts; wait for the GPU before the "
                             "region's end",
                             100 * (double)region->late_work_ns / (double)region->work_ns,
                             duration(region->late_work_ns).text));
}

static void add_whole_run(struct counter_regions *counted)
{
    const struct counter_rows *table = &counted->table;
    struct counter_totals *totals = counter_rows_totals(table);
    struct counted_region whole = {WHOLE_RUN, 1, .is_resolved = true};

    counted->start = UINT64_MAX;
    for (size_t i = 0; i < table->devices.count; i++) {
        struct interval window = whole_run_on(table, &table->devices.items[i]);

        counter_history_add_window(table->history, &totals[i], window.start, window.end);
        whole.runtime_ns = MAX(whole.runtime_ns, window.end - window.start);
        counted->start = MIN(counted->start, window.start);
        counted->end = MAX(counted->end, window.end);
    }
    remark_on_gaps(&whole, table, totals);
    whole.cells = counter_rows_settle(table, totals);
    vec_push(&counted->regions, whole);
}

/* Frees the region. */
static struct counted_region settle(struct tracked *region)
{
    struct counted_region counted = {region->name, region->calls, .cells = NULL};

    for (size_t i = 0; i < region->table->run->parts.count; i++) {
        struct cover *cover = &region->times[i].cover;
        uint64_t ns = cover_length(cover);

        counted.runtime_ns = MAX(counted.runtime_ns, ns);
        vec_each (stretch, &cover->recent)
            count_stretch(cover, *stretch);
        count_pack(&region->times[i]);
        if (cover->is_lower_bound)
            vec_push(&counted.remarks, must_strdup("has too many calls in several threads to join "
                                                   "them all: its counts are lower bounds"));
        cover_free(cover);
    }
    remark_on_length(&counted, region);
    remark_on_gaps(&counted, region->table, region->totals);
    remark_on_late_work(&counted, region);
    counted.cells = counter_rows_settle(region->table, region->totals);
    free(region->times);
    free(region);
    return counted;
}

static int compare_first_starts(const void *a, const void *b)
{
    const struct tracked *first = *(struct tracked *const *)a,
                         *second = *(struct tracked *const *)b;

    return COMPARE(first->first_start, second->first_start);
}

int counter_regions_build(struct counter_regions *counted, struct run *run)
{
    struct tracking tracking = {.table = &counted->table};

    *counted = (struct counter_regions){0};

    int status = counter_rows_open(&counted->table, run);
    if (status)
        return status;
    add_whole_run(counted);
    replay(run, &SELECT_ALL, &(struct visitor){.end = take_call, .slice = take_range}, &tracking,
           "finding regions");
    if (tracking.regions.count && tracking.has_work)
        find_late_work(&tracking);
    health_assess(&(struct health){.regions_cut = tracking.regions_cut}, run, 0, 0);
    vec_sort(&tracking.regions, compare_first_starts);
    vec_each (region, &tracking.regions)
        vec_push(&counted->regions, settle(*region));
    vec_free(&tracking.regions);
    vec_free(&tracking.ranges);
    vec_free(&tracking.places);
    strset_free(&tracking.names);
    return 0;
}

void counter_regions_free(struct counter_regions *counted)
{
    vec_each (region, &counted->regions) {
        free(region->cells);
        text_vec_free(&region->remarks);
    }
    vec_free(&counted->regions);
    counter_rows_close(&counted->table);
}
