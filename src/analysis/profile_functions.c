/* Turns the totals of sampled stacks into those of functions. */
#include "analysis/profile_builder.h"
#include "base/hash.h"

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
}

/* Only the innermost function of a stack has its amounts as its own. */
static void charge_function(amount_totals *totals, const amount_totals *of_stack, bool is_innermost)
{
    vec_each (amount, of_stack)
        amount_totals_add(
            totals,
            is_innermost ? *amount : (struct amount_total){amount->label, .total = amount->total});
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

void profile_total_functions(struct profile *profile, const struct stack_total *stacks)
{
    total_functions(profile, stacks);
    find_hottest_lines(profile, stacks);
    total_sampled_amounts(profile, stacks);
}
