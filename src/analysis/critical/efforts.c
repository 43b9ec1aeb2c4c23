#include "analysis/critical/efforts.h"

#include <math.h>

#include "analysis/team.h"
#include "base/hash.h"

/* The GPU sets the pace if the thread waits for this part of its work, or if it is this busy. */
#define GPU_WAIT_SHARE 0.05
#define GPU_BUSY_SHARE 0.9
/* A thread is background only if the rest kept this much of the phase busy, in other code. */
#define FOREGROUND_SHARE 0.9
#define COMMON_CODE_SHARE 0.25
/* Less will do for a thread that is background for most of its time. */
#define USUAL_FOREGROUND_SHARE 0.4

/* The time of a runner's stack, or of a label on a stream in a phase. */
struct cell {
    uint32_t owner, stream, item, is_beside_gpu; /* the key */
    uint64_t ns;
};

struct cells {
    VEC(struct cell) all;
    struct map links;
};

struct collector {
    struct schedule *schedule;
    const struct activity *activity;
    struct map runner_links; /* by phase and track */
    uint32_t *phase_by_bin;
    struct cells cpu, gpu;
};

static void add_to_cell(struct cells *cells, struct cell cell)
{
    uint64_t key = hash_bytes(&cell, offsetof(struct cell, ns), 0);
    uint32_t link = map_get(&cells->links, key);

    if (link)
        cells->all.items[link - 1].ns += cell.ns;
    else if (cell.ns)
        map_put(&cells->links, key, 1 + (uint32_t)vec_push(&cells->all, cell));
}

static uint32_t phase_at(const struct collector *collector, uint64_t time)
{
    return collector->phase_by_bin[activity_index_of(collector->activity, time)];
}

static uint32_t process_of(const struct collector *collector, const struct spell *spell)
{
    return collector->activity->walk->run->tracks.items[spell->track].process;
}

static void on_work(void *context, const struct spell *spell, uint32_t stack)
{
    struct collector *collector = context;
    uint32_t last = phase_at(collector, spell->to - 1);
    bool is_beside_gpu =
        activity_has_gpu_work_at(collector->activity, process_of(collector, spell), spell->to);

    for (uint32_t id = phase_at(collector, spell->from); id <= last; id++) {
        const struct phase *phase = &collector->schedule->phases.items[id];
        uint32_t link = map_get(&collector->runner_links, map_pair(id, spell->track));

        if (link)
            add_to_cell(&collector->cpu,
                        (struct cell){link - 1, 0, stack, is_beside_gpu,
                                      spell_ns_between(spell, phase->from, phase->to)});
    }
}

static void on_gpu_work(void *context, const struct spell *spell, uint32_t label)
{
    struct collector *collector = context;
    uint32_t last = phase_at(collector, spell->to - 1);

    for (uint32_t id = phase_at(collector, spell->from); id <= last; id++) {
        const struct phase *phase = &collector->schedule->phases.items[id];

        if (phase->gpu_ns > 0 && phase->gpu_process == process_of(collector, spell))
            add_to_cell(&collector->gpu,
                        (struct cell){id, spell->track, label, false,
                                      spell_ns_between(spell, phase->from, phase->to)});
    }
}

static int compare_cells(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;

    if (a->owner != b->owner || a->stream != b->stream)
        return COMPARE(map_pair(a->owner, a->stream), map_pair(b->owner, b->stream));
    return COMPARE(map_pair(a->item, a->is_beside_gpu), map_pair(b->item, b->is_beside_gpu));
}

static void gather(struct cells *cells)
{
    map_free(&cells->links);
    team_gather_sorted(&cells->all, compare_cells);
}

static void collect(struct collector *collector)
{
    static const struct spell_visitor visitor = {.work = on_work, .gpu_work = on_gpu_work};
    const struct activity *activity = collector->activity;
    const struct schedule *schedule = collector->schedule;

    collector->phase_by_bin = must_calloc(activity->bin_count, sizeof(uint32_t));
    for (uint32_t index = 0, phase = 0; index < activity->bin_count; index++) {
        phase += activity_time_of(activity, index) >= schedule->phases.items[phase].to;
        collector->phase_by_bin[index] = phase;
    }
    for (uint32_t id = 0; id < schedule->runners.count; id++)
        map_put(&collector->runner_links,
                map_pair(schedule->runners.items[id].phase, schedule->runners.items[id].track),
                id + 1);
    walk_spells(activity->walk, &visitor, collector);
    gather(&collector->cpu);
    gather(&collector->gpu);
    map_free(&collector->runner_links);
    free(collector->phase_by_bin);
}

static uint64_t code_key(const struct collector *collector, const struct cell *cell)
{
    const struct run *run = collector->activity->walk->run;

    return map_pair(collector->schedule->runners.items[cell->owner].phase,
                    run->paths.items[run->stacks.items[cell->item].path].function);
}

static bool is_covered(const struct schedule *schedule, const struct runner *runner, double share)
{
    const struct phase *phase = &schedule->phases.items[runner->phase];

    return runner->may_be_background && phase->foreground_ns >= share * phase->active_ns;
}

/* Takes the time of each background runner away. */
static void drop_background(const struct collector *collector, const double *sampled_ns)
{
    struct schedule *schedule = collector->schedule;
    double *common_ns = must_calloc(schedule->runners.count + 1, sizeof(double));
    double *votes_ns = must_calloc(collector->activity->walk->run->tracks.count, sizeof(double));
    struct map foreground_code = {0};

    vec_each (cell, &collector->cpu.all)
        if (!schedule->runners.items[cell->owner].may_be_background)
            map_put(&foreground_code, code_key(collector, cell), 1);
    vec_each (cell, &collector->cpu.all)
        if (map_get(&foreground_code, code_key(collector, cell)))
            common_ns[cell->owner] += (double)cell->ns;
    for (size_t id = 0; id < schedule->runners.count; id++) {
        struct runner *runner = &schedule->runners.items[id];

        if (!runner->may_be_background)
            continue;
        runner->may_be_background = common_ns[id] < COMMON_CODE_SHARE * sampled_ns[id];
        votes_ns[runner->track] +=
            is_covered(schedule, runner, FOREGROUND_SHARE) ? runner->busy_ns : -runner->busy_ns;
    }
    vec_each (runner, &schedule->runners)
        if (is_covered(schedule, runner,
                       votes_ns[runner->track] > 0 ? USUAL_FOREGROUND_SHARE : FOREGROUND_SHARE))
            runner->busy_ns = runner->gpu_wait_ns = 0;
    free(votes_ns);
    map_free(&foreground_code);
    free(common_ns);
}

static bool is_paced_by_gpu(const struct runner *runner, const struct phase *phase)
{
    return runner->gpu_wait_ns >= GPU_WAIT_SHARE * phase->gpu_ns ||
           phase->gpu_ns >= GPU_BUSY_SHARE * (double)(phase->to - phase->from);
}

static void list_efforts(const struct collector *collector)
{
    struct schedule *schedule = collector->schedule;
    double *sampled_ns = must_calloc(schedule->runners.count + 1, sizeof(double));

    vec_each (cell, &collector->cpu.all)
        sampled_ns[cell->owner] += (double)cell->ns;
    drop_background(collector, sampled_ns);
    vec_each (cell, &collector->cpu.all) {
        const struct runner *runner = &schedule->runners.items[cell->owner];
        double ns =
            (double)cell->ns * (runner->busy_ns - runner->gpu_wait_ns) / sampled_ns[cell->owner];

        if (ns > 0 && !(cell->is_beside_gpu &&
                        is_paced_by_gpu(runner, &schedule->phases.items[runner->phase])))
            vec_push(&schedule->efforts, (struct effort){cell->owner, cell->item, ns});
    }
    free(sampled_ns);
}

/* All of the busiest stream counts, and of the others what ran while that one was idle. */
static void share_gpu_time(gpu_effort_vec *efforts, const struct phase *phase,
                           const struct cell *cells, size_t count)
{
    double all_ns = 0, stream_ns = 0, busiest_ns = 0;
    uint32_t busiest = 0;

    for (size_t i = 0; i < count; i++) {
        stream_ns =
            (i && cells[i].stream == cells[i - 1].stream ? stream_ns : 0) + (double)cells[i].ns;
        all_ns += (double)cells[i].ns;
        if (stream_ns > busiest_ns) {
            busiest_ns = stream_ns;
            busiest = cells[i].stream;
        }
    }

    double others_ns = fmin(fmax(phase->gpu_ns, busiest_ns), all_ns) - busiest_ns;
    for (size_t i = 0; i < count; i++) {
        double weight = cells[i].stream == busiest ? 1 : others_ns / (all_ns - busiest_ns);

        vec_push(efforts,
                 (struct gpu_effort){cells[i].owner, cells[i].item,
                                     weight * (double)cells[i].ns / (busiest_ns + others_ns)});
    }
}

gpu_effort_vec efforts_find(struct schedule *schedule, const struct activity *activity)
{
    struct collector collector = {.schedule = schedule, .activity = activity};
    gpu_effort_vec efforts = {0};

    collect(&collector);
    list_efforts(&collector);

    const struct cell *cells = collector.gpu.all.items;
    for (size_t first = 0, end = 0; first < collector.gpu.all.count; first = end) {
        while (end < collector.gpu.all.count && cells[end].owner == cells[first].owner)
            end++;
        share_gpu_time(&efforts, &schedule->phases.items[cells[first].owner], &cells[first],
                       end - first);
    }
    vec_free(&collector.cpu.all);
    vec_free(&collector.gpu.all);
    return efforts;
}
