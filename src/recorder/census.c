#include "recorder/census.h"

#include "base/hash.h"
#include "base/text.h"
#include "recorder/affinity.h"
#include "recorder/causal/points.h"
#include "recorder/drain.h"
#include "recorder/gpu_work.h"
#include "recorder/metrics.h"
#include "recorder/procfs.h"

/* How long a process that we cannot see may take from its last words to its end. */
#define UNSEEN_EXIT_NS NS_PER_S

static uint64_t pid_key(uint64_t pid_namespace, int pid)
{
    return hash_word(pid_namespace) + (uint32_t)pid;
}

/* A tick from the program, made believable. */
static uint64_t bounded_tick(const struct session *session, uint64_t tick)
{
    uint64_t now = session_tick(session);

    return MIN(MAX(tick, session->timebase.first_tick), now);
}

/* Whether a slot that has an owner has been filled in. */
static bool is_set(struct session *session, uint32_t state)
{
    if (state > WIRE_ENDED)
        drain_note_damage(session);
    return state != WIRE_UNSET && state <= WIRE_ENDED;
}

static void read_slot_name(struct session *session, struct thread *thread)
{
    char name[sizeof(thread->slot_name)] = "";

    memcpy(name, thread->slot->name, sizeof(thread->slot->name));
    if (*thread->name && !strcmp(name, thread->slot_name))
        return;
    memcpy(thread->slot_name, name, sizeof(name));
    session_name_thread(session, thread, name);
}

static struct thread *thread_in(struct session *session, uint32_t index)
{
    struct wire_control *control = session->pool.control;
    struct thread **known = vec_at(&session->threads, index);
    uint32_t owner = atomic_load_explicit(&control->thread_owners[index], memory_order_acquire);

    if (*known || !owner || owner > session->processes.count ||
        !session->processes.items[owner - 1] || !is_set(session, control->threads[index].state))
        return *known;

    struct thread *thread = *known = must_calloc(1, sizeof(*thread));
    thread->index = index;
    thread->process = session->processes.items[owner - 1];
    thread->slot = &control->threads[index];
    thread->tid = thread->slot->tid;
    thread->is_ours = thread->slot->is_ours;
    thread->last_tick = thread->waits.tick = bounded_tick(session, thread->slot->start_tick);
    thread->budget.is_watched = session->budget.share != 0;
    thread->waits.cpu_ns = thread->slot->start_cpu_ns;
    if (thread->tid == thread->process->pid)
        thread->track = thread->process->main_track;

    /* The first thread is number 0, through every exec. */
    uint32_t number = thread->tid == thread->process->pid || thread->is_ours
                          ? 0
                          : ++thread->process->threads_seen;
    thread->is_sampled = !session->collection.leaves_samples_out &&
                         value_is_in_ranges(&session->collection.sampled_threads, number);
    thread->is_overflow_sampled = !session->collection.leaves_overflows_out &&
                                  value_is_in_ranges(&session->collection.overflow_threads, number);
    read_slot_name(session, thread);
    return thread;
}

static void retire_thread(struct session *session, struct thread *thread, uint64_t tick,
                          enum region_end how)
{
    struct process *process = thread->process;

    drain_to_end(session, thread, bounded_tick(session, tick), how);
    read_slot_name(session, thread);
    affinity_end_thread(session, thread);
    process->alive_tick = MAX(process->alive_tick, thread->last_tick);
    if (thread->tid == process->pid)
        process->main_track = thread->track;
    session->cost_ticks += thread->slot->cost_ticks;
    session->threads.items[thread->index] = NULL;
    if (!session->pool.is_closed)
        pool_release_thread(&session->pool, thread->index);
    for (size_t i = 0; i < WIRE_STREAMS; i++) {
        vec_free(&thread->streams[i].pieces);
        free(thread->streams[i].reading);
    }
    vec_free(&thread->arguments);
    vec_free(&thread->samples);
    vec_free(&thread->open_regions);
    vec_free(&thread->stacks.known_inner);
    vec_free(&thread->trial.calls);
    free(thread);
}

/* Ends one program of a process: its threads and its slot. */
static void retire_program(struct session *session, struct process *process)
{
    struct wire_control *control = session->pool.control;
    bool in_good_order = process->slot->state != WIRE_RUNNING;
    uint64_t end_tick = in_good_order ? process->slot->end_tick : process->alive_tick;

    for (uint32_t index = 0; index < pool_threads_used(&session->pool); index++) {
        struct thread *thread = thread_in(session, index);

        if (thread && thread->process == process && thread->slot->state == WIRE_ENDED)
            retire_thread(session, thread, thread->slot->end_tick, REGION_LEFT_OPEN);
        else if (thread && thread->process == process)
            retire_thread(session, thread, end_tick, in_good_order ? REGION_LEFT_OPEN : REGION_CUT);
        else if (!thread && control->thread_owners[index] == process->index + 1)
            pool_release_thread(&session->pool, index);
    }
    if (process->slot->unflushed)
        catalog_note(&session->catalog, true, "the last GPU work of a process",
                     "the process ended without running its exit handlers",
                     "let it call exit, or idle for a second before it ends");
    session->processes.items[process->index] = NULL;
}

static void retire_process(struct session *session, struct process *process)
{
    struct record end = {.kind = RECORD_PROCESS_END, .fields[PROCESS_END_ID] = process->id};

    retire_program(session, process);
    gpu_work_finish(session, process);
    metrics_finish(session, process, &end.fields[PROCESS_END_USAGE]);
    end.fields[PROCESS_END_TICK] = process->alive_tick;
    writer_add_record(&session->writer, &end);
    if (!session->pool.is_closed)
        pool_release_process(&session->pool, process->index);
    free(process);
}

static struct process *process_with_pid(struct session *session, uint64_t pid_namespace, int pid)
{
    uint32_t link = map_get(&session->by_pid, pid_key(pid_namespace, pid));
    struct process *process = link ? session->processes.items[link - 1] : NULL;

    return process && process->pid == pid && process->pid_namespace == pid_namespace ? process
                                                                                     : NULL;
}

static struct process *new_process(struct session *session, const struct wire_process *slot)
{
    struct process *process = must_calloc(1, sizeof(*process));

    *process = (struct process){.id = ++session->process_count,
                                .pid = slot->pid,
                                .parent_pid = slot->parent_pid,
                                .launch = slot->launch,
                                .rank = slot->rank,
                                .rank_count = slot->rank_count,
                                .pid_namespace = slot->pid_namespace,
                                .start_tick = bounded_tick(session, slot->start_tick)};
    process->alive_tick = process->metrics.cpu_tick = process->start_tick;
    process->metrics.cpu_ns = slot->start_cpu_ns;
    /* A process that has lost sight of /proc, as in a chroot, cannot name its namespace. */
    if (!process->pid_namespace || process->pid_namespace == session->pid_namespace)
        process->visible_pid = MAX(process->pid, 0);
    else
        process->visible_pid = procfs_find_foreign(process->pid_namespace, process->pid);
    session_define_process(session, process, NULL, 0);
    return process;
}

/* A map cannot drop a key, so it is made afresh once it is mostly of processes that have ended. */
static void forget_old_pids(struct session *session)
{
    if (session->by_pid.count <= 2 * session->processes.count + 64)
        return;
    map_free(&session->by_pid);
    vec_each (entry, &session->processes)
        if (*entry)
            map_put(&session->by_pid, pid_key((*entry)->pid_namespace, (*entry)->pid),
                    (*entry)->index + 1);
}

static void take_in_process(struct session *session, uint32_t index)
{
    struct wire_process *slot = &session->pool.control->processes[index];
    struct process *process = process_with_pid(session, slot->pid_namespace, slot->pid);

    if (process && process->slot->state == WIRE_ENDED) {
        retire_process(session, process);
        process = NULL;
    }
    if (process) {
        /* An exec that went past our wrappers has left no word. */
        if (process->slot->state == WIRE_RUNNING) {
            process->slot->end_tick = slot->start_tick;
            process->slot->state = WIRE_EXECING;
        }
        retire_program(session, process);
        pool_release_process(&session->pool, process->index);
        process->execs++;
        process->pauses.changes = 0;
        /* A launcher sets the variables between fork and exec, and a rank may clear them. */
        if (slot->rank >= 0) {
            process->rank = slot->rank;
            process->rank_count = slot->rank_count;
        }
    } else {
        process = new_process(session, slot);
    }
    process->index = index;
    process->slot = slot;
    *vec_at(&session->processes, index) = process;
    forget_old_pids(session);
    map_put(&session->by_pid, pid_key(process->pid_namespace, process->pid), index + 1);
}

struct newcomer {
    uint64_t tick;
    uint32_t index;
};

static int compare_newcomers(const void *a, const void *b)
{
    return COMPARE(((const struct newcomer *)a)->tick, ((const struct newcomer *)b)->tick);
}

/* In order of age, so that the programs of one pid follow one another rightly. */
static void take_in_processes(struct session *session)
{
    const struct wire_control *control = session->pool.control;
    uint64_t now = session_tick(session);
    VEC(struct newcomer) newcomers = {0};

    for (uint32_t index = 0; index < pool_processes_used(&session->pool); index++) {
        const struct wire_process *slot = &control->processes[index];
        bool is_known = index < session->processes.count && session->processes.items[index];

        /* One that starts during this scan may have a forerunner that the scan has passed. */
        if (!is_known && control->process_owners[index] && is_set(session, slot->state) &&
            slot->start_tick <= now)
            vec_push(&newcomers, (struct newcomer){slot->start_tick, index});
    }
    vec_sort(&newcomers, compare_newcomers);
    vec_each (newcomer, &newcomers)
        take_in_process(session, newcomer->index);
    vec_free(&newcomers);
}

bool census_drain(struct session *session)
{
    bool is_busy = false;

    sites_catch_up(session);
    take_in_processes(session);
    for (uint32_t index = 0; index < pool_threads_used(&session->pool); index++) {
        struct thread *thread = thread_in(session, index);

        if (thread && thread->slot->state == WIRE_ENDED)
            retire_thread(session, thread, thread->slot->end_tick, REGION_LEFT_OPEN);
        else if (thread)
            is_busy |= drain_thread(session, thread);
    }
    return is_busy;
}

static bool has_ended(const struct session *session, const struct process *process, uint64_t now)
{
    if (process->visible_pid)
        return procfs_has_ended(process->visible_pid);
    return process->slot->state == WIRE_ENDED &&
           timebase_ns(&session->timebase, now - MIN(process->slot->end_tick, now)) >
               UNSEEN_EXIT_NS;
}

void census_check_processes(struct session *session)
{
    if (!pool_mend(&session->pool))
        drain_note_damage(session);
    vec_each (entry, &session->processes) {
        uint64_t now = session_tick(session);

        if (*entry && has_ended(session, *entry, now))
            (*entry)->is_gone = true;
        else if (*entry && (*entry)->visible_pid)
            (*entry)->alive_tick = now;
    }
    affinity_look(session);
    /* It may have made an exec since we last looked. */
    take_in_processes(session);
    vec_each (entry, &session->processes)
        if (*entry && (*entry)->is_gone)
            retire_process(session, *entry);
}

void census_program_ended(struct session *session, uint32_t launch, int pid, uint64_t tick)
{
    take_in_processes(session);
    vec_each (entry, &session->processes) {
        if (*entry && (*entry)->launch == launch && (*entry)->pid == pid) {
            (*entry)->alive_tick = bounded_tick(session, tick);
            retire_process(session, *entry);
        }
    }
}

static void note_regions_never_entered(struct session *session)
{
    for (const char *name = session->wire.selected_regions; *name; name += strlen(name) + 1) {
        char *what = must_format("the selected region %s", name);

        if (!catalog_has_label(&session->catalog, name, CATEGORY_USER))
            catalog_note(&session->catalog, false, what,
                         "no region of that name was begun through an API",
                         "correct SELECTED_REGIONS; a run without it lists the names, but a timed "
                         "function cannot be selected");
        free(what);
    }
}

/* Else an empty trace would come with no reason. */
static void note_window_never_opened(struct session *session)
{
    const struct collection *collection = &session->collection;
    double seconds = seconds_of_ns(
        timebase_ns(&session->timebase, session_tick(session) - session->timebase.first_tick));

    if (collection->events.count && !collection->is_in_cpu_time &&
        seconds < collection->events.items[0].delay)
        catalog_note(&session->catalog, false, "all that follows the delay",
                     "the run ended before it was over",
                     "shorten TRACE_DELAY (-w), or the first of TRACE_PERIODS");
}

void census_retire_all(struct session *session)
{
    census_check_processes(session);
    pool_close(&session->pool);
    vec_each (entry, &session->processes) {
        if (*entry && (*entry)->slot->state != WIRE_ENDED)
            catalog_note(&session->catalog, false, "the end of some child processes",
                         "they were still running when the program ended",
                         "make the program wait for them");
        if (*entry)
            retire_process(session, *entry);
    }
    sites_finish(session);
    points_write_totals(session);
    note_regions_never_entered(session);
    note_window_never_opened(session);
}
