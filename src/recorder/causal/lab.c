#include "recorder/causal/lab.h"

#include "base/clock.h"
#include "runtime/sys.h"

#define TOTALS_PERIOD_NS (5 * NS_PER_S)
#define WATCHING_NAP_NS (2 * NS_PER_MS)

static uint32_t publish_ranges(struct lab *lab, struct wire_frame_range *to, size_t room,
                               frame_ranges *ranges)
{
    size_t count = MIN(ranges->count, room);

    if (count < ranges->count && !lab->has_too_many_ranges) {
        lab->has_too_many_ranges = true;
        mailbox_send_note(&lab->mailbox,
                          "the code in scope lies in too many pieces, so some was left out",
                          "narrow CAUSAL_BINARY_SCOPE or CAUSAL_SOURCE_SCOPE");
    }
    if (count)
        memcpy(to, ranges->items, count * sizeof(*to));
    vec_free(ranges);
    return (uint32_t)count;
}

static void publish(struct lab *lab)
{
    struct wire_causal *causal = &lab->control->causal;
    frame_ranges scope = {0}, selected = {0};

    if (lab->candidates.has_grown)
        scope = candidates_ranges(&lab->candidates, 0);
    if (lab->is_selecting)
        selected = candidates_ranges(&lab->candidates, lab->selection.candidate + 1);
    wire_causal_begin_change(causal);
    if (lab->candidates.has_grown)
        causal->scope_count = publish_ranges(lab, causal->scope, WIRE_MAX_SCOPE_RANGES, &scope);
    causal->selected_count =
        publish_ranges(lab, causal->selected, WIRE_MAX_SELECTED_RANGES, &selected);
    causal->speedup_percent = lab->is_selecting ? lab->selection.speedup : 0;
    wire_causal_end_change(causal);
    lab->candidates.has_grown = false;
}

void lab_select(struct lab *lab, const struct choice *choice)
{
    lab->is_selecting = choice;
    if (choice) {
        lab->selection = *choice;
        lab->has_selected = true;
    }
    publish(lab);
    wire_causal_forgive(&lab->control->causal);
}

void lab_take_samples(struct lab *lab)
{
    mailbox_take_samples(&lab->mailbox, &lab->candidates);
    if (lab->candidates.has_grown)
        publish(lab);
}

void lab_look(struct lab *lab)
{
    const struct wire_causal *causal = &lab->control->causal;
    struct snapshot *now = &lab->now;

    now->delay_ns = causal->delay_ns;
    now->selected_samples = causal->selected_samples;
    now->selected_ns = causal->selected_ns;
    now->ns = clock_ns(CLOCK_MONOTONIC);
    points_read(&lab->points, lab->control, now->ns - now->delay_ns);
    now->point_count = MIN(lab->points.all.count, WIRE_MAX_POINTS);
    for (size_t i = 0; i < now->point_count; i++)
        now->points[i] = lab->points.all.items[i].counts;
    now->read_ns = clock_ns(CLOCK_MONOTONIC);
}

bool lab_nap(struct lab *lab, uint64_t ns)
{
    lab_take_samples(lab);
    if (lab->now.ns >= lab->totals_due_ns)
        lab_record_totals(lab);
    ns = MIN(ns, lab->points.needs_watching ? WATCHING_NAP_NS : LAB_LONGEST_NAP_NS);
    if (lab->now.ns < lab->closes_ns)
        ns = MIN(ns, lab->closes_ns - lab->now.ns);
    sys_futex_wait(&lab->alarm, LAB_RUNNING, ns);
    lab_look(lab);
    return lab_is_open(lab);
}

static void record_candidate(struct lab *lab, size_t index)
{
    struct candidate *candidate = &lab->candidates.all.items[index];

    if (candidate->recorded_samples == candidate->samples)
        return;
    candidate->recorded_samples = candidate->samples;
    if (!candidate->recorded_id)
        candidate->recorded_id = ++lab->recorded_candidates;
    mailbox_send_record(&lab->mailbox,
                        &(struct mailed_record){RECORD_CANDIDATE,
                                                {[CANDIDATE_ID] = candidate->recorded_id,
                                                 [CANDIDATE_KIND] = lab->candidates.kind,
                                                 [CANDIDATE_LINE_NUMBER] = candidate->line,
                                                 [CANDIDATE_ADDRESS] = candidate->address,
                                                 [CANDIDATE_SAMPLES] = candidate->samples,
                                                 [CANDIDATE_SAMPLED_NS] = candidate->sampled_ns},
                                                {[CANDIDATE_FUNCTION_NAME] = candidate->function,
                                                 [CANDIDATE_FILE] = candidate->file,
                                                 [CANDIDATE_MODULE_PATH] = candidate->module}});
}

static void record_run(struct lab *lab)
{
    const struct candidates *candidates = &lab->candidates;
    uint64_t end_ns = lab->end_ns ? lab->end_ns : lab->now.ns;

    mailbox_send_record(
        &lab->mailbox,
        &(struct mailed_record){
            RECORD_CAUSAL_RUN,
            {[CAUSAL_RUN_KIND] = candidates->kind,
             [CAUSAL_RUN_SEED] = lab->seed,
             [CAUSAL_RUN_NS] = end_ns - lab->start_ns,
             [CAUSAL_RUN_SAMPLES] = candidates->samples,
             [CAUSAL_RUN_SAMPLES_IN_SCOPE] = candidates->samples_in_scope,
             [CAUSAL_RUN_IS_END_TO_END] = lab->is_end_to_end,
             [CAUSAL_RUN_RESETS_FILE] = setting_is_on(lab->settings, SETTING_CAUSAL_FILE_RESET)},
            {[CAUSAL_RUN_PROGRAM] = candidates_program(candidates),
             [CAUSAL_RUN_FILE] = setting_text(lab->settings, SETTING_CAUSAL_FILE)}});
}

void lab_record_totals(struct lab *lab)
{
    lab->totals_due_ns = lab->now.ns + TOTALS_PERIOD_NS;
    for (size_t i = 0; i < lab->candidates.all.count; i++)
        record_candidate(lab, i);
    record_run(lab);
}

/* The program can write anything in the counts. */
static uint64_t growth(uint64_t before, uint64_t after)
{
    return after - MIN(before, after);
}

static void record_point(struct lab *lab, size_t index, const struct snapshot *start,
                         const struct snapshot *end)
{
    const struct progress_point *point = &lab->points.all.items[index];
    const struct point_counts *before = &start->points[index], *after = &end->points[index];
    uint64_t arrivals = growth(before->arrivals, after->arrivals),
             departures = growth(before->departures, after->departures),
             in_flight_ns =
                 (uint64_t)MAX(amount_difference(after->in_flight_ns, before->in_flight_ns), 0);
    struct mailed_record record = {RECORD_EXPERIMENT_POINT,
                                   {[POINT_EXPERIMENT] = lab->experiment_count},
                                   {[POINT_NAME] = point->name}};
    double elapsed_ns = (double)(end->ns - start->ns),
           virtual_ns = elapsed_ns - (double)growth(start->delay_ns, end->delay_ns);

    if (point->is_latency) {
        record.fields[POINT_KIND] = POINT_LATENCY;
        record.fields[POINT_ARRIVALS] = arrivals;
        record.fields[POINT_DEPARTURES] = departures;
        record.fields[POINT_IN_FLIGHT] = growth(after->departures, after->arrivals);
        record.fields[POINT_IN_FLIGHT_NS] = in_flight_ns;
    } else {
        record.fields[POINT_VISITS] = arrivals;
    }
    mailbox_send_record(&lab->mailbox, &record);

    trial_vec *trials = vec_at(&lab->trials, index);
    vec_push(trials,
             (struct trial){.candidate = lab->selection.candidate,
                            .start_ns = start->ns,
                            .speedup = lab->selection.speedup / 100.0,
                            .units = (double)arrivals,
                            .cost_ns = point->is_latency ? (double)in_flight_ns : virtual_ns,
                            .elapsed_ns = elapsed_ns,
                            .virtual_ns = virtual_ns});
}

void lab_record_experiment(struct lab *lab, const struct snapshot *start,
                           const struct snapshot *end)
{
    uint32_t id = ++lab->experiment_count;

    record_candidate(lab, lab->selection.candidate);
    mailbox_send_record(
        &lab->mailbox,
        &(struct mailed_record){
            RECORD_EXPERIMENT,
            .fields = {[EXPERIMENT_ID] = id,
                       [EXPERIMENT_CANDIDATE] =
                           lab->candidates.all.items[lab->selection.candidate].recorded_id,
                       [EXPERIMENT_SPEEDUP] = lab->selection.speedup,
                       [EXPERIMENT_START_NS] = start->ns - lab->start_ns,
                       [EXPERIMENT_END_NS] = end->ns - lab->start_ns,
                       [EXPERIMENT_DELAY_NS] = growth(start->delay_ns, end->delay_ns),
                       [EXPERIMENT_SELECTED_SAMPLES] =
                           growth(start->selected_samples, end->selected_samples),
                       [EXPERIMENT_IS_END_TO_END] = lab->is_end_to_end}});
    if (lab->is_end_to_end)
        mailbox_send_record(&lab->mailbox,
                            &(struct mailed_record){RECORD_EXPERIMENT_POINT,
                                                    {[POINT_EXPERIMENT] = id, [POINT_VISITS] = 1},
                                                    {[POINT_NAME] = END_TO_END_POINT}});
    for (size_t i = 0; i < end->point_count; i++)
        record_point(lab, i, start, end);
    /* So a recording that is cut has totals that cover its experiments. */
    record_run(lab);
}
