#include "analysis/profile.h"

#include <math.h>

#include "base/hash.h"

struct stack_total {
    uint64_t ns, wait_ns, samples;
    amount_totals amounts, overflows;
};

/* While it is filled, the profile's lists are indexed by label or by function. */
struct builder {
    struct profile *profile;
    struct stack_total *stacks;
    uint64_t last_time;
    struct region_paths paths;
    id_vec folded_paths; /* by the id of folded calls */
    uint64_t *passes;    /* by label */
};

static inline void add_call(struct region_total *total, uint64_t ns)
{
    if (unlikely(!total->calls++)) {
        total->first_ns = (double)ns;
        total->min_ns = ns;
    }

    double distance = (double)(int64_t)ns - total->first_ns;
    total->sum += distance;
    total->sum_of_squares += distance * distance;
    total->min_ns = MIN(total->min_ns, ns);
    total->max_ns = MAX(total->max_ns, ns);
}

static void add_amount(amount_totals *totals, struct amount_total more)
{
    vec_each (total, totals) {
        if (total->label == more.label) {
            total->total = amount_sum(total->total, more.total);
            total->self = amount_sum(total->self, more.self);
            total->count += more.count;
            return;
        }
    }
    vec_push(totals, more);
}

static const struct label *label_at(const struct builder *builder, uint32_t label)
{
    return &builder->profile->run->labels.items[label];
}

static void add_amounts(const struct builder *builder, amount_totals *totals,
                        const amount_vec *amounts, bool is_recursive)
{
    vec_each (amount, amounts)
        add_amount(totals,
                   (struct amount_total){label_at(builder, amount->label),
                                         is_recursive ? 0 : amount->total, amount->self, 1});
}

static void add_folded_amounts(const struct builder *builder, amount_totals *totals,
                               const folded_amount_vec *amounts, bool is_recursive)
{
    vec_each (amount, amounts)
        add_amount(totals, (struct amount_total){label_at(builder, amount->label),
                                                 is_recursive ? 0 : amount->total.sum,
                                                 amount->self.sum, amount->total.count});
}

static inline __attribute__((always_inline)) void add_region(struct builder *builder,
                                                             const struct region *region)
{
    struct region_total *total = &builder->profile->regions.items[region->label];
    uint64_t ns = region->end - region->start;

    add_call(total, ns);
    total->total_ns += region->is_recursive ? 0 : ns;
    total->self_ns += ns - region->nested_ns;
    total->bytes += region->bytes;
    if (unlikely(region->how != REGION_CLOSED))
        ++*(region->how == REGION_CUT ? &total->cut : &total->left_open);
    builder->last_time = MAX(builder->last_time, region->end);
    if (unlikely(region->extras))
        add_amounts(builder, &total->amounts, &region->extras->amounts, region->is_recursive);
}

static void on_end(void *context, const struct region *region)
{
    struct builder *builder = context;
    struct region_path *path = &builder->paths.paths.items[region->path];

    path->calls++;
    path->total_ns += region->end - region->start;
    add_region(builder, region);
}

static void add_folded_path(struct builder *builder, const struct folded_calls *calls)
{
    uint32_t id = region_paths_find(&builder->paths, *vec_at(&builder->folded_paths, calls->parent),
                                    calls->label, calls->is_recursive);

    *vec_at(&builder->folded_paths, calls->id) = id;
    builder->paths.paths.items[id].calls += calls->total.count;
    builder->paths.paths.items[id].total_ns += (uint64_t)calls->total.sum;
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    struct builder *builder = context;
    struct region_total *total = &builder->profile->regions.items[calls->label];
    const struct tally *times = &calls->total;

    if (!total->calls) {
        total->first_ns = tally_mean(times);
        total->min_ns = (uint64_t)times->min;
    }

    double distance = tally_mean(times) - total->first_ns;
    total->calls += times->count;
    total->sum += distance * (double)times->count;
    total->sum_of_squares += times->spread + distance * distance * (double)times->count;
    total->min_ns = MIN(total->min_ns, (uint64_t)times->min);
    total->max_ns = MAX(total->max_ns, (uint64_t)times->max);
    total->total_ns += calls->is_recursive ? 0 : (uint64_t)times->sum;
    total->self_ns += (uint64_t)calls->self.sum;
    total->cut += calls->cut;
    total->left_open += calls->left_open;
    total->bytes += calls->bytes;
    builder->last_time = MAX(builder->last_time, calls->last_time);
    add_folded_amounts(builder, &total->amounts, &calls->amounts, calls->is_recursive);
    if (calls->is_slice)
        gpu_profile_add_folded(&builder->profile->gpu, calls);
    else
        add_folded_path(builder, calls);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct builder *builder = context;

    add_region(builder, &(struct region){.label = slice->label,
                                         .start = slice->start,
                                         .end = slice->end,
                                         .bytes = slice->bytes});
    gpu_profile_add_slice(&builder->profile->gpu, slice);
}

/* `count` samples, with the weight of them all and the time of the last, in a path of regions. */
static void add_samples(struct builder *builder, const struct sample *samples, uint64_t count,
                        uint32_t path)
{
    struct profile *profile = builder->profile;
    struct stack_total *total = &builder->stacks[samples->stack];

    region_paths_add_samples(
        &builder->paths, (struct path_samples){path, samples->stack, count, samples->weight_ns});
    total->ns += samples->weight_ns;
    total->samples += count;
    if (samples->flags & SAMPLE_WAITING) {
        total->wait_ns += samples->weight_ns;
        profile->waited_ns += samples->weight_ns;
    } else {
        profile->sampled_cpu_ns += samples->weight_ns;
    }
    profile->health.samples += count;
    profile->health.stacks_truncated += samples->flags & SAMPLE_TRUNCATED ? count : 0;
    builder->last_time = MAX(builder->last_time, samples->time);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct builder *builder = context;

    add_samples(builder, sample, 1, sample->path);
    if (sample->extras)
        add_amounts(builder, &builder->stacks[sample->stack].amounts, &sample->extras->amounts,
                    false);
}

static void add_overflows(struct builder *builder, uint32_t stack, uint32_t flags, uint32_t label,
                          int64_t events, uint64_t count)
{
    struct health *health = &builder->profile->health;

    add_amount(&builder->stacks[stack].overflows,
               (struct amount_total){label_at(builder, label), events, events, count});
    health->samples += count;
    health->stacks_truncated += flags & SAMPLE_TRUNCATED ? count : 0;
}

static void on_overflow(void *context, const struct overflow *overflow)
{
    add_overflows(context, overflow->stack, overflow->flags, overflow->label,
                  (int64_t)overflow->count, 1);
}

static void on_folded_samples(void *context, const struct folded_samples *samples)
{
    struct builder *builder = context;
    const struct tally *weights = &samples->weights;

    if (samples->label) {
        add_overflows(builder, samples->stack, samples->flags, samples->label, weights->sum,
                      weights->count);
        return;
    }
    add_samples(builder,
                &(struct sample){samples->track, samples->stack, samples->flags, samples->last_time,
                                 .weight_ns = (uint64_t)weights->sum},
                weights->count, *vec_at(&builder->folded_paths, samples->parent));
    add_folded_amounts(builder, &builder->stacks[samples->stack].amounts, &samples->amounts, false);
}

static inline void on_folded_instants(void *context, const struct folded_instants *instants)
{
    struct profile *profile = ((struct builder *)context)->profile;
    struct instant_total *total =
        &(instants->is_mark ? profile->marks.items : profile->counters.items)[instants->label];

    if (total->label->category == CATEGORY_GPU_METRIC)
        gpu_profile_add_values(&profile->gpu, instants);
    total->least = total->count ? fmin(total->least, instants->least) : instants->least;
    total->most = total->count ? fmax(total->most, instants->most) : instants->most;
    total->count += instants->count;
    if (instants->last_time >= total->last_time) {
        total->last_time = instants->last_time;
        total->last = instants->last;
    }
}

static void on_mark(void *context, const struct instant *mark)
{
    ((struct builder *)context)->profile->marks.items[mark->label].count++;
}

static void on_passes(void *context, uint32_t label, uint64_t count)
{
    ((struct builder *)context)->passes[label] += count;
}

static void on_value(void *context, const struct instant *value)
{
    on_folded_instants(context, &(struct folded_instants){.track = value->track,
                                                          .label = value->label,
                                                          .count = 1,
                                                          .first_time = value->time,
                                                          .last_time = value->time,
                                                          .last = value->value,
                                                          .least = value->value,
                                                          .most = value->value});
}

static void find_hottest_lines(struct profile *profile, const struct stack_total *stacks)
{
    const struct run *run = profile->run;
    uint64_t *hottest_ns = must_calloc(run->functions.count, sizeof(uint64_t));
    VEC(uint64_t) line_ns = {0};
    struct map lines = {0};

    for (size_t i = 0; i < run->stacks.count; i++) {
        const struct stack *stack = &run->stacks.items[i];
        uint32_t function = run->paths.items[stack->path].function;
        uint64_t key = hash_word((uintptr_t)stack->file) + map_pair(function, stack->line);

        if (!stack->line || !stacks[i].ns)
            continue;
        if (!map_get(&lines, key))
            map_put(&lines, key, 1 + (uint32_t)vec_push(&line_ns, 0));

        uint64_t ns = *vec_at(&line_ns, map_get(&lines, key) - 1) += stacks[i].ns;
        if (ns > hottest_ns[function]) {
            hottest_ns[function] = ns;
            profile->functions.items[function].hottest = stack;
        }
    }
    free(hottest_ns);
    vec_free(&line_ns);
    map_free(&lines);
}

static void total_functions(struct profile *profile, const struct stack_total *stacks)
{
    const struct run *run = profile->run;
    struct function_total *functions = profile->functions.items;
    /* A function that recurs in one path gets that path's time once. */
    uint32_t *last_path = must_calloc(run->functions.count, sizeof(uint32_t));

    for (size_t i = 0; i < run->stacks.count; i++) {
        uint32_t path = run->stacks.items[i].path;
        struct function_total *leaf = &functions[run->paths.items[path].function];

        profile->path_ns[path] += stacks[i].ns;
        leaf->self_ns += stacks[i].ns;
        leaf->wait_ns += stacks[i].wait_ns;
        leaf->samples += stacks[i].samples;
    }
    for (uint32_t path = 1; path < run->paths.count; path++) {
        for (uint32_t at = path; at && profile->path_ns[path]; at = run->paths.items[at].caller) {
            uint32_t function = run->paths.items[at].function;

            if (last_path[function] != path)
                functions[function].total_ns += profile->path_ns[path];
            last_path[function] = path;
        }
    }
    free(last_path);
    find_hottest_lines(profile, stacks);
}

/* Only the innermost function of a stack has its amounts as its own. */
static void charge_function(amount_totals *totals, const amount_totals *of_stack, bool is_innermost)
{
    vec_each (amount, of_stack)
        add_amount(totals, is_innermost
                               ? *amount
                               : (struct amount_total){amount->label, .total = amount->total});
}

static void total_sampled_amounts(struct profile *profile, const struct stack_total *stacks)
{
    const struct run *run = profile->run;
    amount_totals *overflows = must_calloc(run->functions.count, sizeof(amount_totals));
    size_t *last_stack = must_calloc(run->functions.count, sizeof(size_t)); /* plus one */

    for (size_t i = 0; i < run->stacks.count; i++) {
        uint32_t path = run->stacks.items[i].path;

        if (!stacks[i].amounts.count && !stacks[i].overflows.count)
            continue;
        for (uint32_t at = path; at; at = run->paths.items[at].caller) {
            uint32_t function = run->paths.items[at].function;

            if (last_stack[function] == i + 1)
                continue;
            last_stack[function] = i + 1;
            charge_function(&profile->functions.items[function].amounts, &stacks[i].amounts,
                            at == path);
            charge_function(&overflows[function], &stacks[i].overflows, at == path);
        }
    }
    for (size_t function = 0; function < run->functions.count; function++) {
        vec_each (events, &overflows[function])
            vec_push(&profile->overflows,
                     (struct overflow_total){&run->functions.items[function], *events});
        vec_free(&overflows[function]);
    }
    free(overflows);
    free(last_stack);
}

static void total_cpu_counters(struct profile *profile, const struct selection *selection)
{
    const struct run *run = profile->run;

    vec_each (track, &run->tracks) {
        if (!selection_has_process(selection, &run->processes.items[track->process]))
            continue;
        vec_each (amount, &track->amounts) {
            const struct label *label = &run->labels.items[amount->label];

            if (label->category == CATEGORY_COUNTER)
                add_amount(&profile->cpu_counters,
                           (struct amount_total){label, amount->total, amount->self, 1});
        }
    }
}

/* A region's total holds all the cost of the calls inside it, and its self time part of it. */
static void total_probes(struct profile *profile, const struct region_paths *paths)
{
    const struct probe_cost *cost = &profile->run->probe_cost;
    double *inside_ns = must_calloc(paths->paths.count, sizeof(*inside_ns));

    for (size_t id = paths->paths.count; --id;) {
        const struct region_path *path = &paths->paths.items[id];
        struct region_total *region = &profile->regions.items[path->label];
        uint64_t calls = label_is_probed(region->label) ? path->calls : 0;
        double outside_ns = (double)calls * cost->outside_ns;

        profile->probed_calls += calls;
        inside_ns[id] += (double)calls * cost->inside_ns;
        inside_ns[path->parent] += inside_ns[id] + outside_ns;
        region->probe_ns += path->is_recursive ? 0 : inside_ns[id];
        region->probe_self_ns += (double)calls * cost->inside_ns;
        if (path->parent)
            profile->regions.items[paths->paths.items[path->parent].label].probe_self_ns +=
                outside_ns;
    }
    profile->probe_ns = probe_ns_within(inside_ns[0], UINT64_MAX);
    free(inside_ns);
}

static int compare_switched_off(const void *left, const void *right)
{
    const struct switched_off *a = left, *b = right;

    return a->calls != b->calls ? COMPARE(b->calls, a->calls) : COMPARE(a->label, b->label);
}

static void list_switched_off(struct profile *profile)
{
    vec_each (region, &profile->regions)
        if (label_is_switched_off(region->label))
            vec_push(&profile->switched_off, (struct switched_off){region->label, region->calls});
    vec_sort(&profile->switched_off, compare_switched_off);
}

int amount_compare(const struct amount_total *a, const struct amount_total *b)
{
    if (a->label != b->label)
        return COMPARE(a->label, b->label);
    return a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(b->total, a->total);
}

static int compare_overflows(const void *left, const void *right)
{
    const struct overflow_total *a = left, *b = right;
    int order = amount_compare(&a->events, &b->events);

    return order ? order : strcmp(a->function->name, b->function->name);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function_total *a = left, *b = right;

    if (a->self_ns != b->self_ns)
        return COMPARE(b->self_ns, a->self_ns);
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
                                      : strcmp(a->function->name, b->function->name);
}

static int compare_regions(const void *left, const void *right)
{
    const struct region_total *a = left, *b = right;

    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
                                      : strcmp(a->label->name, b->label->name);
}

static int compare_instants(const void *left, const void *right)
{
    const struct instant_total *a = left, *b = right;

    return a->count != b->count ? COMPARE(b->count, a->count)
                                : strcmp(a->label->name, b->label->name);
}

#define KEEP_AND_SORT(list, is_wanted, compare) \
    do { \
        size_t kept = 0; \
        vec_each (item, list) \
            if (is_wanted) \
                (list)->items[kept++] = *item; \
        (list)->count = kept; \
        vec_sort(list, compare); \
    } while (0)

/* mpirun kills the other ranks once one has failed, so the first to fail is the cause. */
static bool tells_more(const struct launch *a, const struct launch *b)
{
    bool a_failed = a->has_ended && a->code != 0, b_failed = b->has_ended && b->code != 0;

    if (a_failed != b_failed)
        return a_failed;
    return a_failed ? a->end < b->end : a->has_ended && !b->has_ended;
}

struct cpu_sum {
    uint64_t user_ns, system_ns;
    size_t known;
};

static void add_cpu(struct cpu_sum *sum, uint64_t stored_user_ns, uint64_t stored_system_ns)
{
    if (!stored_user_ns || !stored_system_ns)
        return;
    sum->user_ns += stored_user_ns - 1;
    sum->system_ns += stored_system_ns - 1;
    sum->known++;
}

/* A launcher sees processes that we could not profile; we see those that nobody waited for. */
static void total_usage(struct profile *profile)
{
    const struct run *run = profile->run;
    struct cpu_sum launches = {0}, processes = {0};

    vec_each (launch, &run->launches) {
        if (!profile->outcome || tells_more(launch, profile->outcome))
            profile->outcome = launch;
        profile->wall_ns = MAX(profile->wall_ns, launch->end);
        add_cpu(&launches, launch->user_ns, launch->system_ns);
    }
    vec_each (process, &run->processes) {
        profile->threads += process->threads;
        profile->peak_memory = MAX(profile->peak_memory, process->usage[USAGE_PEAK_MEMORY]);
        add_cpu(&processes, process->usage[USAGE_USER_NS], process->usage[USAGE_SYSTEM_NS]);
    }
    if ((!launches.known || launches.known < run->launches.count) &&
        (!processes.known || processes.known < run->processes.count))
        return;

    bool launches_saw_more =
        launches.user_ns + launches.system_ns > processes.user_ns + processes.system_ns;
    profile->user_ns = 1 + (launches_saw_more ? launches : processes).user_ns;
    profile->system_ns = 1 + (launches_saw_more ? launches : processes).system_ns;
}

static void free_builder(struct builder *builder)
{
    for (size_t i = 0; i < builder->profile->run->stacks.count; i++) {
        vec_free(&builder->stacks[i].amounts);
        vec_free(&builder->stacks[i].overflows);
    }
    free(builder->stacks);
    free(builder->passes);
    region_paths_free(&builder->paths);
    vec_free(&builder->folded_paths);
}

void profile_build(struct profile *profile, struct run *run, const struct selection *selection)
{
    static const struct visitor visitor = {.end = on_end,
                                           .passes = on_passes,
                                           .slice = on_slice,
                                           .sample = on_sample,
                                           .mark = on_mark,
                                           .value = on_value,
                                           .overflow = on_overflow,
                                           .folded_calls = on_folded_calls,
                                           .folded_samples = on_folded_samples,
                                           .folded_instants = on_folded_instants};
    struct builder builder = {profile, must_calloc(run->stacks.count, sizeof(struct stack_total)),
                              .passes = must_calloc(run->labels.count, sizeof(uint64_t))};

    *profile = (struct profile){run, .path_ns = must_calloc(run->paths.count, sizeof(uint64_t))};
    vec_each (function, &run->functions)
        vec_push(&profile->functions, (struct function_total){.function = function});
    vec_each (label, &run->labels) {
        vec_push(&profile->regions, (struct region_total){.label = label});
        vec_push(&profile->counters, (struct instant_total){.label = label});
        vec_push(&profile->marks, (struct instant_total){.label = label});
    }
    gpu_profile_start(&profile->gpu, run);
    region_paths_start(&builder.paths);
    replay_with_paths(run, selection, &visitor, &builder, &builder.paths, "reading the recording");
    total_probes(profile, &builder.paths);
    list_switched_off(profile);
    joint_tree_build(&profile->tree, run, &builder.paths);
    coverage_build(&profile->coverage, run, builder.passes);
    total_functions(profile, builder.stacks);
    total_sampled_amounts(profile, builder.stacks);
    total_cpu_counters(profile, selection);
    free_builder(&builder);

    vec_sort(&profile->overflows, compare_overflows);
    KEEP_AND_SORT(&profile->functions, item->total_ns || item->amounts.count, compare_functions);
    KEEP_AND_SORT(&profile->regions, item->calls || item->amounts.count, compare_regions);
    KEEP_AND_SORT(&profile->counters,
                  item->count && item->label->category != CATEGORY_PROCESS &&
                      item->label->category != CATEGORY_NODE &&
                      item->label->category != CATEGORY_GPU_METRIC,
                  compare_instants);
    KEEP_AND_SORT(&profile->marks, item->count, compare_instants);
    total_usage(profile);
    if (!profile->outcome || !profile->outcome->has_ended)
        profile->wall_ns = MAX(profile->wall_ns, builder.last_time);
    gpu_profile_finish(&profile->gpu, selection, profile->wall_ns);
    vec_each (region, &profile->regions)
        profile->health.regions_cut += region->cut;
    health_assess(&profile->health, run, profile_cpu_ns(profile), profile->sampled_cpu_ns);
}

void profile_free(struct profile *profile)
{
    vec_each (function, &profile->functions)
        vec_free(&function->amounts);
    vec_each (region, &profile->regions)
        vec_free(&region->amounts);
    vec_free(&profile->overflows);
    vec_free(&profile->cpu_counters);
    vec_free(&profile->functions);
    vec_free(&profile->regions);
    vec_free(&profile->counters);
    vec_free(&profile->marks);
    vec_free(&profile->switched_off);
    vec_free(&profile->coverage.sites);
    gpu_profile_free(&profile->gpu);
    joint_tree_free(&profile->tree);
    free(profile->path_ns);
}

double region_mean_ns(const struct region_total *region)
{
    return region->first_ns + region->sum / (double)region->calls;
}

double region_stddev_ns(const struct region_total *region)
{
    double calls = (double)region->calls, mean = region->sum / calls;

    /* A damaged recording may hold any numbers, and callers turn this one into a whole one. */
    return fmin(sqrt(fmax(region->sum_of_squares / calls - mean * mean, 0)), 0x1p62);
}
