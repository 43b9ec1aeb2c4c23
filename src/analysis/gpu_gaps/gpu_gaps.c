/* Runs the steps, and joins what they charged to each line on each GPU into rows. */
#include "analysis/code_kinds.h"
#include "analysis/gpu_gaps/builder.h"
#include "analysis/profile.h"
#include "analysis/team.h"
#include "base/hash.h"
#include "base/text.h"

void idle_amounts_add(struct idle_amounts *sum, const struct idle_amounts *more)
{
    sum->idle_ns += more->idle_ns;
    sum->count += more->count;
    sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
    sum->call_ns += more->call_ns;
    sum->work_ns += more->work_ns;
    sum->bytes += more->bytes;
    sum->excess_ns += more->excess_ns;
}

/* The user's Python line, or else the innermost frame that is most like the user's own. */
static uint32_t *find_frames(const struct run *run, const struct python_owner *owners)
{
    uint32_t *frames = must_calloc(run->stacks.count, sizeof(*frames));
    uint8_t *merits = must_calloc(run->stacks.count, sizeof(*merits));
    enum code_kind *kinds = code_kinds_of(run);

    for (uint32_t id = 1; id < run->stacks.count; id++) {
        struct code_place place = gaps_place_of(run, id);
        uint32_t caller = run->stacks.items[id].caller;
        uint8_t merit = kinds[place.function - run->functions.items] != CODE_OWN ? 0
                        : place.file                                             ? 2
                                                                                 : 1;

        merits[id] = MAX(merit, merits[caller]);
        frames[id] = owners[id].stack      ? owners[id].stack
                     : merit == merits[id] ? id
                                           : frames[caller];
    }
    free(kinds);
    free(merits);
    return frames;
}

/* The largest first, which gives its row the label and the worker. */
static int compare_charges(const void *left, const void *right)
{
    const struct charge *a = left, *b = right;
    const uint64_t keys[][2] = {{a->gpu, b->gpu},        {b->sum.idle_ns, a->sum.idle_ns},
                                {a->cause, b->cause},    {a->frame, b->frame},
                                {a->label, b->label},    {a->worker_frame, b->worker_frame},
                                {a->is_near, b->is_near}};

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (keys[i][0] != keys[i][1])
            return COMPARE(keys[i][0], keys[i][1]);
    return 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct idle_row *a = left, *b = right;

    if (a->sum.idle_ns != b->sum.idle_ns)
        return COMPARE(b->sum.idle_ns, a->sum.idle_ns);
    if (a->cause != b->cause)
        return COMPARE(a->cause, b->cause);
    if (a->place.function != b->place.function)
        return COMPARE(a->place.function, b->place.function);
    return a->place.line != b->place.line ? COMPARE(a->place.line, b->place.line)
                                          : COMPARE(a->label, b->label);
}

static void make_rows(struct gpu_gaps *gaps, struct gap_builder *builder)
{
    const struct run *run = builder->run;
    struct map links = {0};
    struct gpu_share {
        uint32_t gpu;
        uint64_t ns;
    } *shares = must_calloc(builder->charges.count, sizeof(*shares));

    vec_sort(&builder->charges, compare_charges);
    vec_each (charge, &builder->charges) {
        struct idle_row added = {charge->cause, gaps_place_of(run, charge->frame), charge->is_near,
                                 charge->label ? &run->labels.items[charge->label] : NULL,
                                 .worker = gaps_place_of(run, charge->worker_frame)};
        uint32_t index =
            FIND_OR_ADD(&gaps->rows, &links, added, charge->cause, charge->is_near,
                        gaps_line_key(run, charge->frame), charge->frame ? 0 : charge->label);
        struct idle_row *row = &gaps->rows.items[index];

        if (shares[index].gpu != charge->gpu)
            shares[index] = (struct gpu_share){charge->gpu, 0};
        shares[index].ns += charge->sum.idle_ns + charge->sum.excess_ns;
        row->gain_ns = MAX(row->gain_ns, shares[index].ns);
        idle_amounts_add(&row->sum, &charge->sum);
        gaps->idle_ns += charge->sum.idle_ns;
    }
    vec_sort(&gaps->rows, compare_rows);
    free(shares);
    map_free(&links);
}

/* Gives the first error of any. */
static int free_spills(struct gap_builder *builder)
{
    struct spill *spills[] = {&builder->work, &builder->launches, &builder->waits,
                              &builder->lost, &builder->samples,  &builder->gaps};
    int error = 0;

    for (size_t i = 0; i < ARRAY_SIZE(spills); i++) {
        error = error ? error : spills[i]->error;
        spill_free(spills[i]);
    }
    return error;
}

static void free_builder(struct gap_builder *builder)
{
    vec_each (gpus, &builder->gpus)
        vec_free(gpus);
    vec_free(&builder->gpus);
    free(builder->frames);
    free(builder->owners);
    vec_free(&builder->suspects);
    vec_free(&builder->stalls);
    vec_free(&builder->sightings);
    vec_free(&builder->charges);
}

void gpu_gaps_build(struct gpu_gaps *gaps, const struct profile *profile,
                    const struct selection *selection)
{
    /* Without all who feed it, a GPU only seems idle. */
    if (profile->run->is_folded || !profile->gpu.kernels.count ||
        !selection_has_all_threads(selection))
        return;

    struct gap_builder builder = {profile->run,
                                  selection->from,
                                  MIN(selection->to, profile->wall_ns),
                                  .work.item_size = sizeof(struct gpu_work),
                                  .launches.item_size = sizeof(struct gpu_call),
                                  .waits.item_size = sizeof(struct gpu_call),
                                  .lost.item_size = sizeof(struct gpu_call),
                                  .samples.item_size = sizeof(struct host_sample),
                                  .gaps.item_size = sizeof(struct host_gap),
                                  .owners = python_owners(profile->run)};

    builder.frames = find_frames(builder.run, builder.owners);
    /* All that a GPU did, and all who fed it, are in the parts of one member. */
    gaps_gather_events(&builder, selection);
    if (!profile->health.is_complete)
        gaps_find_lost_work(&builder);
    gaps_sweep(&builder);
    gaps_place_samples(&builder);
    gaps_blame(&builder);

    uint64_t error = (uint64_t)free_spills(&builder);
    team_max(&error, 1);
    team_gather(&builder.charges);
    gaps->error = (int)error;
    if (!error)
        make_rows(gaps, &builder);
    free_builder(&builder);
}

void gpu_gaps_free(struct gpu_gaps *gaps)
{
    vec_free(&gaps->rows);
    *gaps = (struct gpu_gaps){0};
}
