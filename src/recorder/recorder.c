#include "recorder/recorder.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "base/text.h"
#include "format/folding.h"
#include "recorder/causal/controller.h"
#include "recorder/census.h"
#include "recorder/cost.h"
#include "recorder/counter_plan.h"
#include "recorder/counter_sets.h"
#include "recorder/gpu_counting.h"
#include "recorder/gpu_metrics.h"
#include "recorder/metrics.h"
#include "recorder/procfs.h"
#include "recorder/recording_file.h"
#include "recorder/server.h"
#include "recorder/waits.h"
#include "settings/gaps.h"

#define LOOK_PERIOD_NS (50 * NS_PER_MS)
#define FLUSH_PERIOD_NS (300 * NS_PER_MS)
/* At the least. Recursion can make millions of call paths, and saving them is not a stall. */
#define PATHS_SAVED_PER_MS 100
/* While chunks are filling, short naps spare the programs the cost of waking us. */
#define BUSY_NAP_NS (200 * NS_PER_US)
#define BUSY_FOR_NS (5 * NS_PER_MS)
#define HUNGRY_NAP_NS (5 * NS_PER_MS)
/* With thousands of threads, polling slows down so as to take at most this part of our time. */
#define POLL_SHARE 20

struct chore {
    uint64_t period_ns, due_ns;
};

static struct wire_control *control;
static struct recording_file recording;
static volatile sig_atomic_t has_mail = 1;

static void on_mail(int signal)
{
    (void)signal;
    has_mail = 1;
    control->doorbell++;
}

static void stand_apart(int launcher_fd, int listener)
{
    struct rlimit files;
    sigset_t others;
    cpu_set_t all[8];

    /* Signals to the job must not end us before we have saved what it recorded. */
    setsid();
    sigfillset(&others);
    sigdelset(&others, SIGIO);
    sigdelset(&others, SIGCONT);
    sigprocmask(SIG_SETMASK, &others, NULL);
    prctl(PR_SET_NAME, "sonde-recorder");
    /* If we are stopped when our launcher dies, nobody else may come to continue us. */
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    descriptors_close_except((const int[]){launcher_fd, listener}, 2);
    memset(all, 0xff, sizeof(all));
    sched_setaffinity(0, sizeof(all), all);
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static void note_unmet_settings(struct session *session)
{
    size_t count;
    const struct counter_note *notes = counter_plan_notes(&count);
    gap_vec gaps = gaps_find(session->settings);

    for (size_t i = 0; i < count; i++)
        catalog_note(&session->catalog, false, notes[i].what, notes[i].why, notes[i].fix);
    vec_each (gap, &gaps)
        catalog_note(&session->catalog, false, gap->what,
                     "this version of Sonde does not support it",
                     "sonde avail --available lists the settings that work");
    gaps_free(&gaps);
}

static int open_session(struct session *session, const struct run_place *place, struct nodes *nodes)
{
    /* It may take seconds, which delays and periods must not count, and may refuse the run. */
    int status = gpu_counting_start(session);

    if (!status)
        status = pool_create(&session->pool, &session->wire);
    if (!status)
        status = nodes_join(nodes, place);
    if (status)
        return status;
    timebase_start(&session->timebase, session->wire.use_cycle_counter);
    status = recording_file_create(&recording, session, nodes->folder, place->program);
    if (status) {
        nodes_mark_done(nodes, 0);
        return status;
    }

    struct record anchor = timebase_anchor(&session->timebase);
    writer_add_record(&session->writer, &anchor);
    collection_init(&session->collection, session->settings);
    session->pid_namespace = procfs_pid_namespace(0);
    session->catalog = (struct catalog){
        .writer = &session->writer,
        .control = session->pool.control,
        .naming = naming_start(setting_text(session->settings, SETTING_DEBUG_FOLDERS)),
        .keep_inlines = setting_is_on(session->settings, SETTING_SAMPLING_INCLUDE_INLINES),
    };
    sites_start(session);
    budget_start(session);
    metrics_start(session);
    gpu_counting_define(session);
    note_unmet_settings(session);
    controller_start(session);
    return 0;
}

static void note_missed(struct session *session)
{
    if (control->lost[WIRE_LOST_THREADS])
        catalog_note(&session->catalog, true, "some threads",
                     "there was no memory for them, or over 65,536 were alive at once",
                     "raise ulimit -v, or run fewer threads");
    if (control->lost[WIRE_LOST_PROCESSES])
        catalog_note(&session->catalog, true, "some processes", "over 16,384 were alive at once",
                     "run fewer processes on each node");
}

static void save_folded(struct session *session, uint64_t tick)
{
    recording_file_follow(&recording, &session->writer);

    int failure = folding_save(&session->writer, tick);
    if (!failure)
        return;

    char *why =
        must_format("it could not be rewritten without its old totals (%s)", strerror(failure));
    catalog_note(&session->catalog, false, "a recording that stays small", why,
                 "keep the run's folder writable, with room for a copy of the recording");
    free(why);
}

static void flush(struct session *session, const struct server *server, bool finished)
{
    struct writer *writer = &session->writer;
    int64_t dropped = (int64_t)control->lost[WIRE_LOST_EVENTS] + session->dropped;
    struct record last_words[] = {
        {RECORD_TOTALS, .fields = {[TOTALS_DROPPED] = (uint64_t)MAX(dropped, 0),
                                   [TOTALS_EVENTS] = writer->events_flushed + writer->event_count,
                                   [TOTALS_COST_NS] = cost_so_far_ns(session),
                                   [TOTALS_FINISHED] = finished}},
        timebase_anchor(&session->timebase),
        server->last_end,
    };

    note_missed(session);
    catalog_collect_symbols(&session->catalog);
    writer_add_record(writer, &last_words[1]);
    /* The totals follow the events, so a file that ends with them has lost none from its end. */
    if (writer->folding) {
        save_folded(session, last_words[1].fields[ANCHOR_TICK]);
    } else {
        writer_flush(writer);
        writer_forget_failure(writer);
    }
    writer_add_record(writer, &last_words[0]);
    if (finished)
        writer_flush(writer);
    if (!writer->failure)
        return;
    last_words[0].fields[TOTALS_WRITE_ERROR] = (uint64_t)writer->failure;
    writer_use_spare(writer, last_words, ARRAY_SIZE(last_words));
}

static bool is_due(struct chore *chore, uint64_t now)
{
    if (now < chore->due_ns)
        return false;
    chore->due_ns = MAX(chore->due_ns + chore->period_ns, now + chore->period_ns / 2);
    return true;
}

static void do_in_moderation(void (*work)(struct session *), struct session *session,
                             struct chore *chore)
{
    uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    work(session);

    uint64_t rest_ns = POLL_SHARE * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
    uint64_t rested_ns = clock_ns(CLOCK_MONOTONIC) + rest_ns;
    chore->due_ns = MAX(chore->due_ns, rested_ns);
}

static void catch_up_with_waits(struct session *session, uint64_t tick)
{
    vec_each (thread, &session->threads)
        if (*thread && session->wire.sample_waits &&
            (*thread)->process->slot->state == WIRE_RUNNING)
            waits_catch_up(session, *thread, MIN(tick, (*thread)->process->alive_tick));
}

static void record(struct session *session, struct server *server)
{
    bool wants_metrics = !session->collection.is_left_out[CATEGORY_PROCESS] ||
                         !session->collection.is_left_out[CATEGORY_NODE];
    double metrics_hz = setting_number(session->settings, SETTING_PROCESS_SAMPLING_FREQ);
    uint64_t now = clock_ns(CLOCK_MONOTONIC), busy_until = 0;
    /* The chores share one beat, so that one waking serves them all. */
    uint64_t first_beat = now + 20 * NS_PER_MS;
    struct chore look = {LOOK_PERIOD_NS, first_beat};
    struct chore save = {FLUSH_PERIOD_NS, first_beat + FLUSH_PERIOD_NS - LOOK_PERIOD_NS};
    struct chore poll = {(uint64_t)(1e9 / MAX(metrics_hz, 1e-6)),
                         wants_metrics ? first_beat : UINT64_MAX};

    for (;;) {
        uint32_t rung = control->doorbell;
        uint64_t drained_tick = session_tick(session);

        if (census_drain(session))
            busy_until = clock_ns(CLOCK_MONOTONIC) + BUSY_FOR_NS;
        gpu_counting_drain(session);
        gpu_metrics_drain(session);
        controller_write(session);
        control->heartbeat++;
        if (session->writer.folding)
            control->slow_pass_ms = session->writer.folding->fold.nodes.count / PATHS_SAVED_PER_MS;
        now = clock_ns(CLOCK_MONOTONIC);
        if (has_mail || now >= look.due_ns) {
            has_mail = 0;
            if (!server_serve(server, session))
                return;
        }
        if (is_due(&look, now))
            do_in_moderation(census_check_processes, session, &look);
        if (is_due(&poll, now) &&
            session_is_open(session, &session->collection.metrics, drained_tick))
            do_in_moderation(metrics_poll, session, &poll);
        if (is_due(&save, now)) {
            catch_up_with_waits(session, drained_tick);
            flush(session, server, false);
        }

        uint64_t next_ns = MIN(look.due_ns, MIN(poll.due_ns, save.due_ns));
        uint64_t longest_nap_ns = controller_is_hungry(session) ? HUNGRY_NAP_NS : LOOK_PERIOD_NS;
        control->asleep = now >= busy_until;
        sys_futex_wait(&control->doorbell, rung,
                       now < busy_until ? BUSY_NAP_NS
                                        : MIN(next_ns - MIN(now, next_ns), longest_nap_ns));
    }
}

static void finish(struct session *session, struct server *server, struct nodes *nodes)
{
    enum nodes_turn turn;

    controller_stop(session);
    census_drain(session);
    census_retire_all(session);
    while (!controller_finish(session, FLUSH_PERIOD_NS))
        server_keep_last(server);
    gpu_metrics_finish(session);
    while (!gpu_counting_finish(session, FLUSH_PERIOD_NS))
        server_keep_last(server);
    counter_sets_note_faults(session);
    while (!naming_wait(session->catalog.naming, FLUSH_PERIOD_NS)) {
        flush(session, server, false);
        server_keep_last(server);
    }
    flush(session, server, true);
    recording_file_close(&recording, &session->writer);
    nodes_mark_done(nodes, server->launch_count);
    while ((turn = nodes_whose_turn(nodes)) == NODES_WAIT) {
        server_keep_last(server);
        usleep(LOOK_PERIOD_NS / NS_PER_US);
    }
    server_dismiss_last(server, turn == NODES_WE_WRITE, session->writer.failure);
}

void recorder_run(const struct settings *settings, const struct wire_settings *wire,
                  const struct run_place *place, int launcher_fd, int listener)
{
    static struct session session;
    static struct nodes nodes;
    const struct sigaction mail = {.sa_handler = on_mail, .sa_flags = SA_RESTART};
    struct server server;

    stand_apart(launcher_fd, listener);
    session.settings = settings;
    session.wire = *wire;

    int status = open_session(&session, place, &nodes);
    if (status) {
        server_refuse(launcher_fd, status);
        _exit(1);
    }
    control = session.pool.control;
    sigaction(SIGIO, &mail, NULL);
    sigaction(SIGCONT, &mail, NULL);
    server_start(&server, launcher_fd, listener, must_strdup(recording.folder));
    record(&session, &server);
    finish(&session, &server, &nodes);
    _exit(0);
}
