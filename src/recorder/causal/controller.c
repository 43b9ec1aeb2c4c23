#include "recorder/causal/controller.h"

#include <math.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/threads.h"
#include "recorder/causal/excuses.h"
#include "recorder/causal/pacing.h"

#define WAITING_NAP_NS (2 * NS_PER_MS)
/* Code that an end-to-end experiment has not met yet is missed for up to this much longer. */
#define RUNNING_NAP_NS (20 * NS_PER_MS)
#define IDLE_NAP_NS (50 * NS_PER_MS)
#define SAMPLES_TO_CHOOSE 10
/* The fit is made again when the experiments have grown by this part. */
#define REFIT_SHARE 50
/* As CAUSAL_RANDOM_SEED allows, and exact as a double. */
#define SEED_LIMIT 1000000000000000ULL

struct controller {
    pthread_t thread;
    struct lab lab;
    struct chooser chooser;
    struct pacer pacer;
    struct causal_fit fit;
    uint32_t refit_at;
    VEC(struct evidence) evidence;
};

static void weigh_evidence(struct controller *controller)
{
    const struct lab *lab = &controller->lab;
    const struct causal_fit *fit = &controller->fit;

    for (size_t i = 0; i < lab->candidates.all.count; i++) {
        struct gain gain = i < fit->candidates.count ? fit->candidates.items[i].gain
                                                     : (struct gain){NAN, NAN, NAN};

        *vec_at(&controller->evidence, i) = (struct evidence){
            (double)lab->candidates.all.items[i].sampled_ns / (double)(lab->now.ns - lab->start_ns),
            gain.value, gain_margin(gain)};
    }
}

static void refit(struct controller *controller)
{
    struct lab *lab = &controller->lab;

    if (lab->experiment_count < controller->refit_at)
        return;
    controller->refit_at = lab->experiment_count + 1 + lab->experiment_count / REFIT_SHARE;
    causal_fit_free(&controller->fit);
    causal_fit_build(&controller->fit, vec_at(&lab->trials, controller->pacer.point),
                     lab->candidates.all.count, NULL);
}

static void run_many(struct controller *controller)
{
    struct lab *lab = &controller->lab;
    struct choice choice;

    controller->pacer.since = lab->now;
    while (pacing_choose(&controller->pacer, lab)) {
        refit(controller);
        weigh_evidence(controller);
        if (chooser_next(&controller->chooser, controller->evidence.items,
                         controller->evidence.count, &choice))
            pacing_run(&controller->pacer, lab, &choice);
    }
}

static void run_one(struct controller *controller)
{
    struct lab *lab = &controller->lab;
    struct choice choice;

    /* The first samples are mostly of start-up code, unless a narrow scope keeps that out. */
    while (!scope_is_narrowed(&lab->candidates.scope) &&
           lab->candidates.samples_in_scope < SAMPLES_TO_CHOOSE && lab_nap(lab, WAITING_NAP_NS))
        ;
    weigh_evidence(controller);
    if (!lab_is_open(lab) || !chooser_only(&controller->chooser, controller->evidence.items,
                                           controller->evidence.count, &choice))
        return;
    lab_select(lab, &choice);
    while (lab_nap(lab, RUNNING_NAP_NS))
        ;
    lab_select(lab, NULL);
    while (!lab->alarm)
        sys_futex_wait(&lab->alarm, LAB_RUNNING, IDLE_NAP_NS);
    lab_look(lab);
    lab->now.ns = lab->end_ns;
    lab_record_experiment(lab, &(struct snapshot){.ns = lab->start_ns}, &lab->now);
}

static void *run(void *argument)
{
    struct controller *controller = argument;
    struct lab *lab = &controller->lab;

    prctl(PR_SET_TIMERSLACK, 1);
    lab_look(lab);
    while (lab->now.ns < lab->opens_ns && !lab->alarm)
        lab_nap(lab, MIN(lab->opens_ns - lab->now.ns, IDLE_NAP_NS));
    for (lab_take_samples(lab); !lab->candidates.samples_in_scope && lab_nap(lab, WAITING_NAP_NS);)
        lab_take_samples(lab);
    if (lab->is_end_to_end)
        run_one(controller);
    else
        run_many(controller);
    for (uint32_t alarm; (alarm = lab->alarm) != LAB_DRAINED;) {
        lab_take_samples(lab);
        sys_futex_wait(&lab->alarm, alarm, IDLE_NAP_NS);
    }
    lab_take_samples(lab);
    lab_look(lab);
    lab_record_totals(lab);
    excuses_note(lab);
    return NULL;
}

static uint64_t setting_ns(const struct settings *settings, enum setting_id id)
{
    return (uint64_t)(setting_number(settings, id) * 1e9);
}

static void set_up(struct controller *controller, const struct session *session)
{
    const struct settings *settings = session->settings;
    uint64_t seed = strtoull(setting_text(settings, SETTING_CAUSAL_RANDOM_SEED), NULL, 10);
    uint64_t duration_ns = setting_ns(settings, SETTING_CAUSAL_DURATION);
    struct lab *lab = &controller->lab;

    lab->settings = settings;
    lab->control = session->pool.control;
    lab->seed =
        seed ? seed : 1 + hash_word(clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid()) % SEED_LIMIT;
    lab->start_ns = session->timebase.first_ns;
    lab->sample_period_ns = session->wire.sample_period_ns;
    lab->opens_ns = lab->start_ns + setting_ns(settings, SETTING_CAUSAL_DELAY);
    lab->closes_ns = duration_ns ? lab->opens_ns + duration_ns : UINT64_MAX;
    lab->is_end_to_end = setting_is_on(settings, SETTING_CAUSAL_END_TO_END);
    pthread_mutex_init(&lab->mailbox.lock, NULL);
    candidates_init(&lab->candidates, settings);
    chooser_init(&controller->chooser, lab->seed,
                 setting_text(settings, SETTING_CAUSAL_FIXED_SPEEDUP));
}

void controller_start(struct session *session)
{
    static struct controller controller;

    if (!setting_is_on(session->settings, SETTING_USE_CAUSAL))
        return;
    set_up(&controller, session);
    if (thread_start(&controller.thread, run, &controller))
        catalog_note(&session->catalog, false, CAUSAL_NOTE, "the recorder could not start a thread",
                     "raise ulimit -u");
    else
        session->causal = &controller;
}

void controller_see_sample(struct session *session, const struct thread *thread)
{
    const struct pending_sample *last = vec_last(&thread->samples);
    const struct stream_reader *reader = &thread->streams[WIRE_SAMPLES];

    if (!thread->is_ours && !(last->sample.flags & SAMPLE_WAITING))
        mailbox_send_sample(&session->causal->lab.mailbox, &session->catalog,
                            thread->process->visible_pid, last->stack, reader->pieces.items,
                            reader->pieces.count, last->sample.weight_ns);
}

bool controller_is_hungry(const struct session *session)
{
    return session->causal && !session->causal->lab.has_selected;
}

void controller_write(struct session *session)
{
    if (session->causal)
        mailbox_write_records(&session->causal->lab.mailbox, &session->catalog);
}

static void sound(struct lab *lab, enum lab_alarm alarm)
{
    lab->alarm = alarm;
    sys_futex_wake(&lab->alarm);
}

void controller_stop(struct session *session)
{
    if (!session->causal)
        return;
    session->causal->lab.end_ns = clock_ns(CLOCK_MONOTONIC);
    sound(&session->causal->lab, LAB_STOPPED);
}

bool controller_finish(struct session *session, uint64_t patience_ns)
{
    struct timespec deadline = timespec_of_ns(clock_ns(CLOCK_REALTIME) + patience_ns);

    if (!session->causal)
        return true;
    sound(&session->causal->lab, LAB_DRAINED);

    bool has_ended = !pthread_timedjoin_np(session->causal->thread, NULL, &deadline);
    controller_write(session);
    return has_ended;
}
