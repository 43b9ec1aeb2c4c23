#include "analysis/python_profile.h"

#include "analysis/code_kinds.h"
#include "analysis/profile_builder.h"
#include "analysis/team.h"
#include "base/text.h"

struct line_index {
    struct python_profile *profile;
    const struct run *run;
    struct python_owner *owners; /* by stack */
    struct map lines, kernels;
};

static void add_work(void *total, const void *more)
{
    work_sum_add(&((struct launched_work *)total)->sum, ((const struct launched_work *)more)->sum);
}

void python_profile_see_work(struct python_profile *profile, const struct run *run, uint32_t origin,
                             uint32_t label, struct work_sum sum)
{
    uint32_t stack = run->origins.items[origin].stack;

    if (!stack || !category_is_gpu_work(run->labels.items[label].category))
        return;

    uint32_t link = map_get(&profile->work_links, map_pair(stack, label));
    if (link)
        work_sum_add(&profile->work.items[link - 1].sum, sum);
    else
        map_put(&profile->work_links, map_pair(stack, label),
                1 + (uint32_t)vec_push(&profile->work, (struct launched_work){stack, label, sum}));
}

static const struct function *function_at(const struct run *run, uint32_t stack)
{
    return &run->functions.items[run->paths.items[run->stacks.items[stack].path].function];
}

static bool is_users_file(const char *path)
{
    const char *name = basename(path);

    /* The script that pip writes for a command, such as bin/torchrun, only calls a library. */
    if (name - path >= 5 && text_starts_with(name - 5, "/bin/") && !strstr(name, ".py"))
        return false;
    return !code_is_installed(path) && !strstr(path, "/lib/sonde/python/");
}

struct python_owner *python_owners(const struct run *run)
{
    struct python_owner *owners = must_calloc(run->stacks.count, sizeof(*owners));

    for (uint32_t id = 1; id < run->stacks.count; id++) {
        const struct stack *stack = &run->stacks.items[id];

        owners[id] = owners[stack->caller];
        if (!function_at(run, id)->is_python) {
            owners[id].is_waiting |= !strcmp(function_at(run, id)->name, OTHER_THREAD_FRAME);
            continue;
        }

        bool is_own = is_users_file(stack->file);
        if (is_own || !owners[id].is_own)
            owners[id] = (struct python_owner){id, is_own, false};
    }
    return owners;
}

/* NULL if the stack has no Python frame. */
static struct python_line *line_of(struct line_index *index, uint32_t stack)
{
    struct python_owner owner = index->owners[stack];

    if (!owner.stack)
        return NULL;

    const struct stack *frame = &index->run->stacks.items[owner.stack];
    uint64_t key = map_pair(index->run->paths.items[frame->path].function, frame->line);
    if (!map_get(&index->lines, key)) {
        struct python_line line = {function_at(index->run, owner.stack), frame->file, frame->line,
                                   .is_own = owner.is_own};

        map_put(&index->lines, key, 1 + (uint32_t)vec_push(&index->profile->lines, line));
    }
    return &index->profile->lines.items[map_get(&index->lines, key) - 1];
}

static void charge_samples(struct line_index *index, uint32_t stack,
                           const struct stack_total *total)
{
    struct python_line *line = total->ns ? line_of(index, stack) : NULL;

    if (!line)
        return;
    *(function_at(index->run, stack)->is_python ? &line->python_ns : &line->native_ns) +=
        total->ns - total->wait_ns;
    line->wait_ns += total->wait_ns;
    index->profile->sampled_ns += total->ns;
}

static void charge_work(struct line_index *index, const struct launched_work *work)
{
    const struct label *label = &index->run->labels.items[work->label];
    struct python_line *line = line_of(index, work->stack);

    if (!line)
        return;
    index->profile->has_gpu_work = true;
    if (label->category != CATEGORY_GPU_KERNEL) {
        work_sum_add(&line->copies, work->sum);
        return;
    }
    work_sum_add(&line->kernels, work->sum);
    if (index->owners[work->stack].is_waiting)
        line->indirect_kernels += work->sum.calls;

    uint64_t key = map_pair((uint32_t)(line - index->profile->lines.items), work->label);
    if (!map_get(&index->kernels, key))
        map_put(&index->kernels, key,
                1 + (uint32_t)vec_push(&line->by_kernel, (struct kernel_share){.label = label}));
    work_sum_add(&line->by_kernel.items[map_get(&index->kernels, key) - 1].sum, work->sum);
}

static int compare_kernels(const void *left, const void *right)
{
    const struct kernel_share *a = left, *b = right;

    return a->sum.ns != b->sum.ns ? COMPARE(b->sum.ns, a->sum.ns) : COMPARE(a->label, b->label);
}

static uint64_t weight_of(const struct python_line *line)
{
    return python_line_ns(line) + line->kernels.ns + line->copies.ns;
}

static int compare_lines(const void *left, const void *right)
{
    const struct python_line *a = left, *b = right;

    if (weight_of(a) != weight_of(b))
        return COMPARE(weight_of(b), weight_of(a));
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->line, b->line);
}

void python_profile_finish(struct python_profile *profile, const struct run *run,
                           const struct stack_total *stacks)
{
    struct line_index index = {profile, run, .owners = python_owners(run)};

    team_combine(&profile->work, offsetof(struct launched_work, sum), add_work);
    for (uint32_t stack = 1; stack < run->stacks.count; stack++)
        charge_samples(&index, stack, &stacks[stack]);
    vec_each (work, &profile->work)
        charge_work(&index, work);
    vec_each (line, &profile->lines)
        vec_sort(&line->by_kernel, compare_kernels);
    vec_sort(&profile->lines, compare_lines);
    free(index.owners);
    map_free(&index.lines);
    map_free(&index.kernels);
}

void python_profile_free(struct python_profile *profile)
{
    vec_each (line, &profile->lines)
        vec_free(&line->by_kernel);
    vec_free(&profile->lines);
    vec_free(&profile->work);
    map_free(&profile->work_links);
}
