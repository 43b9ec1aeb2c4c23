#include "recorder/affinity.h"

#include <sched.h>
#include <unistd.h>

#include "base/files.h"
#include "recorder/procfs.h"

#define MOST_CPUS 8192
/* A span ends after about this long, and each later one is twice as long as the last. */
#define FIRST_SPAN_NS NS_PER_S
/* Each look takes time from a full node, so a thread is left alone for this part of its age. */
#define REST_PART 10
#define LONGEST_REST_NS NS_PER_S

struct moment {
    uint64_t tick, run_ns, queued_ns;
};

struct mask {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

/* What has been seen of a thread since its last record. */
struct open_span {
    struct moment first, last;
    uint64_t longest_ns;
    struct mask mask;
    uint64_t seen_since_tick;
};

static void put_span(struct session *session, const struct thread *thread)
{
    struct open_span *span = thread->cpu_span;
    struct record record = {
        .kind = RECORD_AFFINITY,
        .fields = {[AFFINITY_TRACK] = thread->track,
                   [AFFINITY_FIRST_TICK] = span->first.tick,
                   [AFFINITY_LAST_TICK] = span->last.tick,
                   [AFFINITY_RUN_NS] = span->last.run_ns - span->first.run_ns,
                   [AFFINITY_QUEUED_NS] = span->last.queued_ns - span->first.queued_ns},
        .text = (const char *)&span->mask,
        .text_size = sizeof(span->mask),
    };

    if (span->last.tick <= span->first.tick)
        return;
    record.fields[AFFINITY_NODE_CPUS] = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    while (record.text_size && !record.text[record.text_size - 1])
        record.text_size--;
    writer_add_record(&session->writer, &record);
    span->first = span->last;
}

/* The id by which we know the thread; 0 if we cannot see it. */
static int visible_tid(const struct thread *thread)
{
    const struct process *process = thread->process;

    return process->visible_pid == process->pid ? thread->tid
           : thread->tid == process->pid        ? process->visible_pid
                                                : 0;
}

static bool read_thread(const struct session *session, const struct thread *thread,
                        struct moment *now, struct mask *mask)
{
    int tid = visible_tid(thread);
    char text[128], *rest;

    if (tid <= 0 || thread->is_ours || thread->slot->state != WIRE_RUNNING ||
        !file_read_text(text, sizeof(text), "/proc/%d/task/%d/schedstat",
                        thread->process->visible_pid, tid) ||
        sched_getaffinity(tid, sizeof(*mask), mask->sets))
        return false;
    now->tick = session_tick(session);
    now->run_ns = strtoull(text, &rest, 10);
    now->queued_ns = strtoull(rest, NULL, 10);
    return true;
}

static bool is_resting(const struct session *session, const struct open_span *span)
{
    const struct timebase *timebase = &session->timebase;
    uint64_t age_ns = timebase_ns(timebase, span->last.tick - span->seen_since_tick);

    return timebase_ns(timebase, session_tick(session) - span->last.tick) <
           MIN(age_ns / REST_PART, LONGEST_REST_NS);
}

static void look_at(struct session *session, struct thread *thread)
{
    struct open_span *span = thread->cpu_span;
    struct mask mask = {0};
    struct moment now;

    if ((span && is_resting(session, span)) || !read_thread(session, thread, &now, &mask))
        return;
    if (!span) {
        span = thread->cpu_span = must_calloc(1, sizeof(*span));
        *span = (struct open_span){now, now, FIRST_SPAN_NS, mask, now.tick};
        /* The kernel's counts begin with the thread, but go on through an exec. */
        if (thread->tid != thread->process->pid)
            span->first = (struct moment){
                .tick = MAX(thread->slot->start_tick, session->timebase.first_tick)};
    }
    if (now.run_ns < span->last.run_ns || now.queued_ns < span->last.queued_ns)
        return;
    if (memcmp(&mask, &span->mask, sizeof(mask)) != 0) {
        put_span(session, thread);
        span->mask = mask;
    }
    span->last = now;
    if (timebase_ns(&session->timebase, now.tick - span->first.tick) >= span->longest_ns) {
        put_span(session, thread);
        span->longest_ns *= 2;
    }
}

void affinity_look(struct session *session)
{
    if (!procfs_is_ours())
        return;
    vec_each (entry, &session->threads)
        if (*entry)
            look_at(session, *entry);
}

void affinity_end_thread(struct session *session, struct thread *thread)
{
    if (thread->cpu_span)
        put_span(session, thread);
    free(thread->cpu_span);
}
