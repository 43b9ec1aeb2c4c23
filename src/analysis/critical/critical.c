#include "analysis/critical/critical.h"

#include <math.h>

#include "analysis/critical/efforts.h"
#include "analysis/findings/blame.h"
#include "analysis/parallel/subjects.h"
#include "analysis/profile.h"
#include "base/text.h"

/* Threads that are this nearly as busy as the busiest share the path with it. */
#define TIE_SHARE 0.95

/* Stands for all that Python's imports run. Its number follows those of the run's functions. */
static const struct function imports = {.name = "[imports]", .module = ""};

static bool has_choice(const struct profile *profile)
{
    size_t threads = 0;

    vec_each (track, &profile->run->tracks)
        threads += track->kind == TRACK_THREAD;
    return threads > 1 || profile->gpu.kernels.count || profile->gpu.copies.count;
}

/* All the work of a lone thread is on the path, so the profile has all that is needed. */
static void schedule_one_thread(struct schedule *schedule, const struct profile *profile,
                                const struct walk *walk)
{
    double length_ns = (double)(walk->to - walk->from), ns = 0;

    for (uint32_t stack = 0; stack < walk->run->stacks.count; stack++) {
        const struct stack_time *time = &profile->stack_times[stack];

        if (time->ns > time->wait_ns && !walk->stack_spins[stack])
            vec_push(&schedule->efforts,
                     (struct effort){0, stack, (double)(time->ns - time->wait_ns)});
    }
    vec_each (effort, &schedule->efforts)
        ns += effort->ns;
    vec_each (effort, &schedule->efforts)
        effort->ns *= fmin(length_ns / ns, 1);
    ns = fmin(ns, length_ns);
    vec_push(&schedule->runners, (struct runner){.busy_ns = ns, .stands_for = 1});
    vec_push(&schedule->phases,
             (struct phase){walk->from, walk->to, .runner_count = 1, .active_ns = ns});
}

static gpu_effort_vec schedule_all(struct schedule *schedule, const struct walk *walk)
{
    struct activity activity;

    activity_build(&activity, walk);
    phases_find(schedule, &activity);

    gpu_effort_vec gpu_efforts = efforts_find(schedule, &activity);
    activity_free(&activity);
    return gpu_efforts;
}

/* Of a tie, those lead who go on to lead the next phase. `leads` holds that phase, by track. */
static void weigh_runners(const struct schedule *schedule, uint32_t id, uint32_t *leads,
                          double *weights)
{
    const struct phase *phase = &schedule->phases.items[id];
    struct pace pace = phase_pace(schedule, phase);
    uint32_t end = phase->first_runner + phase->runner_count, claims[MOST_RUNNERS], best = 1;
    double leaders_ns = 0;

    for (uint32_t at = phase->first_runner; at < end; at++) {
        const struct runner *runner = &schedule->runners.items[at];
        uint32_t *claim = &claims[at - phase->first_runner];

        *claim = runner->busy_ns <= TIE_SHARE * pace.longest_ns      ? 0
                 : runner->runs_on && leads[runner->track] == id + 1 ? 2
                                                                     : 1;
        leaders_ns = *claim > best ? 0 : leaders_ns;
        best = MAX(best, *claim);
        leaders_ns += *claim == best ? runner->busy_ns * runner->stands_for : 0;
    }
    for (uint32_t at = phase->first_runner; at < end; at++) {
        const struct runner *runner = &schedule->runners.items[at];
        double lead = claims[at - phase->first_runner] == best ? pace.longest_ns / leaders_ns : 0;

        leads[runner->track] = lead > 0 ? id : 0;
        weights[at] = (lead + pace.turns * (1 - lead)) * runner->stands_for;
    }
}

/* Fills in the stacks' time on the path. Gives each phase's GPU time on it; allocated. */
static double *trace_path(struct critical_path *path, const struct run *run)
{
    const struct schedule *schedule = path->schedule;
    double *weights = must_calloc(schedule->runners.count + 1, sizeof(double));
    double *cpu_ns = must_calloc(schedule->phases.count, sizeof(double));
    double *gpu_ns = must_calloc(schedule->phases.count, sizeof(double));
    uint32_t *leads = must_calloc(run->tracks.count + 1, sizeof(uint32_t));

    for (uint32_t id = (uint32_t)schedule->phases.count; id--;)
        weigh_runners(schedule, id, leads, weights);
    vec_each (effort, &schedule->efforts)
        cpu_ns[schedule->runners.items[effort->runner].phase] +=
            effort->ns * weights[effort->runner];
    for (size_t id = 0; id < schedule->phases.count; id++) {
        const struct phase *phase = &schedule->phases.items[id];
        struct pace pace = phase_pace(schedule, phase);
        double room_ns = pace.length_ns - (phase->gpu_ns > pace.longest_ns ? phase->gpu_ns : 0);
        double kept_ns = fmin(cpu_ns[id], room_ns);

        gpu_ns[id] = fmin(phase->gpu_ns, pace.length_ns - kept_ns);
        for (uint32_t i = 0; cpu_ns[id] > 0 && i < phase->runner_count; i++)
            weights[phase->first_runner + i] *= kept_ns / cpu_ns[id];
    }
    vec_each (effort, &schedule->efforts)
        path->stack_ns[effort->stack] += (uint64_t)(effort->ns * weights[effort->runner]);
    free(weights);
    free(cpu_ns);
    free(leads);
    return gpu_ns;
}

/* Shares out each delay among the stacks of its function. */
static void charge_lateness(struct critical_path *path, const struct profile *profile)
{
    size_t functions = profile->run->functions.count;
    double *late_ns = must_calloc(functions, sizeof(double));
    double *all_ns = must_calloc(functions, sizeof(double));
    struct subjects subjects;

    subjects_start(&subjects, profile);
    vec_each (delay, &profile->parallel.delays)
        if (delay->function)
            late_ns[delay->function] = fmax(late_ns[delay->function], (double)delay->gain_ns);
    vec_each (effort, &path->schedule->efforts)
        all_ns[subject_of_stack(&subjects, effort->stack)] += effort->ns;
    vec_each (effort, &path->schedule->efforts) {
        uint32_t function = subject_of_stack(&subjects, effort->stack);

        path->late_ns[effort->stack] +=
            (uint64_t)(late_ns[function] * effort->ns / all_ns[function]);
    }
    subjects_free(&subjects);
    free(late_ns);
    free(all_ns);
}

static void take_from_rest(struct critical_path *path, uint64_t ns)
{
    path->rest_ns -= MIN(ns, path->rest_ns);
}

/* While the busiest of a team waited, the path was with whoever was late. */
static void follow_lateness(struct critical_path *path, const struct profile *profile,
                            const uint32_t *functions)
{
    const struct run *run = profile->run;
    double *on_path_ns = must_calloc(run->functions.count + 1, sizeof(double));
    double *late_ns = must_calloc(run->functions.count + 1, sizeof(double));

    for (size_t stack = 0; stack < run->stacks.count; stack++) {
        on_path_ns[functions[stack]] += (double)path->stack_ns[stack];
        late_ns[functions[stack]] += (double)path->late_ns[stack];
    }
    for (size_t stack = 0; stack < run->stacks.count; stack++) {
        uint32_t function = functions[stack];
        double missing_ns = (double)path->gain_ns[function] - on_path_ns[function];

        if (!path->late_ns[stack] || missing_ns <= 0)
            continue;

        uint64_t ns = (uint64_t)(missing_ns * (double)path->late_ns[stack] / late_ns[function]);
        path->stack_ns[stack] += MIN(ns, path->rest_ns);
        take_from_rest(path, ns);
    }
    free(on_path_ns);
    free(late_ns);
}

static int compare_steps(const void *left, const void *right)
{
    const struct path_step *a = left, *b = right;

    if (a->ns != b->ns)
        return COMPARE(b->ns, a->ns);
    if ((a->function == &imports) != (b->function == &imports))
        return a->function == &imports ? 1 : -1;
    return a->function != b->function ? COMPARE((uintptr_t)a->function, (uintptr_t)b->function)
                                      : COMPARE(a->gpu_work, b->gpu_work);
}

static void list_gpu_steps(struct critical_path *path, const struct run *run,
                           const gpu_effort_vec *efforts, const double *phase_ns)
{
    uint64_t *ns = must_calloc(run->labels.count, sizeof(*ns));

    vec_each (effort, efforts)
        ns[effort->label] += (uint64_t)(effort->share * phase_ns[effort->phase]);
    for (size_t id = 0; id < run->labels.count; id++) {
        if (ns[id])
            vec_push(&path->steps, (struct path_step){NULL, &run->labels.items[id], ns[id], 0});
        take_from_rest(path, ns[id]);
    }
    free(ns);
}

/* The function that answers for each stack, as in the findings. Allocated. */
static uint32_t *functions_of_stacks(const struct profile *profile)
{
    const struct run *run = profile->run;
    uint32_t *functions = must_calloc(run->stacks.count, sizeof(*functions));
    struct blame blame = blame_without_gains(profile);

    for (size_t id = 1; id < run->stacks.count; id++) {
        const struct stack *stack = &run->stacks.items[id];
        uint32_t leaf = run->paths.items[stack->path].function, owner = blame.charges[id].owner;

        if (blame.charges[id].state > CODE_OWN &&
            (functions[stack->caller] == run->functions.count ||
             text_starts_with(run->functions.items[leaf].module, IMPORT_MODULES)))
            functions[id] = (uint32_t)run->functions.count;
        else
            functions[id] = owner ? blame_function(&blame, owner) : leaf;
    }
    blame_free(&blame);
    return functions;
}

static void list_function_steps(struct critical_path *path, const struct profile *profile)
{
    const struct run *run = profile->run;
    size_t count = run->functions.count + 1;
    uint32_t *functions = functions_of_stacks(profile);
    uint64_t *ns = must_calloc(count, sizeof(*ns));

    for (size_t stack = 0; stack < run->stacks.count; stack++)
        take_from_rest(path, path->stack_ns[stack]);
    critical_gains(profile, functions, count, path->gain_ns);
    follow_lateness(path, profile, functions);
    for (size_t stack = 0; stack < run->stacks.count; stack++)
        ns[functions[stack]] += path->stack_ns[stack];
    for (size_t id = 0; id < count; id++)
        if (ns[id])
            vec_push(&path->steps,
                     (struct path_step){id + 1 < count ? &run->functions.items[id] : &imports, NULL,
                                        ns[id], path->gain_ns[id]});
    free(functions);
    free(ns);
}

void critical_build(struct critical_path *path, const struct profile *profile,
                    const struct selection *selection)
{
    struct run *run = profile->run;
    gpu_effort_vec gpu_efforts = {0};
    struct walk walk;

    *path = (struct critical_path){
        .is_known = profile->sampled_cpu_ns && selection_has_all_threads(selection) &&
                    selection->from < MIN(selection->to, profile->wall_ns),
        .has_choice = has_choice(profile),
        .schedule = must_calloc(1, sizeof(struct schedule)),
        .stack_ns = must_calloc(run->stacks.count, sizeof(uint64_t)),
        .late_ns = must_calloc(run->stacks.count, sizeof(uint64_t)),
        .gain_ns = must_calloc(run->functions.count + 1, sizeof(uint64_t))};
    if (!path->is_known)
        return;
    walk_start(&walk, run, selection, profile->wall_ns);
    if (path->has_choice)
        gpu_efforts = schedule_all(path->schedule, &walk);
    else
        schedule_one_thread(path->schedule, profile, &walk);
    if (profile->parallel.delays.count)
        charge_lateness(path, profile);

    double *gpu_ns = trace_path(path, run);
    path->rest_ns = walk.to - walk.from;
    list_gpu_steps(path, run, &gpu_efforts, gpu_ns);
    list_function_steps(path, profile);
    vec_sort(&path->steps, compare_steps);
    free(gpu_ns);
    vec_free(&gpu_efforts);
    walk_free(&walk);
}

void critical_free(struct critical_path *path)
{
    if (!path->schedule)
        return;
    vec_free(&path->steps);
    vec_free(&path->schedule->phases);
    vec_free(&path->schedule->runners);
    vec_free(&path->schedule->efforts);
    free(path->schedule);
    free(path->stack_ns);
    free(path->late_ns);
    free(path->gain_ns);
}

uint64_t critical_share_ns(const struct profile *profile, uint32_t stack)
{
    return profile->critical.stack_ns[stack];
}
