/* The heading, which sums up the processes or the selected part, and their table. */
#include "export/text/page.h"

/* Takes a number that is stored plus one. */
static struct short_text memory(uint64_t stored)
{
    return stored ? text_of_size((double)(stored - 1)) : (struct short_text){"-"};
}

static char *cpu_text(const struct profile *profile)
{
    if (profile->user_ns)
        return must_format("%s (%s system)", duration(profile_cpu_ns(profile)).text,
                           text_of_duration(seconds_of_ns(profile->system_ns - 1)).text);
    if (!profile->sampled_cpu_ns)
        return must_strdup("unknown");
    /* A whole run lacks its CPU time after a kill, which may have cost samples too. */
    return must_format(profile->health.filter ? "~%s from samples" : "at least %s",
                       duration(profile->sampled_cpu_ns).text);
}

void text_put_filter(const struct page *page)
{
    const struct profile *profile = page->profile;
    char *flags = selection_flags(profile->health.filter), *cpu = cpu_text(profile);

    put_line(page, false, "  only %s", flags);
    put_line(page, false, "  wall %s, CPU %s, %s %s%s%s",
             profile->wall_ns ? duration(profile->wall_ns).text : "unknown", cpu,
             text_of_count(profile->threads).text, plural(profile->threads, "thread", "threads"),
             profile->peak_memory ? ", peak memory " : "",
             profile->peak_memory ? memory(profile->peak_memory).text : "");
    free(flags);
    free(cpu);
}

static char *outcome_text(const struct run *run, const struct launch *outcome)
{
    char rank[32] = "";

    if (!outcome || (outcome->code < 0 && !outcome->signal))
        return must_strdup("exit unknown");
    if (outcome->code && outcome->rank >= 0 && run->launches.count > 1)
        snprintf(rank, sizeof(rank), "rank %d: ", outcome->rank);
    if (outcome->signal)
        return must_format("%skilled by signal %d (%s)", rank, outcome->signal,
                           strsignal(outcome->signal));
    return must_format("%sexit %d", rank, outcome->code);
}

static char *memory_text(const struct profile *profile)
{
    bool is_exact = true;

    if (!profile->peak_memory)
        return must_strdup("unknown");
    vec_each (process, &profile->run->processes)
        is_exact &= process->usage[USAGE_USER_NS] != 0;
    return must_format("%s%s%s", is_exact ? "" : "at least ", memory(profile->peak_memory).text,
                       profile->run->processes.count > 1 ? " in one" : "");
}

void text_put_heading(const struct page *page)
{
    const struct profile *profile = page->profile;
    const struct launch *launch = profile->outcome;
    size_t processes = profile->run->processes.count;
    char *command = text_of_command(launch ? &launch->command : &(text_vec){0});
    char *outcome = outcome_text(profile->run, launch), *peak = memory_text(profile);
    char *cpu = cpu_text(profile);

    put_line(page, true, "sonde: %s", command);
    if (profile->health.filter)
        text_put_filter(page);
    else
        put_line(page, false, "  wall %s%s, CPU %s, %s %s, %s %s, peak memory %s, %s",
                 launch && launch->has_ended ? "" : "at least ",
                 text_of_duration(seconds_of_ns(profile->wall_ns)).text, cpu,
                 text_of_count(profile->threads).text,
                 plural(profile->threads, "thread", "threads"), text_of_count(processes).text,
                 plural(processes, "process", "processes"), peak, outcome);
    free(command);
    free(outcome);
    free(peak);
    free(cpu);
}

void text_put_processes(const struct page *page)
{
    const struct run *run = page->profile->run;
    size_t shown = MIN(run->processes.count, REPORT_ROWS);

    /* These figures are of whole lives. */
    if (page->profile->health.filter)
        return;
    if (shown > 1)
        fprintf(page->out, "\n  %9s %5s %8s %9s %9s  command\n", "pid", "rank", "threads", "CPU",
                "memory");
    for (size_t i = 0; shown > 1 && i < shown; i++) {
        const struct run_process *process = &run->processes.items[i];
        const uint64_t *usage = process->usage;
        char *command = text_of_command(&process->command), pid[16] = "-";

        if (process->pid)
            snprintf(pid, sizeof(pid), "%d", process->pid);
        put_line(
            page, true, "  %9s %5s %8u %9s %9s  %s", pid,
            process->rank < 0 ? "-" : text_of_count((uint64_t)process->rank).text, process->threads,
            duration(usage[USAGE_USER_NS] ? usage[USAGE_USER_NS] + usage[USAGE_SYSTEM_NS] - 2 : 0)
                .text,
            memory(usage[USAGE_PEAK_MEMORY]).text, command);
        free(command);
    }
    put_remainder(page, shown, run->processes.count);
}
