#include "analysis/call_profile.h"

#include "analysis/call_traffic.h"
#include "base/hash.h"

/* The first node of each tree of regions. */
#define ROOT 1
/* The row for what a thread other than the first counted while no region was open. */
#define OUTSIDE_OF_REGIONS "[outside of regions]"

struct life {
    uint64_t start, end;
    uint64_t nested_ns; /* in the main thread's outermost regions */
    bool is_known, has_samples;
};

struct lane {
    uint32_t process, thread;
    bool is_numbered, is_main;
    id_vec open; /* nodes; 0 for a region below the greatest depth */
};

/* Samples are added up by path first, so that each costs the same however deep its stack is. */
struct sampled_path {
    uint32_t track, path;
    uint32_t overflowed; /* a counter's label, or 0 for the samples of a clock */
    bool is_wait;
    uint64_t first_time;
    struct tally weights;
    folded_amount_vec amounts;
};

struct builder {
    struct run *run;
    struct call_shape shape;
    call_profile processes;
    VEC(struct life) lives;
    VEC(struct lane) lanes;
    VEC(struct sampled_path) paths;
    struct map path_ids, traffic_rows;
    id_vec folded_nodes; /* by the id of folded calls */
};

static inline void extend_life(struct life *life, uint64_t time)
{
    life->start = life->is_known ? MIN(life->start, time) : time;
    life->end = MAX(life->end, time);
    life->is_known = true;
}

/* At one address for all processes of an executable, but not at that of a region with its name. */
static const char *root_name(struct run *run, const struct run_process *process)
{
    char *marked = must_format("/%s", run_executable_of(process));
    const char *name = run_keep_text(run, marked) + 1;

    free(marked);
    return name;
}

static struct process_calls *process_at(struct builder *builder, uint32_t index)
{
    struct process_calls *process = vec_at(&builder->processes, index);

    if (unlikely(!process->threads)) {
        const char *name = root_name(builder->run, &builder->run->processes.items[index]);

        process->threads = 1;
        call_tree_child(&process->trees[TREE_REGIONS], 0, 0, name, 0);
    }
    return process;
}

static void number_lane(struct builder *builder, uint32_t index)
{
    const struct track *track = &builder->run->tracks.items[index];
    struct process_calls *process = process_at(builder, track->process);
    struct lane *lane = vec_at(&builder->lanes, index);

    lane->is_numbered = true;
    lane->process = track->process;
    lane->is_main = track->kind == TRACK_THREAD &&
                    track->number == (uint64_t)builder->run->processes.items[track->process].pid;

    uint32_t thread = lane->is_main ? 0 : process->threads++;
    lane->thread = builder->shape.merge_threads ? 0 : thread;
}

static void number_lanes(struct builder *builder, enum track_kind kind)
{
    for (uint32_t track = 0; track < builder->run->tracks.count; track++)
        if (builder->run->tracks.items[track].kind == kind)
            number_lane(builder, track);
}

/* A track whose definition was lost turns up only during the replay. */
static inline struct lane *lane_of(struct builder *builder, uint32_t track)
{
    if (unlikely(!vec_at(&builder->lanes, track)->is_numbered))
        number_lane(builder, track);
    return &builder->lanes.items[track];
}

/* Events also tell how long a process lived, which matters if its end was never recorded. */
static inline struct life *seen_alive(struct builder *builder, uint32_t track, uint64_t time)
{
    struct life *life = vec_at(&builder->lives, builder->run->tracks.items[track].process);

    extend_life(life, time);
    return life;
}

static inline uint32_t node_named(struct builder *builder, const struct lane *lane, uint32_t parent,
                                  const char *name, uint64_t time)
{
    struct call_tree *tree = &builder->processes.items[lane->process].trees[TREE_REGIONS];

    if (builder->shape.flat)
        parent = 0;
    else if (!parent || tree->nodes.items[parent].depth >= builder->shape.max_depth)
        return 0;
    return builder->shape.timeline ? call_tree_add(tree, parent, lane->thread, name, time)
                                   : call_tree_child(tree, parent, lane->thread, name, time);
}

static inline uint32_t node_for_call(struct builder *builder, const struct lane *lane,
                                     uint32_t parent, uint32_t label, uint64_t time)
{
    builder->processes.items[lane->process].has_regions = true;
    return node_named(builder, lane, parent, builder->run->labels.items[label].name, time);
}

static inline struct tally tally_of(int64_t value)
{
    return (struct tally){1, value, value, value, 0};
}

/* Adds calls to a node: their times if the label is 0, or else their amounts of that label. */
static inline void add_calls(const struct call_shape *shape, struct call_node *node,
                             const struct folded_amount *calls, bool is_recursive)
{
    bool shows_nested = shape->flat || node->depth < shape->max_depth;
    bool is_counted_already = is_recursive && shape->flat && !shape->timeline;

    call_totals_merge(calls->label ? call_node_amount(node, calls->label) : &node->time,
                      &(struct call_totals){calls->total, shows_nested ? calls->self : calls->total,
                                            is_counted_already ? 0 : calls->total.sum,
                                            calls->highest_level});
}

/* Label 0 stands for one that was lost, and tells nothing of what was measured. */
static inline void add_amount(const struct call_shape *shape, struct call_node *node,
                              const struct amount *amount, bool is_recursive)
{
    if (amount->label)
        add_calls(shape, node,
                  &(struct folded_amount){amount->label, tally_of(amount->total),
                                          tally_of(amount->self), amount->level},
                  is_recursive);
}

static inline void add_call(struct builder *builder, struct call_tree *tree, uint32_t id,
                            const struct region *region)
{
    struct call_node *node = &tree->nodes.items[id];
    uint64_t ns = region->end - region->start;

    if (!id)
        return;
    add_calls(&builder->shape, node,
              &(struct folded_amount){.total = tally_of((int64_t)ns),
                                      .self = tally_of((int64_t)(ns - MIN(region->nested_ns, ns)))},
              region->is_recursive);
    if (region->extras)
        vec_each (amount, &region->extras->amounts)
            add_amount(&builder->shape, node, amount, region->is_recursive);
}

static inline struct call_tree *regions_of(struct builder *builder, const struct lane *lane)
{
    return &builder->processes.items[lane->process].trees[TREE_REGIONS];
}

static struct traffic_rows traffic_rows_of(struct builder *builder, uint32_t track, uint32_t label,
                                           uint64_t time)
{
    const struct lane *lane = lane_of(builder, track);

    return (struct traffic_rows){builder->run,
                                 &builder->processes.items[lane->process].trees[TREE_TRAFFIC],
                                 &builder->traffic_rows,
                                 lane->process,
                                 lane->thread,
                                 label,
                                 time,
                                 !builder->shape.flat && builder->shape.max_depth};
}

static void on_exchanges(void *context, const struct region *region)
{
    struct traffic_rows rows =
        traffic_rows_of(context, region->track, region->label, region->start);

    vec_each (exchange, &region->extras->exchanges)
        call_traffic_add(&rows,
                         &(struct folded_exchange){exchange->kind, exchange->peer, 1,
                                                   exchange->bytes, exchange->received_bytes});
}

static void on_begin(void *context, const struct region *region)
{
    struct lane *lane = lane_of(context, region->track);
    uint32_t parent = lane->open.count ? *vec_last(&lane->open) : ROOT;

    seen_alive(context, region->track, region->start);
    vec_push(&lane->open, node_for_call(context, lane, parent, region->label, region->start));
}

static void on_end(void *context, const struct region *region)
{
    struct lane *lane = lane_of(context, region->track);
    struct life *life = seen_alive(context, region->track, region->end);

    add_call(context, regions_of(context, lane), lane->open.items[--lane->open.count], region);
    if (lane->is_main && !lane->open.count)
        life->nested_ns += region->end - region->start;
    if (unlikely(region->extras))
        on_exchanges(context, region);
}

static void on_repeat(void *context, const struct repeat *repeat)
{
    struct builder *builder = context;
    const struct lane *lane = lane_of(builder, repeat->track);
    uint32_t parent = lane->open.count ? *vec_last(&lane->open) : ROOT;
    uint32_t id = node_for_call(builder, lane, parent, repeat->label, repeat->start);
    struct life *life = seen_alive(builder, repeat->track, repeat->end);

    if (lane->is_main && !lane->open.count)
        life->nested_ns += (uint64_t)repeat->durations.sum;
    if (id)
        add_calls(&builder->shape, &regions_of(builder, lane)->nodes.items[id],
                  &(struct folded_amount){.total = repeat->durations, .self = repeat->durations},
                  repeat->is_recursive);
}

static void on_slice(void *context, const struct slice *slice)
{
    const struct lane *lane = lane_of(context, slice->track);
    struct region region = {.label = slice->label, .start = slice->start, .end = slice->end};

    seen_alive(context, slice->track, slice->end);
    add_call(context, regions_of(context, lane),
             node_for_call(context, lane, ROOT, slice->label, slice->start), &region);
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    struct builder *builder = context;
    const struct lane *lane = lane_of(builder, calls->track);
    uint32_t parent = calls->parent ? *vec_at(&builder->folded_nodes, calls->parent) : ROOT;
    struct call_tree *tree = regions_of(builder, lane);
    /* A damaged recording may name a parent in another process. */
    uint32_t id = node_for_call(builder, lane, parent < tree->nodes.count ? parent : ROOT,
                                calls->label, calls->first_time);
    struct call_node *node = &tree->nodes.items[id];

    *vec_at(&builder->folded_nodes, calls->id) = id;
    seen_alive(builder, calls->track, calls->first_time);

    struct traffic_rows rows =
        traffic_rows_of(builder, calls->track, calls->label, calls->first_time);
    vec_each (exchanges, &calls->exchanges)
        call_traffic_add(&rows, exchanges);

    struct life *life = seen_alive(builder, calls->track, calls->last_time);
    if (lane->is_main && !calls->parent && !calls->is_slice)
        life->nested_ns += (uint64_t)calls->total.sum;
    if (!id)
        return;
    add_calls(&builder->shape, node,
              &(struct folded_amount){.total = calls->total,
                                      .self = calls->is_slice ? calls->total : calls->self},
              calls->is_recursive);
    vec_each (amount, &calls->amounts)
        if (amount->label)
            add_calls(&builder->shape, node, amount, calls->is_recursive);
}

/* Also adds the weights. */
static struct sampled_path *path_of(struct builder *builder, const struct folded_samples *samples)
{
    uint32_t path = builder->run->stacks.items[samples->stack].path;
    bool is_wait = samples->flags & SAMPLE_WAITING;
    uint64_t key = hash_word(map_pair(samples->track, path)) + map_pair(samples->label, is_wait);
    uint32_t link = map_get(&builder->path_ids, key);

    if (!link) {
        link = 1 + (uint32_t)vec_push(&builder->paths,
                                      (struct sampled_path){samples->track, path, samples->label,
                                                            is_wait, .first_time = UINT64_MAX});
        map_put(&builder->path_ids, key, link);
    }

    struct sampled_path *found = vec_at(&builder->paths, link - 1);
    found->first_time = MIN(found->first_time, samples->first_time);
    tally_merge(&found->weights, &samples->weights);
    seen_alive(builder, samples->track, samples->first_time);
    seen_alive(builder, samples->track, samples->last_time)->has_samples = true;
    return found;
}

/* Of the amounts of samples, only the counters' make a profile. */
static void add_counted(const struct run *run, struct sampled_path *path, uint32_t label,
                        const struct tally *counted)
{
    if (run->labels.items[label].category != CATEGORY_COUNTER)
        return;
    vec_each (amount, &path->amounts)
        if (amount->label == label) {
            tally_merge(&amount->total, counted);
            return;
        }
    vec_push(&path->amounts, (struct folded_amount){label, .total = *counted});
}

static void on_folded_samples(void *context, const struct folded_samples *samples)
{
    struct builder *builder = context;
    struct sampled_path *path = path_of(builder, samples);

    vec_each (amount, &samples->amounts)
        add_counted(builder->run, path, amount->label, &amount->total);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct builder *builder = context;
    struct sampled_path *path =
        path_of(builder, &(struct folded_samples){sample->track, sample->stack, sample->flags, 0,
                                                  sample->time, sample->time,
                                                  .weights = tally_of((int64_t)sample->weight_ns)});

    if (!sample->extras)
        return;
    vec_each (amount, &sample->extras->amounts) {
        struct tally counted = tally_of(amount->total);

        add_counted(builder->run, path, amount->label, &counted);
    }
}

static void on_overflow(void *context, const struct overflow *overflow)
{
    if (overflow->label)
        path_of(context, &(struct folded_samples){overflow->track, overflow->stack, overflow->flags,
                                                  overflow->label, overflow->time, overflow->time,
                                                  .weights = tally_of((int64_t)overflow->count)});
}

static void on_instant(void *context, const struct instant *instant)
{
    seen_alive(context, instant->track, instant->time);
}

static void on_folded_instants(void *context, const struct folded_instants *instants)
{
    seen_alive(context, instants->track, instants->last_time);
}

static void add_weights(struct call_totals *totals, const struct tally *weights, bool is_self)
{
    call_totals_merge(totals,
                      &(struct call_totals){.inclusive = is_self ? (struct tally){0} : *weights,
                                            .exclusive = is_self ? *weights : (struct tally){0},
                                            .total = is_self ? 0 : weights->sum});
}

/* To its inclusive totals, or to its exclusive ones. */
static void add_to_node(struct call_node *node, const struct sampled_path *samples,
                        enum tree_kind kind, bool is_self)
{
    add_weights(samples->overflowed ? call_node_amount(node, samples->overflowed) : &node->time,
                &samples->weights, is_self);
    if (kind == TREE_ALL_SAMPLES)
        vec_each (amount, &samples->amounts)
            add_weights(call_node_amount(node, amount->label), &amount->total, is_self);
}

/* `chain` holds the path's functions, the innermost first. */
static void add_samples(struct builder *builder, const struct sampled_path *samples,
                        const id_vec *chain, enum tree_kind kind)
{
    const struct lane *lane = lane_of(builder, samples->track);
    struct call_tree *tree = &builder->processes.items[lane->process].trees[kind];
    bool is_flat = builder->shape.flat || kind == TREE_FLAT_SAMPLES;
    struct map counted = {0}; /* in a flat tree, a function that recurs gets the time once */
    uint32_t id = 0;

    for (size_t depth = 0; depth < chain->count; depth++) {
        uint32_t function = chain->items[chain->count - 1 - depth];

        if (!is_flat && depth > builder->shape.max_depth)
            break;
        id = call_tree_child(tree, is_flat ? 0 : id, lane->thread,
                             builder->run->functions.items[function].name, samples->first_time);
        if (map_get(&counted, id))
            continue;
        if (is_flat)
            map_put(&counted, id, 1);
        add_to_node(&tree->nodes.items[id], samples, kind, false);
    }
    if (id)
        add_to_node(&tree->nodes.items[id], samples, kind, true);
    map_free(&counted);
}

static void build_sample_trees(struct builder *builder)
{
    const struct path *paths = builder->run->paths.items;
    id_vec chain = {0};

    vec_each (samples, &builder->paths) {
        chain.count = 0;
        for (uint32_t at = samples->path; at; at = paths[at].caller)
            vec_push(&chain, paths[at].function);
        if (samples->overflowed) {
            add_samples(builder, samples, &chain, TREE_OVERFLOWS);
            continue;
        }
        if (!samples->is_wait)
            add_samples(builder, samples, &chain, TREE_CPU_SAMPLES);
        add_samples(builder, samples, &chain, TREE_ALL_SAMPLES);
        add_samples(builder, samples, &chain, TREE_FLAT_SAMPLES);
    }
    vec_free(&chain);
}

/* The root is one call, even if exec gave the first thread a second track. */
static void add_to_root(struct call_totals *totals, const struct amount *amount, bool shows_nested)
{
    uint64_t total = (uint64_t)totals->total + (uint64_t)amount->total;
    uint64_t self =
        (uint64_t)totals->exclusive.sum + (uint64_t)(shows_nested ? amount->self : amount->total);

    *totals = (struct call_totals){tally_of((int64_t)total), tally_of((int64_t)self),
                                   (int64_t)total, MAX(totals->highest_level, amount->level)};
}

static void add_amounts_of_threads(struct builder *builder)
{
    const struct call_shape *shape = &builder->shape;

    for (uint32_t track = 0; track < builder->run->tracks.count; track++) {
        const amount_vec *amounts = &builder->run->tracks.items[track].amounts;

        if (!amounts->count)
            continue;

        const struct lane *lane = lane_of(builder, track);
        uint32_t id =
            lane->is_main ? ROOT : node_named(builder, lane, ROOT, OUTSIDE_OF_REGIONS, UINT64_MAX);
        struct call_node *node = &regions_of(builder, lane)->nodes.items[id];

        vec_each (amount, amounts)
            if (id == ROOT)
                add_to_root(call_node_amount(node, amount->label), amount,
                            shape->flat || shape->max_depth);
            else if (id)
                add_amount(
                    shape, node,
                    &(struct amount){amount->label, amount->self, amount->self, amount->level},
                    false);
    }
}

static void finish_process(struct builder *builder, const struct selection *selection,
                           uint32_t index)
{
    struct process_calls *process = process_at(builder, index);
    const struct run_process *known = &builder->run->processes.items[index];
    struct life *life = vec_at(&builder->lives, index);

    if (known->has_start)
        extend_life(life, known->start);
    if (known->has_end)
        extend_life(life, known->end);

    struct region root = {.start = MAX(life->start, selection->from),
                          .end = MIN(life->end, selection->to),
                          .nested_ns = life->nested_ns};

    if ((process->has_regions || life->has_samples || known->was_launched) && life->is_known &&
        root.start <= root.end && selection_has_process(selection, known))
        add_call(builder, &process->trees[TREE_REGIONS], ROOT, &root);
    else
        call_tree_free(&process->trees[TREE_REGIONS]);
}

call_profile call_profile_build(struct run *run, const struct selection *selection,
                                struct call_shape shape)
{
    static const struct visitor visitor = {on_begin,
                                           on_end,
                                           on_slice,
                                           on_sample,
                                           .mark = on_instant,
                                           .value = on_instant,
                                           .overflow = on_overflow,
                                           .early_exchanges = on_exchanges,
                                           .repeat = on_repeat,
                                           .folded_calls = on_folded_calls,
                                           .folded_samples = on_folded_samples,
                                           .folded_instants = on_folded_instants};
    struct builder builder = {.run = run, .shape = shape};

    number_lanes(&builder, TRACK_THREAD);
    number_lanes(&builder, TRACK_GPU_STREAM);
    replay(run, selection, &visitor, &builder, "building the call trees");
    build_sample_trees(&builder);
    /* What a thread counted in part of its life is not known. */
    if (!selection_has_window(selection) && !selection_splits_processes(selection))
        add_amounts_of_threads(&builder);
    for (uint32_t index = 0; index < run->processes.count; index++)
        finish_process(&builder, selection, index);

    vec_each (lane, &builder.lanes)
        vec_free(&lane->open);
    vec_free(&builder.lanes);
    vec_free(&builder.lives);
    vec_each (path, &builder.paths)
        vec_free(&path->amounts);
    vec_free(&builder.paths);
    vec_free(&builder.folded_nodes);
    map_free(&builder.path_ids);
    map_free(&builder.traffic_rows);
    return builder.processes;
}

void call_profile_free(call_profile *profile)
{
    vec_each (process, profile)
        for (size_t kind = 0; kind < TREE_COUNT; kind++)
            call_tree_free(&process->trees[kind]);
    vec_free(profile);
}

void process_calls_merge(struct process_calls *calls, const struct process_calls *more,
                         struct call_shape shape)
{
    for (size_t kind = 0; kind < TREE_COUNT; kind++)
        call_tree_merge(&calls->trees[kind], &more->trees[kind],
                        shape.timeline && kind == TREE_REGIONS);
    calls->threads = MAX(calls->threads, more->threads);
    calls->has_regions |= more->has_regions;
}
