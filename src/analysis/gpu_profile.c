#include "analysis/gpu_profile.h"

#include <math.h>

#include "analysis/team.h"
#include "base/hash.h"

void gpu_profile_start(struct gpu_profile *profile, struct run *run)
{
    *profile = (struct gpu_profile){.run = run};
    counter_profile_start(&profile->counters, run);
    vec_each (gpu, &run->gpus)
        vec_push(&profile->gpus, (struct gpu_total){gpu, .energy_j = NAN});
}

static struct gpu_total *gpu_of(struct gpu_profile *profile, uint32_t track)
{
    uint32_t link = profile->run->tracks.items[track].gpu;

    return link ? &profile->gpus.items[link - 1] : NULL;
}

static void add_shape(struct gpu_profile *profile, struct work_total *total, uint32_t label,
                      const struct shape *shape, struct work_sum sum)
{
    uint64_t key = hash_bytes(&shape->size, sizeof(shape->size), hash_word(label));

    if (!map_get(&profile->shape_links, key))
        map_put(&profile->shape_links, key,
                1 + (uint32_t)vec_push(&total->shapes, (struct shape_total){.shape = shape}));

    /* A damaged recording could make two kernels share a key. */
    size_t index = MIN(map_get(&profile->shape_links, key), total->shapes.count);
    if (index)
        work_sum_add(&total->shapes.items[index - 1].sum, sum);
}

/* NULL if the label is not of a GPU's work. */
static work_totals *list_of(struct gpu_profile *profile, const struct label *label)
{
    return label->category == CATEGORY_GPU_KERNEL    ? &profile->kernels
           : label->category == CATEGORY_GPU_COPY    ? &profile->copies
           : category_is_gpu_memory(label->category) ? &profile->allocations
                                                     : NULL;
}

static struct work_total *total_of(struct gpu_profile *profile, uint32_t label_id, uint32_t shape)
{
    const struct label *label = &profile->run->labels.items[label_id];
    enum gpu_operation operation = profile->run->shapes.items[shape].operation;
    work_totals *totals = list_of(profile, label);
    uint64_t key = map_pair(label_id, operation);

    if (!map_get(&profile->work_links, key))
        map_put(&profile->work_links, key,
                1 + (uint32_t)vec_push(totals, (struct work_total){label, .operation = operation}));
    return &totals->items[map_get(&profile->work_links, key) - 1];
}

static void add_shaped_work(void *into, const void *from)
{
    struct shaped_work *total = into;
    const struct shaped_work *more = from;

    total->calls += more->calls;
    total->bytes += more->bytes;
    total->min_ns = MIN(total->min_ns, more->min_ns);
    total->max_ns = MAX(total->max_ns, more->max_ns);
    moments_merge(&total->times, more->times);
}

/* Gives the GPU that the work kept busy, if any. */
static struct gpu_total *add_work(struct gpu_profile *profile, const struct slice *work,
                                  const struct tally *times)
{
    const work_totals *totals = list_of(profile, &profile->run->labels.items[work->label]);
    bool is_kernel = totals == &profile->kernels;
    struct work_sum sum = {times->count, (uint64_t)times->sum};
    struct shaped_work more = {work->label, work->shape, times->count,           work->bytes,
                               times->min,  times->max,  moments_of_tally(times)};
    uint64_t key = map_pair(work->label, work->shape);
    uint32_t link = map_get(&profile->shaped_links, key);

    if (!totals)
        return NULL;
    if (link)
        add_shaped_work(&profile->work.items[link - 1], &more);
    else
        map_put(&profile->shaped_links, key, 1 + (uint32_t)vec_push(&profile->work, more));
    if (is_kernel && !profile->run->is_folded && profile->counters.history)
        counter_profile_add_kernel(&profile->counters, profile->run,
                                   &total_of(profile, work->label, work->shape)->counts, work);
    if (totals == &profile->allocations)
        return NULL;

    struct launcher_total *origin = vec_at(&profile->origins, work->origin);
    struct gpu_total *gpu = gpu_of(profile, work->track);
    work_sum_add(is_kernel ? &origin->kernels : &origin->copies, sum);
    if (gpu)
        work_sum_add(is_kernel ? &gpu->kernels : &gpu->copies, sum);
    return gpu;
}

void gpu_profile_add_slice(struct gpu_profile *profile, const struct slice *slice)
{
    int64_t ns = (int64_t)(slice->end - slice->start);
    struct gpu_total *gpu = add_work(profile, slice, &(struct tally){1, ns, ns, ns, 0});

    if (gpu)
        cover_add(&gpu->cover, slice->start, slice->end);
}

void gpu_profile_add_folded(struct gpu_profile *profile, const struct folded_calls *slices)
{
    add_work(profile,
             &(struct slice){slices->track, slices->label, .bytes = slices->bytes,
                             .shape = slices->shape, .origin = slices->origin},
             &slices->total);
}

static void hold_until(struct metric_total *metric, uint64_t time)
{
    time = MAX(time, metric->last_time);
    metric->mean += metric->last * (double)(time - metric->last_time);
    metric->last_time = time;
}

void gpu_profile_add_values(struct gpu_profile *profile, const struct folded_instants *values)
{
    const struct label *label = &profile->run->labels.items[values->label];
    struct gpu_total *gpu = gpu_of(profile, values->track);

    if (!gpu)
        return;
    vec_each (metric, &gpu->metrics) {
        if (metric->label != label)
            continue;
        hold_until(metric, values->last_time);
        metric->last = values->last;
        metric->least = fmin(metric->least, values->least);
        metric->most = fmax(metric->most, values->most);
        return;
    }
    vec_push(&gpu->metrics, (struct metric_total){label, values->first_time, values->last_time,
                                                  values->last, values->least, values->most, 0});
}

static void total_work(struct gpu_profile *profile)
{
    team_combine(&profile->work, offsetof(struct shaped_work, calls), add_shaped_work);
    vec_each (work, &profile->work) {
        const struct shape *shape = &profile->run->shapes.items[work->shape];
        struct work_total *total = total_of(profile, work->label, work->shape);

        tally_merge(&total->times, &(struct tally){work->calls, (int64_t)work->times.sum,
                                                   work->min_ns, work->max_ns, 0});
        moments_merge(&total->moments, work->times);
        total->times.spread = moments_spread(&total->moments, total->times.count);
        total->bytes += work->bytes;
        if (total->label->category == CATEGORY_GPU_KERNEL && shape_has_grid(shape))
            add_shape(profile, total, work->label, shape,
                      (struct work_sum){work->calls, work->times.sum});
    }
}

/* All that a GPU did is in the parts of one member, and the others have zeros. */
static void gather_gpu_work(struct gpu_profile *profile)
{
    struct gpu_work {
        struct work_sum kernels, copies;
        uint64_t busy_ns, is_lower_bound;
    } *all = must_calloc(profile->gpus.count, sizeof(*all)), *at = all;

    vec_each (gpu, &profile->gpus)
        *at++ = (struct gpu_work){gpu->kernels, gpu->copies, cover_length(&gpu->cover),
                                  gpu->cover.is_lower_bound};
    team_sum((uint64_t *)all, profile->gpus.count * (sizeof(*all) / sizeof(uint64_t)));
    at = all;
    vec_each (gpu, &profile->gpus) {
        gpu->kernels = at->kernels;
        gpu->copies = at->copies;
        gpu->busy_ns = at->busy_ns;
        gpu->cover.is_lower_bound = at++->is_lower_bound;
    }
    free(all);
}

static void gather_metrics(struct gpu_profile *profile)
{
    const struct label *labels = profile->run->labels.items;
    struct placed_metric {
        ptrdiff_t gpu, label;
        struct metric_total total;
    };
    VEC(struct placed_metric) all = {0};

    vec_each (gpu, &profile->gpus) {
        vec_each (metric, &gpu->metrics)
            vec_push(&all, (struct placed_metric){gpu - profile->gpus.items, metric->label - labels,
                                                  *metric});
        gpu->metrics.count = 0;
    }
    team_gather(&all);
    vec_each (metric, &all) {
        struct gpu_total *gpu = vec_at(&profile->gpus, (size_t)metric->gpu);

        metric->total.label = &labels[metric->label];
        vec_push(&gpu->metrics, metric->total);
    }
    vec_free(&all);
}

static void add_origin(void *into, const void *from)
{
    struct launcher_total *total = into;
    const struct launcher_total *more = from;

    work_sum_add(&total->kernels, more->kernels);
    work_sum_add(&total->copies, more->copies);
}

static void finish_busy_time(struct gpu_total *total, const struct run *run,
                             const struct selection *selection)
{
    const struct gpu *gpu = total->gpu;

    total->knows_busy = total->kernels.calls || total->copies.calls;
    if (!run->is_folded)
        return;

    double ns = (double)gpu->busy_ticks * run->parts.items[gpu->busy_part].ns_per_tick;
    total->knows_busy &= gpu->busy_union && !gpu->busy_is_unknown && !selection->ranks.count;
    total->busy_ns = (uint64_t)MIN(ns, 0x1p62);
    total->cover.is_lower_bound = gpu->busy_is_lower_bound;
}

static void finish_metrics(struct gpu_total *gpu, bool has_timeline, uint64_t end_time)
{
    size_t kept = 0;

    vec_each (metric, &gpu->metrics) {
        /* A count says nothing of the time before its first value or after its last. */
        if (!strcmp(metric->label->name, GPU_ENERGY_LABEL)) {
            gpu->energy_j = metric->most - metric->least;
            gpu->energy_ns = metric->last_time - metric->first_time;
            continue;
        }
        hold_until(metric, end_time);

        uint64_t ns = metric->last_time - metric->first_time;
        metric->mean = !has_timeline ? NAN : ns ? metric->mean / (double)ns : metric->last;
        gpu->metrics.items[kept++] = *metric;
    }
    gpu->metrics.count = kept;
}

static struct launcher_total *charge(launcher_totals *totals, struct map *links, uint32_t id,
                                     const struct launcher_total *work)
{
    if (!map_get(links, id))
        map_put(links, id, 1 + (uint32_t)vec_push(totals, (struct launcher_total){0}));

    struct launcher_total *total = &totals->items[map_get(links, id) - 1];
    add_origin(total, work);
    return total;
}

static void total_launchers(struct gpu_profile *profile)
{
    const struct run *run = profile->run;
    /* A region that recurs in one origin gets its work once. These are plus one. */
    uint32_t *last_origin = must_calloc(run->labels.count, sizeof(uint32_t));
    struct map regions = {0}, stacks = {0};

    (void)vec_at(&profile->origins, run->origins.count - 1);
    team_reduce(profile->origins.items, profile->origins.count, VEC_ITEM_SIZE(&profile->origins),
                add_origin);
    for (uint32_t id = 0; id < profile->origins.count; id++) {
        const struct launcher_total *work = &profile->origins.items[id];
        const struct work_origin *origin = &run->origins.items[id];

        if (!work->kernels.calls && !work->copies.calls)
            continue;
        if (origin->stack) {
            uint32_t path = run->stacks.items[origin->stack].path;
            struct launcher_total *total = charge(&profile->stacks, &stacks, path, work);

            total->path = path;
            total->self_ns += launcher_ns(work);
        }
        if (!origin->label)
            charge(&profile->regions, &regions, 0, work)->self_ns += launcher_ns(work);
        for (const struct work_origin *at = origin; at->label;
             at = &run->origins.items[at->parent]) {
            if (last_origin[at->label] == id + 1)
                continue;
            last_origin[at->label] = id + 1;

            struct launcher_total *total = charge(&profile->regions, &regions, at->label, work);
            total->label = &run->labels.items[at->label];
            total->self_ns += at == origin ? launcher_ns(work) : 0;
        }
    }
    free(last_origin);
    map_free(&regions);
    map_free(&stacks);
}

static int compare_work(const void *left, const void *right)
{
    const struct work_total *a = left, *b = right;

    return a->times.sum != b->times.sum ? COMPARE(b->times.sum, a->times.sum)
                                        : strcmp(a->label->name, b->label->name);
}

static int compare_shapes(const void *left, const void *right)
{
    const struct shape_total *a = left, *b = right;

    return a->sum.ns != b->sum.ns ? COMPARE(b->sum.ns, a->sum.ns) : COMPARE(a->shape, b->shape);
}

static int compare_launchers(const void *left, const void *right)
{
    const struct launcher_total *a = left, *b = right;

    if (a->self_ns != b->self_ns)
        return COMPARE(b->self_ns, a->self_ns);
    return launcher_ns(a) != launcher_ns(b) ? COMPARE(launcher_ns(b), launcher_ns(a))
                                            : COMPARE(a->label, b->label);
}

static int compare_gpus(const void *left, const void *right)
{
    const struct gpu *a = ((const struct gpu_total *)left)->gpu;
    const struct gpu *b = ((const struct gpu_total *)right)->gpu;
    int order = strcmp(a->host, b->host);

    return order ? order : a->index != b->index ? COMPARE(a->index, b->index) : COMPARE(a, b);
}

void gpu_profile_finish(struct gpu_profile *profile, const struct selection *selection,
                        uint64_t end_time)
{
    total_work(profile);
    gather_gpu_work(profile);
    gather_metrics(profile);
    vec_each (gpu, &profile->gpus) {
        finish_busy_time(gpu, profile->run, selection);
        finish_metrics(gpu, !profile->run->is_folded, MIN(end_time, selection->to));
    }
    total_launchers(profile);
    counter_profile_finish(&profile->counters, profile->run, selection);
    vec_each (kernel, &profile->kernels)
        vec_sort(&kernel->shapes, compare_shapes);
    vec_sort(&profile->gpus, compare_gpus);
    vec_sort(&profile->kernels, compare_work);
    vec_sort(&profile->copies, compare_work);
    vec_sort(&profile->allocations, compare_work);
    vec_sort(&profile->regions, compare_launchers);
    vec_sort(&profile->stacks, compare_launchers);
}

void gpu_profile_free(struct gpu_profile *profile)
{
    vec_each (gpu, &profile->gpus) {
        cover_free(&gpu->cover);
        vec_free(&gpu->metrics);
    }
    vec_each (kernel, &profile->kernels) {
        vec_free(&kernel->shapes);
        kernel_counts_free(&kernel->counts);
    }
    counter_profile_free(&profile->counters);
    vec_free(&profile->gpus);
    vec_free(&profile->kernels);
    vec_free(&profile->copies);
    vec_free(&profile->allocations);
    vec_free(&profile->regions);
    vec_free(&profile->stacks);
    vec_free(&profile->work);
    map_free(&profile->shaped_links);
    vec_free(&profile->origins);
    map_free(&profile->work_links);
    map_free(&profile->shape_links);
}
