/* Adds up one run under names that stay the same from one build to the next. */
#include <math.h>

#include "analysis/diff/steps.h"
#include "base/clock.h"
#include "base/text.h"

struct item_times {
    uint64_t self_ns, total_ns, critical_ns, calls;
    uint32_t last_path;
};

typedef VEC(struct item_times) item_times_vec;

/* Code with no symbol is named by its address, and OpenMP's outlined code by a serial number. */
static char *lasting_name(const struct function *function)
{
    const char *name = function->name, *module = basename(function->module);
    const char *outlined = strstr(name, "._omp_fn."), *version = strstr(module, ".so");

    if (outlined)
        return must_format("%.*s._omp_fn", (int)(outlined - name), name);
    if (!*module || !text_starts_with(name, module) ||
        !text_starts_with(name + strlen(module), "+0x"))
        return must_strdup(name);
    if (version)
        return must_format("[unnamed code in %.*s.so]", (int)(version - module), module);
    return must_format("[unnamed code in %s]", *module == '[' ? module : "the program");
}

/* Functions are one item whatever their module; regions are told apart by category. */
static uint32_t item_of(struct diff *diff, enum diff_kind kind, const char *name, const char *group)
{
    uint32_t name_id = strset_add(&diff->strings, name, strlen(name));
    uint32_t group_id = strset_add(&diff->strings, group, strlen(group));
    uint64_t key = map_pair(name_id, kind == DIFF_FUNCTION ? 0 : group_id);

    if (!map_get(&diff->item_links, key)) {
        struct diff_item item = {kind, strset_text(&diff->strings, name_id),
                                 .group = strset_text(&diff->strings, group_id)};

        map_put(&diff->item_links, key, 1 + (uint32_t)vec_push(&diff->items, item));
    }
    return map_get(&diff->item_links, key) - 1;
}

static uint32_t path_of(struct diff *diff, uint32_t caller, uint32_t item)
{
    uint64_t key = map_pair(caller, item);

    if (!map_get(&diff->path_ids, key))
        map_put(&diff->path_ids, key,
                (uint32_t)vec_push(&diff->paths, (struct diff_path){.caller = caller, item}));
    return map_get(&diff->path_ids, key);
}

/* Gives the item of each of the run's functions. Allocated. */
static uint32_t *match_functions(struct diff *diff, const struct profile *profile)
{
    const struct run *run = profile->run;
    uint32_t *items = must_calloc(run->functions.count, sizeof(*items));

    vec_each (function, &run->functions) {
        char *name = lasting_name(function);

        items[function - run->functions.items] =
            item_of(diff, DIFF_FUNCTION, name, basename(function->module));
        free(name);
    }
    /* The last to write is the hottest namesake of side B. */
    for (size_t i = profile->functions.count; i--;) {
        const struct function_total *total = &profile->functions.items[i];
        struct diff_item *item = &diff->items.items[items[total->function - run->functions.items]];

        item->group = diff_keep(diff, basename(total->function->module));
        if (total->hottest) {
            item->file = diff_keep(diff, total->hottest->file);
            item->line = total->hottest->line;
        }
    }
    return items;
}

static void add_samples(struct diff *diff, int side, const struct profile *profile, bool is_slowest,
                        item_times_vec *times)
{
    const struct run *run = profile->run;
    uint32_t *items = match_functions(diff, profile);
    uint32_t *paths = must_calloc(run->paths.count, sizeof(*paths));

    for (size_t i = 1; i < run->paths.count; i++)
        paths[i] =
            path_of(diff, paths[run->paths.items[i].caller], items[run->paths.items[i].function]);

    uint64_t *path_ns = must_calloc(diff->paths.count, sizeof(*path_ns));
    for (size_t i = 1; i < run->paths.count; i++)
        path_ns[paths[i]] += profile->path_ns[i];
    for (uint32_t id = 1; id < diff->paths.count; id++) {
        struct diff_path *path = &diff->paths.items[id];

        run_sums_add(&path->self[side], seconds_of_ns(path_ns[id]), is_slowest);
        vec_at(times, path->item)->self_ns += path_ns[id];
        for (uint32_t at = id; at && path_ns[id]; at = diff->paths.items[at].caller) {
            struct item_times *outer = vec_at(times, diff->paths.items[at].item);

            outer->total_ns += outer->last_path == id ? 0 : path_ns[id];
            outer->last_path = id;
        }
    }
    for (uint32_t i = 0; i < run->stacks.count; i++)
        vec_at(times, items[run->paths.items[run->stacks.items[i].path].function])->critical_ns +=
            critical_share_ns(profile, i);
    free(path_ns);
    free(paths);
    free(items);
}

void diff_add_profile(struct diff *diff, int side, const struct profile *profile, bool is_slowest)
{
    item_times_vec times = {0};

    diff->sample_period = fmax(diff->sample_period, seconds_of_ns(profile->run->sample_period_ns));
    add_samples(diff, side, profile, is_slowest, &times);
    vec_each (region, &profile->regions) {
        enum category category = region->label->category;
        struct item_times *sum = vec_at(
            &times, item_of(diff, category == CATEGORY_GPU_KERNEL ? DIFF_KERNEL : DIFF_REGION,
                            region->label->name, category_name(category)));

        sum->self_ns += region->self_ns;
        sum->total_ns += region->total_ns;
        sum->calls += region->calls;
    }
    vec_each (item, &diff->items) {
        const struct item_times *sum = vec_at(&times, (size_t)(item - diff->items.items));

        run_sums_add(&item->self[side], seconds_of_ns(sum->self_ns), is_slowest);
        run_sums_add(&item->total[side], seconds_of_ns(sum->total_ns), is_slowest);
        run_sums_add(&item->critical[side], seconds_of_ns(sum->critical_ns), is_slowest);
        run_sums_add(&item->calls[side], (double)sum->calls, is_slowest);
    }
    vec_free(&times);
}
