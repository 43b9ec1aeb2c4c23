#include "analysis/profile_builder.h"
#include "analysis/team.h"

static void total_cpu_counters(struct profile *profile, const struct selection *selection)
{
    const struct run *run = profile->run;

    vec_each (track, &run->tracks) {
        if (!selection_has_track(selection, run, track))
            continue;
        vec_each (amount, &track->amounts) {
            const struct label *label = &run->labels.items[amount->label];

            if (label->category == CATEGORY_COUNTER)
                amount_totals_add(&profile->cpu_counters,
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

static void free_builder(struct profile_builder *builder)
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

/* The findings look at single stacks and paths. */
static void keep_details(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;

    profile->stack_times = must_calloc(profile->run->stacks.count, sizeof(struct stack_time));
    for (size_t i = 0; i < profile->run->stacks.count; i++) {
        const struct stack_total *total = &builder->stacks[i];

        profile->stack_times[i] = (struct stack_time){total->ns, total->wait_ns, total->samples};
    }
    profile->region_paths = builder->paths;
    builder->paths = (struct region_paths){0};
}

static struct profile_builder start_builder(struct profile *profile, struct run *run)
{
    struct profile_builder builder = {profile,
                                      must_calloc(run->stacks.count, sizeof(struct stack_total)),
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
    return builder;
}

static struct profile_builder add_up_events(struct profile *profile, struct run *run,
                                            const struct selection *selection)
{
    struct profile_builder builder = start_builder(profile, run);

    profile_replay(&builder, selection);
    if (!team_keep_ids_alike(run)) {
        free_builder(&builder);
        profile_free(profile);
        builder = start_builder(profile, run);
        profile_replay(&builder, selection);
    }
    if (team_size() > 1)
        profile_merge(&builder);
    return builder;
}

void profile_add_up(struct profile *profile, struct run *run, const struct selection *selection)
{
    struct profile_builder builder = add_up_events(profile, run, selection);

    profile->selection = *selection;
    total_probes(profile, &builder.paths);
    list_switched_off(profile);
    joint_tree_build(&profile->tree, run, &builder.paths);
    coverage_build(&profile->coverage, run, builder.passes);
    profile_total_functions(profile, builder.stacks);
    python_profile_finish(&profile->python, run, builder.stacks);
    total_cpu_counters(profile, selection);
    keep_details(&builder);
    free_builder(&builder);

    vec_sort(&profile->overflows, compare_overflows);
    KEEP_AND_SORT(&profile->functions, item->total_ns || item->amounts.count, compare_functions);
    KEEP_AND_SORT(&profile->regions, item->calls || item->amounts.count, compare_regions);
    KEEP_AND_SORT(&profile->counters,
                  item->count && item->label->category != CATEGORY_PROCESS &&
                      item->label->category != CATEGORY_NODE &&
                      item->label->category != CATEGORY_GPU_METRIC,
                  compare_instants);
    /* These totals cannot be split by time or rank. */
    if (selection_is_whole(selection))
        vec_each (mark, &profile->marks)
            mark->count += mark->label->visits;
    KEEP_AND_SORT(&profile->marks, item->count, compare_instants);
    profile_total_usage(profile);
    if (!profile->outcome || !profile->outcome->has_ended)
        profile->wall_ns = MAX(profile->wall_ns, builder.last_time);
    gpu_profile_finish(&profile->gpu, selection, profile->wall_ns);
    vec_each (region, &profile->regions)
        profile->health.regions_cut += region->cut;
    health_assess(&profile->health, run, profile_cpu_ns(profile), profile->sampled_cpu_ns);
}

void profile_build(struct profile *profile, struct run *run, const struct selection *selection)
{
    profile_add_up(profile, run, selection);
    parallel_build(&profile->parallel, profile, selection);
    gpu_gaps_build(&profile->gpu_gaps, profile, selection);
    critical_build(&profile->critical, profile, selection);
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
    python_profile_free(&profile->python);
    joint_tree_free(&profile->tree);
    lock_profile_free(&profile->locks);
    parallel_free(&profile->parallel);
    gpu_gaps_free(&profile->gpu_gaps);
    critical_free(&profile->critical);
    region_paths_free(&profile->region_paths);
    free(profile->stack_times);
    free(profile->path_ns);
}

double region_mean_ns(const struct region_total *region)
{
    return (double)region->times.sum / (double)region->calls;
}

double region_stddev_ns(const struct region_total *region)
{
    double variance = moments_spread(&region->times, region->calls) / (double)region->calls;

    /* A damaged recording may hold any numbers, and callers turn this one into a whole one. */
    return fmin(sqrt(fmax(variance, 0)), 0x1p62);
}
