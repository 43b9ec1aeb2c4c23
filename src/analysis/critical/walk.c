#include "analysis/critical/walk.h"

#include <math.h>

#include "analysis/parallel/steps.h"
#include "base/text.h"

#define MOST_STRETCH 1024
#define READY_SHARE 0.9
#define LEAST_STRETCH 1.03
#define MOST_GAP 8 /* times the mean; a longer one was more than a wait for a CPU */
#define MOST_KEPT_SPELLS ((size_t)1 << 15)
#define MOST_NS (1ULL << 52)
/* Flags above a label's `enum waiting`. */
#define KIND_MASK 3
#define IS_OPENMP 4
#define ENDS_TEAM 8

struct walk_lane {
    uint32_t waits_open, openmp_open;
    uint64_t sample_time;
    uint64_t idle_since; /* of an OpenMP worker between regions; else 0 */
};

struct walker {
    const struct walk *walk;
    const struct spell_visitor *visitor;
    void *context;
    VEC(struct walk_lane) lanes;
    VEC(bool) is_in_wait; /* by the id of folded calls */
};

static unsigned kind_of_openmp(const char *name)
{
    size_t length = strcspn(name, " ");

    if (text_starts_with(name, "ompt_implicit_barrier"))
        return WAITING_FOR_PEERS | ENDS_TEAM;
    if (text_starts_with(name, "ompt_barrier"))
        return WAITING_FOR_PEERS;
    return !text_starts_with(name, "ompt_task") && memmem(name, length, "_wait", strlen("_wait"))
               ? WAITING_FOR_LOCK
               : WAITING_NONE;
}

static unsigned kind_of(const struct label *label)
{
    const char *name = label->name;

    switch (label->category) {
    case CATEGORY_MPI:
    case CATEGORY_SHMEM:
    case CATEGORY_UCX:
        return WAITING_FOR_PEERS;
    case CATEGORY_OPENMP:
        return kind_of_openmp(name) | IS_OPENMP;
    case CATEGORY_PTHREAD:
        return strstr(name, "barrier")                            ? WAITING_FOR_PEERS
               : strstr(name, "create") || strstr(name, "unlock") ? WAITING_NONE
                                                                  : WAITING_FOR_LOCK;
    case CATEGORY_GPU_API:
    case CATEGORY_GPU_DRIVER_API:
        return strstr(name, "Synchronize") || strstr(name, "Memcpy") || strstr(name, "Free") ||
                       strstr(name, "signal_wait")
                   ? WAITING_FOR_GPU
                   : WAITING_NONE;
    default:
        return WAITING_NONE;
    }
}

static bool is_one_of(const char *module, const char *const starts[])
{
    for (; *starts; starts++)
        if (text_starts_with(basename(module), *starts))
            return true;
    return false;
}

/* Runtimes also spin outside any recorded call: between parallel regions, and in polls. */
static bool *find_spinning_stacks(const struct run *run)
{
    static const char *const runtimes[] = {"libgomp",     "libomp",    "libiomp",   "libmpi",
                                           "libopen-pal", "mca_",      "libucp",    "libuct",
                                           "libucs",      "libfabric", "liboshmem", NULL};
    static const char *const below[] = {"libc.so",    "libc-",    "libpthread",  "[",
                                        "linux-vdso", "libevent", OUR_LIBRARIES, NULL};
    bool *by_path = must_calloc(run->paths.count, sizeof(bool));
    bool *by_stack = must_calloc(run->stacks.count, sizeof(bool));

    for (size_t id = 1; id < run->paths.count; id++) {
        const struct path *path = &run->paths.items[id];
        const struct function *function = &run->functions.items[path->function];

        if (!function->is_python)
            by_path[id] = is_one_of(function->module, runtimes) ||
                          text_has_word("sched_yield __sched_yield pthread_spin_lock "
                                        "blas_thread_server",
                                        function->name) ||
                          (by_path[path->caller] && is_one_of(function->module, below));
    }
    for (size_t id = 0; id < run->stacks.count; id++)
        by_stack[id] = by_path[run->stacks.items[id].path];
    free(by_path);
    return by_stack;
}

/* With more threads than CPUs, a thread that never waits still has gaps between its samples. */
static void find_stretches(struct walk *walk)
{
    const struct run *run = walk->run;
    struct {
        double run_ns, queued_ns, all_ns;
    } *sums = must_calloc(run->tracks.count + 1, sizeof(*sums));

    vec_each (span, &run->affinities) {
        sums[span->track].run_ns += (double)span->run_ns;
        sums[span->track].queued_ns += (double)span->queued_ns;
        sums[span->track].all_ns += (double)(span->end - span->start);
    }
    for (size_t i = 0; i < run->tracks.count; i++) {
        double ready_ns = sums[i].run_ns + sums[i].queued_ns;

        walk->stretches[i] = sums[i].run_ns > 0 ? fmin(ready_ns / sums[i].run_ns, MOST_STRETCH) : 1;
        walk->never_blocks[i] = ready_ns > READY_SHARE * sums[i].all_ns;
    }
    free(sums);
}

void walk_start(struct walk *walk, struct run *run, const struct selection *selection,
                uint64_t wall_ns)
{
    *walk = (struct walk){run,
                          selection,
                          selection->from,
                          MIN(selection->to, wall_ns),
                          must_calloc(run->labels.count, sizeof(uint8_t)),
                          find_spinning_stacks(run),
                          must_calloc(run->tracks.count + 1, sizeof(double)),
                          must_calloc(run->tracks.count + 1, sizeof(bool)),
                          must_calloc(1, sizeof(struct kept_work))};
    find_stretches(walk);
    for (size_t i = 1; i < run->labels.count; i++)
        walk->label_kinds[i] = (uint8_t)kind_of(&run->labels.items[i]);
}

void walk_free(struct walk *walk)
{
    free(walk->label_kinds);
    free(walk->stack_spins);
    free(walk->stretches);
    free(walk->never_blocks);
    vec_free(&walk->kept->spells);
    free(walk->kept);
}

static bool clip(const struct walk *walk, struct spell *spell)
{
    spell->ns = MIN(spell->ns, MOST_NS);
    spell->ns = spell_ns_between(spell, walk->from, walk->to);
    spell->from = MAX(spell->from, walk->from);
    spell->to = MIN(spell->to, walk->to);
    return spell->ns;
}

static void tell_wait(const struct walker *walker, struct spell spell, unsigned kind)
{
    if (walker->visitor->wait && clip(walker->walk, &spell))
        walker->visitor->wait(walker->context, &spell, (enum waiting)(kind & KIND_MASK));
}

static void tell_work(const struct walker *walker, const struct kept_spell *work)
{
    (work->is_gpu_work ? walker->visitor->gpu_work
                       : walker->visitor->work)(walker->context, &work->spell, work->item);
}

static void keep_and_tell(const struct walker *walker, struct kept_spell work)
{
    struct kept_work *kept = walker->walk->kept;

    kept->is_whole &= kept->spells.count < MOST_KEPT_SPELLS;
    if (kept->is_whole)
        vec_push(&kept->spells, work);
    tell_work(walker, &work);
}

static void tell_gpu_work(const struct walker *walker, struct spell spell, uint32_t label)
{
    if (category_is_gpu_work(walker->walk->run->labels.items[label].category) &&
        clip(walker->walk, &spell))
        keep_and_tell(walker, (struct kept_spell){spell, label, true});
}

/* A sample stands for the time before it. */
static void tell_samples(const struct walker *walker, struct spell spell, uint64_t count,
                         double stretch, uint32_t stack)
{
    const struct walk *walk = walker->walk;

    spell.ns = (uint64_t)((double)MIN(spell.ns, MOST_NS) * stretch);
    spell.from -= MIN(spell.ns / MAX(count, 1), spell.from);
    if (!walk->stack_spins[stack] && clip(walk, &spell))
        keep_and_tell(walker, (struct kept_spell){spell, stack, false});
}

/* Tasks run inside OpenMP's waits, so there only the stack tells whether a sample is work. */
static bool hides_samples(unsigned kind)
{
    return kind & KIND_MASK && !(kind & IS_OPENMP);
}

static void end_idling(const struct walker *walker, uint32_t track, uint64_t time)
{
    struct walk_lane *lane = &walker->lanes.items[track];

    if (lane->idle_since && lane->idle_since < time)
        tell_wait(walker, (struct spell){track, lane->idle_since, time, time - lane->idle_since},
                  WAITING_FOR_PEERS);
    lane->idle_since = 0;
}

static void on_begin(void *context, const struct region *region)
{
    struct walker *walker = context;
    unsigned kind = walker->walk->label_kinds[region->label];

    if (!kind)
        return;

    struct walk_lane *lane = vec_at(&walker->lanes, region->track);
    lane->waits_open += hides_samples(kind);
    if (kind & IS_OPENMP) {
        end_idling(walker, region->track, region->start);
        lane->openmp_open++;
    }
}

static void on_end(void *context, const struct region *region)
{
    struct walker *walker = context;
    unsigned kind = walker->walk->label_kinds[region->label];
    uint64_t ns = region->end - region->start;

    if (!kind)
        return;

    struct walk_lane *lane = vec_at(&walker->lanes, region->track);
    lane->waits_open -= hides_samples(kind);
    if (kind & IS_OPENMP) {
        ns -= MIN(region->nested_ns, ns);
        /* No runtime tells a worker when the last barrier of a region ends. */
        if (!--lane->openmp_open && kind & ENDS_TEAM)
            lane->idle_since = region->end;
    }
    if (kind & KIND_MASK && !lane->waits_open)
        tell_wait(walker, (struct spell){region->track, region->start, region->end, ns}, kind);
}

static void on_repeat(void *context, const struct repeat *repeat)
{
    struct walker *walker = context;
    unsigned kind = walker->walk->label_kinds[repeat->label];

    if (kind & KIND_MASK && !vec_at(&walker->lanes, repeat->track)->waits_open)
        tell_wait(
            walker,
            (struct spell){repeat->track, repeat->start, repeat->end, repeat_waiting_ns(repeat)},
            kind);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct walker *walker = context;
    struct walk_lane *lane = vec_at(&walker->lanes, sample->track);
    double stretch = walker->walk->stretches[sample->track];

    if (sample->flags & SAMPLE_WAITING || !sample->weight_ns)
        return;
    /* The load on a machine changes, and such a thread's gaps tell when. */
    if (walker->walk->never_blocks[sample->track] && lane->sample_time &&
        lane->sample_time < sample->time && stretch > LEAST_STRETCH)
        stretch = fmin((double)(sample->time - lane->sample_time) / (double)sample->weight_ns,
                       fmin(MOST_GAP * stretch, MOST_STRETCH));
    lane->sample_time = sample->time;
    if (!lane->waits_open)
        tell_samples(walker,
                     (struct spell){sample->track, sample->time, sample->time, sample->weight_ns},
                     1, stretch, sample->stack);
}

static void on_slice(void *context, const struct slice *slice)
{
    tell_gpu_work(context,
                  (struct spell){slice->track, slice->start, slice->end, slice->end - slice->start},
                  slice->label);
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    struct walker *walker = context;
    unsigned kind = walker->walk->label_kinds[calls->label];
    bool is_in_wait = *vec_at(&walker->is_in_wait, calls->parent);
    struct spell spell = {calls->track, calls->first_time, calls->last_time,
                          (uint64_t)(kind & IS_OPENMP ? calls->self : calls->total).sum};

    *vec_at(&walker->is_in_wait, calls->id) = is_in_wait || hides_samples(kind);
    if (calls->is_slice)
        tell_gpu_work(walker, spell, calls->label);
    else if (kind & KIND_MASK && !is_in_wait)
        tell_wait(walker, spell, kind);
}

static void on_folded_samples(void *context, const struct folded_samples *samples)
{
    struct walker *walker = context;

    if (!samples->label && !(samples->flags & SAMPLE_WAITING) &&
        !*vec_at(&walker->is_in_wait, samples->parent))
        tell_samples(walker,
                     (struct spell){samples->track, samples->first_time, samples->last_time,
                                    (uint64_t)samples->weights.sum},
                     samples->weights.count, walker->walk->stretches[samples->track],
                     samples->stack);
}

void walk_spells(const struct walk *walk, const struct spell_visitor *visitor, void *context)
{
    static const struct visitor events = {.begin = on_begin,
                                          .end = on_end,
                                          .repeat = on_repeat,
                                          .sample = on_sample,
                                          .slice = on_slice,
                                          .folded_calls = on_folded_calls,
                                          .folded_samples = on_folded_samples};
    struct walker walker = {.walk = walk, .visitor = visitor, .context = context};

    if (walk->kept->is_whole && !visitor->wait) {
        vec_each (work, &walk->kept->spells)
            tell_work(&walker, work);
        return;
    }
    walk->kept->spells.count = 0;
    walk->kept->is_whole = true;
    replay(walk->run, walk->selection, &events, &walker, "following the critical path");
    for (uint32_t track = 0; track < walker.lanes.count; track++)
        end_idling(&walker, track, walk->to);
    vec_free(&walker.lanes);
    vec_free(&walker.is_in_wait);
}
