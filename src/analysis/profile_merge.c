/* Adds up what the members of a team got from their replays, before anything is derived from it. */
#include "analysis/profile_builder.h"
#include "analysis/team.h"
#include "base/hash.h"

enum amount_owner { OF_REGION, OF_STACK, OVERFLOWS_OF_STACK };

struct owned_amount {
    enum amount_owner kind;
    uint32_t owner, label;
    struct amount_total total;
};

typedef VEC(struct owned_amount) owned_amounts;

struct sampled_stack {
    uint64_t stack, ns, wait_ns, samples;
};

/* Members number their paths as they meet them, so a hash of its labels names a path. */
struct named_path {
    uint64_t name, parent_name;
    struct region_path path;
};

static amount_totals *amounts_of(const struct profile_builder *builder, enum amount_owner kind,
                                 uint32_t owner)
{
    return kind == OF_REGION  ? &builder->profile->regions.items[owner].amounts
           : kind == OF_STACK ? &builder->stacks[owner].amounts
                              : &builder->stacks[owner].overflows;
}

static void take_amounts(const struct profile_builder *builder, enum amount_owner kind,
                         size_t owners, owned_amounts *all)
{
    const struct label *labels = builder->profile->run->labels.items;

    for (uint32_t owner = 0; owner < owners; owner++) {
        amount_totals *totals = amounts_of(builder, kind, owner);

        vec_each (total, totals)
            vec_push(all,
                     (struct owned_amount){kind, owner, (uint32_t)(total->label - labels), *total});
        vec_free(totals);
    }
}

static void add_region(void *total, const void *more)
{
    region_total_add(total, more);
}

static void add_instant(void *total, const void *more)
{
    instant_total_add(total, more);
}

/* The regions must hold no amounts. */
static void merge_labels(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    size_t count = profile->run->labels.count;

    team_reduce(profile->regions.items, count, sizeof(struct region_total), add_region);
    team_reduce(profile->counters.items, count, sizeof(struct instant_total), add_instant);
    team_reduce(profile->marks.items, count, sizeof(struct instant_total), add_instant);
    team_sum(builder->passes, count);
    for (size_t id = 0; id < count; id++)
        profile->regions.items[id].label = profile->counters.items[id].label =
            profile->marks.items[id].label = &profile->run->labels.items[id];
}

static void add_stack(void *into, const void *from)
{
    struct sampled_stack *total = into;
    const struct sampled_stack *more = from;

    total->ns += more->ns;
    total->wait_ns += more->wait_ns;
    total->samples += more->samples;
}

static void merge_stacks(struct stack_total *stacks, size_t count)
{
    VEC(struct sampled_stack) all = {0};

    for (size_t id = 0; id < count; id++)
        if (stacks[id].samples)
            vec_push(&all, (struct sampled_stack){id, stacks[id].ns, stacks[id].wait_ns,
                                                  stacks[id].samples});
    team_combine(&all, sizeof(uint64_t), add_stack);
    vec_each (total, &all)
        stacks[total->stack] =
            (struct stack_total){total->ns, total->wait_ns, .samples = total->samples};
    vec_free(&all);
}

static void add_path(void *into, const void *from)
{
    struct region_path *total = &((struct named_path *)into)->path;
    const struct region_path *more = &((const struct named_path *)from)->path;

    total->calls += more->calls;
    total->total_ns += more->total_ns;
    total->squares += more->squares;
}

static void add_path_samples(void *into, const void *from)
{
    struct path_samples *total = into;
    const struct path_samples *more = from;

    total->count += more->count;
    total->ns += more->ns;
}

static void merge_paths(struct region_paths *paths)
{
    uint64_t *names = must_calloc(paths->paths.count, sizeof(*names));
    VEC(struct named_path) all = {0};
    struct region_paths merged;
    struct map ids = {0};

    for (size_t id = 1; id < paths->paths.count; id++) {
        const struct region_path *path = &paths->paths.items[id];

        names[id] = hash_word(names[path->parent] + path->label + 1);
        vec_push(&all, (struct named_path){names[id], names[path->parent], *path});
    }
    team_combine(&all, sizeof(*names), add_path);
    region_paths_start(&merged);
    vec_each (named, &all) {
        uint32_t id = region_paths_find(&merged, map_get(&ids, named->parent_name),
                                        named->path.label, named->path.is_recursive);

        merged.paths.items[id].calls = named->path.calls;
        merged.paths.items[id].total_ns = named->path.total_ns;
        merged.paths.items[id].squares = named->path.squares;
        map_put(&ids, named->name, id);
    }
    vec_each (samples, &paths->samples)
        samples->path = map_get(&ids, names[samples->path]);
    team_combine(&paths->samples, offsetof(struct path_samples, count), add_path_samples);
    vec_each (samples, &paths->samples)
        region_paths_add_samples(&merged, *samples);
    region_paths_free(paths);
    *paths = merged;
    free(names);
    vec_free(&all);
    map_free(&ids);
}

void profile_merge(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    const struct run *run = profile->run;
    uint64_t *sums[] = {&profile->sampled_cpu_ns, &profile->waited_ns, &profile->health.samples,
                        &profile->health.stacks_truncated};
    owned_amounts amounts = {0};

    take_amounts(builder, OF_REGION, run->labels.count, &amounts);
    take_amounts(builder, OF_STACK, run->stacks.count, &amounts);
    take_amounts(builder, OVERFLOWS_OF_STACK, run->stacks.count, &amounts);
    team_gather(&amounts);
    merge_labels(builder);
    merge_stacks(builder->stacks, run->stacks.count);
    vec_each (amount, &amounts) {
        amount->total.label = &run->labels.items[amount->label];
        amount_totals_add(amounts_of(builder, amount->kind, amount->owner), amount->total);
    }
    vec_free(&amounts);
    merge_paths(&builder->paths);
    for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
        team_sum(sums[i], 1);
    team_max(&builder->last_time, 1);
    lock_profile_merge(&profile->locks);
}
