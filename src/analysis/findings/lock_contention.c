/*
 * Threads wait for a lock. Without it, a process could end sooner by no more than the waits of
 * threads that lived one after another, and no sooner than its CPUs could do its work.
 */
#include <ctype.h>

#include "analysis/findings/blame.h"
#include "analysis/findings/cpus.h"
#include "base/clock.h"
#include "base/search.h"
#include "base/text.h"

/* A function with one of these words in its name is taken to lock for its caller. */
#define WRAPPER_WORDS "lock rdlock wrlock rwlock spinlock mutex locker guard acquire"
/* Unless it does work: this many samples, and this part of all. */
#define LEAST_WORK_SAMPLES 5
#define LEAST_WORK_PART 100

struct life {
    uint64_t start, end;
};

/* The waits of one thread at one place. */
struct share {
    uint32_t function, line, process, track; /* the order of sorting */
    const char *file;
    const struct lock_waits *waits;
    uint32_t caller; /* a function */
};

struct waiter {
    struct life life;
    uint64_t ns, chain_ns; /* the second: the most for threads in a row, up to this one */
};

typedef VEC(struct waiter) waiter_vec;

struct inquiry {
    const struct run *run;
    struct life *lives;    /* by track; empty if not known */
    uint32_t *cpus;        /* by process */
    enum code_kind *kinds; /* by function */
    bool *does_work;       /* by path: with its callees */
};

/* `ScopedLock::ScopedLock(int)` has the words scoped and lock, and `clock_block` has no lock. */
static bool has_wrapper_word(const char *name)
{
    for (size_t size; *name && *name != '(' && *name != '<'; name += size) {
        char word[16];

        size = 1;
        while (isalpha((unsigned char)*name) && islower((unsigned char)name[size]))
            size++;
        snprintf(word, sizeof(word), "%.*s", (int)size, name);
        if (isalpha((unsigned char)*name) && text_has_word(WRAPPER_WORDS, word))
            return true;
    }
    return false;
}

static bool is_wrapper(const struct inquiry *inquiry, uint32_t path)
{
    const struct path *paths = inquiry->run->paths.items;
    const char *name = inquiry->run->functions.items[paths[path].function].name;
    uint32_t caller = paths[path].caller;

    /* A thread's own routine locks for nobody else. */
    while (caller && inquiry->kinds[paths[caller].function] != CODE_OWN &&
           inquiry->kinds[paths[caller].function] != CODE_INSTALLED)
        caller = paths[caller].caller;
    return text_starts_with(name, "std::") || text_starts_with(name, "void std::") ||
           text_starts_with(name, "__gthread") ||
           (caller && !inquiry->does_work[path] && has_wrapper_word(name));
}

static struct share share_of(const struct inquiry *inquiry, const struct lock_waits *waits)
{
    const struct run *run = inquiry->run;
    const struct stack *stack = &run->stacks.items[waits->stack];
    const struct path *paths = run->paths.items;
    uint32_t path = stack->path;

    while (paths[path].caller && is_wrapper(inquiry, path)) {
        path = paths[path].caller;
        if (stack->caller && run->stacks.items[stack->caller].path == path)
            stack = &run->stacks.items[stack->caller];
    }

    uint32_t caller = paths[paths[path].caller].function;
    /* The line of an inlined wrapper's call is known only if the wrapper is the system's. */
    bool has_line = path == stack->own_path && stack->own_line;
    return (struct share){paths[path].function,
                          has_line ? stack->own_line : 0,
                          run->tracks.items[waits->track].process,
                          waits->track,
                          has_line ? stack->own_file : NULL,
                          waits,
                          inquiry->kinds[caller] == CODE_RUNTIME ? 0 : caller};
}

static int compare_shares(const void *left, const void *right)
{
    const struct share *a = left, *b = right;

    return a->function != b->function ? COMPARE(a->function, b->function)
           : a->line != b->line       ? COMPARE(a->line, b->line)
           : a->process != b->process ? COMPARE(a->process, b->process)
           : a->track != b->track     ? COMPARE(a->track, b->track)
                                      : COMPARE(a->waits->stack, b->waits->stack);
}

static int compare_ends(const void *a, const void *b)
{
    return COMPARE(((const struct waiter *)a)->life.end, ((const struct waiter *)b)->life.end);
}

static uint64_t longest_chain_ns(waiter_vec *waiters)
{
    uint64_t longest = 0;

    vec_sort(waiters, compare_ends);
    vec_each (waiter, waiters) {
        size_t before = search_first(i, (size_t)(waiter - waiters->items),
                                     waiters->items[i].life.end > waiter->life.start);
        uint64_t ns = waiter->ns + (before ? waiters->items[before - 1].chain_ns : 0);

        longest = waiter->chain_ns = MAX(longest, ns);
    }
    return longest;
}

static void widen(struct life *life, uint64_t start, uint64_t end)
{
    life->start = life->end ? MIN(life->start, start) : start;
    life->end = MAX(life->end, end);
}

/* How much of the process's time its CPUs did not need for its work. */
static uint64_t slack_ns(const struct inquiry *inquiry, uint32_t index, uint64_t spun_ns)
{
    const struct run_process *process = &inquiry->run->processes.items[index];
    uint64_t user_ns = process->usage[USAGE_USER_NS];

    if (!inquiry->cpus[index] || !user_ns || process->end <= process->start)
        return UINT64_MAX;

    uint64_t needed_ns = (user_ns - MIN(spun_ns, user_ns)) / inquiry->cpus[index];
    return process->end - process->start - MIN(needed_ns, process->end - process->start);
}

/* Then its CPU time was no work. The runtimes of OpenMP and OpenSHMEM spin for their locks. */
static bool may_spin(const struct label *label)
{
    return label->category != CATEGORY_PTHREAD || strstr(label->name, "spin");
}

/* Takes the shares of one place and one process, and counts their threads. */
static uint64_t gain_in_process(const struct inquiry *inquiry, const struct share *first,
                                const struct share *end, uint64_t *threads)
{
    waiter_vec waiters = {0};
    uint64_t spun_ns = 0;

    for (const struct share *share = first; share < end; share++) {
        const struct lock_waits *waits = share->waits;

        if (share == first || share->track != share[-1].track)
            vec_push(&waiters, (struct waiter){.life = inquiry->lives[share->track]});
        widen(&vec_last(&waiters)->life, waits->start, waits->end);
        vec_last(&waiters)->ns += waits->ns;
        if (may_spin(&inquiry->run->labels.items[waits->label]))
            spun_ns += waits->ns;
    }

    uint64_t chain_ns = longest_chain_ns(&waiters);
    uint64_t most_ns = slack_ns(inquiry, first->process, spun_ns);
    *threads += waiters.count;
    vec_free(&waiters);
    return MIN(chain_ns, most_ns);
}

static struct finding finding_at(const struct inquiry *inquiry, const struct share *first,
                                 const struct share *end)
{
    const struct run *run = inquiry->run;
    const struct share *largest = first, *of_process = first;
    const char *name = run->functions.items[first->function].name;
    struct finding finding = {"lock_contention", must_strdup(name), first->file,
                              .line = first->line};
    uint64_t count = 0, ns = 0, threads = 0;

    for (const struct share *share = first; share < end; share++) {
        count += share->waits->count;
        ns += share->waits->ns;
        largest = share->waits->ns > largest->waits->ns ? share : largest;
        if (share + 1 < end && share[1].process == share->process)
            continue;

        uint64_t gain_ns = gain_in_process(inquiry, of_process, share + 1, &threads);
        finding.gain_ns = MAX(finding.gain_ns, gain_ns);
        of_process = share + 1;
    }

    char *subject = finding_subject_text(&finding);
    finding.text = must_format(
        "%s waited %s in %s for a lock that was held (%s %s on %s %s%s%s); hold it for less time, "
        "or split what it guards",
        subject, text_of_duration(seconds_of_ns(ns)).text,
        run->labels.items[largest->waits->label].name, text_of_count(count).text,
        plural(count, "wait", "waits"), text_of_count(threads).text,
        plural(threads, "thread", "threads"), largest->caller ? ", most under " : "",
        largest->caller ? run->functions.items[largest->caller].name : "");
    vec_push(&finding.evidence, (struct evidence){"wait_s", seconds_of_ns(ns)});
    vec_push(&finding.evidence, (struct evidence){"waits", (double)count});
    vec_push(&finding.evidence, (struct evidence){"threads", (double)threads});
    free(subject);
    return finding;
}

/* By path. Allocated. */
static bool *paths_that_work(const struct profile *profile)
{
    const struct run *run = profile->run;
    uint64_t least = MAX(LEAST_WORK_SAMPLES, profile->health.samples / LEAST_WORK_PART);
    uint64_t *samples = must_calloc(run->paths.count, sizeof(*samples));
    bool *works = must_calloc(run->paths.count, sizeof(bool));
    struct blame blame = blame_without_gains(profile);

    for (uint32_t id = 1; id < run->stacks.count; id++)
        if (blame_is_work(&blame, id))
            samples[run->stacks.items[id].path] += profile->stack_times[id].samples;
    for (size_t id = run->paths.count - 1; id; id--) {
        works[id] = samples[id] >= least;
        samples[run->paths.items[id].caller] += samples[id];
    }
    blame_free(&blame);
    free(samples);
    return works;
}

void find_lock_contention(finding_vec *findings, const struct profile *profile)
{
    const struct run *run = profile->run;
    VEC(struct share) shares = {0};

    if (!profile->locks.waits.count)
        return;

    struct inquiry inquiry = {run, must_calloc(run->tracks.count, sizeof(struct life)),
                              cpus_of_processes(run), code_kinds_of(run), paths_that_work(profile)};
    vec_each (span, &run->affinities)
        widen(&inquiry.lives[span->track], span->start, span->end);
    vec_each (waits, &profile->locks.waits)
        vec_push(&shares, share_of(&inquiry, waits));
    vec_sort(&shares, compare_shares);

    const struct share *first = shares.items;
    vec_each (share, &shares) {
        if (share < vec_last(&shares) && share[1].function == share->function &&
            share[1].line == share->line)
            continue;

        struct finding finding = finding_at(&inquiry, first, share + 1);
        finding.gain_ns = MIN(finding.gain_ns, profile->wall_ns);
        finding_suggest_run(&finding, profile, "--sample-realtime",
                            "what each thread runs and waits for");
        findings_add(findings, profile, finding);
        first = share + 1;
    }
    vec_free(&shares);
    free(inquiry.lives);
    free(inquiry.cpus);
    free(inquiry.kinds);
    free(inquiry.does_work);
}
