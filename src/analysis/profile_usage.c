/* How a run ended, and the time and memory that it used. */
#include "analysis/profile_builder.h"

/* Less than this may be missing from the CPU time, as for multiprocessing's resource tracker. */
#define MISSING_SHARE 0.05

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
void profile_total_usage(struct profile *profile)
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
    struct cpu_sum most = launches_saw_more ? launches : processes;

    /* Neither sees a process that was killed and not waited for, but its samples give it away. */
    if (processes.known < run->processes.count &&
        (double)profile->sampled_cpu_ns * (1 - MISSING_SHARE) >
            (double)(most.user_ns + most.system_ns + run->sample_period_ns))
        return;
    profile->user_ns = 1 + most.user_ns;
    profile->system_ns = 1 + most.system_ns;
}
