#include "analysis/call_profile.h"

#include "base/hash.h"

/* The first node of each tree of regions. */
#define ROOT 1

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
    bool is_wait;
    uint64_t first_time;
    struct tally tally;
};

struct builder {
    struct run *run;
    struct call_shape shape;
    call_profile processes;
    VEC(struct life) lives;
    VEC(struct lane) lanes;
    VEC(struct sampled_path) paths;
    struct map path_ids;
};

static inline void extend_life(struct life *life, uint64_t time)
{
    life->start = life->is_known ? MIN(life->start, time) : time;
    life->end = MAX(life->end, time);
    life->is_known = true;
}

static struct process_calls *process_at(struct builder *builder, uint32_t index)
{
    struct process_calls *process = vec_at(&builder->processes, index);

    if (unlikely(!process->threads)) {
        process->threads = 1;
        call_tree_add(&process->trees[TREE_REGIONS], 0, 0,
                      run_executable_of(&builder->run->processes.items[index]), 0);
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

static inline uint32_t node_for_call(struct builder *builder, const struct lane *lane,
                                     uint32_t parent, const struct region *region)
{
    struct process_calls *process = &builder->processes.items[lane->process];
    struct call_tree *tree = &process->trees[TREE_REGIONS];
    const char *name = builder->run->labels.items[region->label].name;

    process->has_regions = true;
    if (builder->shape.flat)
        parent = 0;
    else if (!parent || tree->nodes.items[parent].depth >= builder->shape.max_depth)
        return 0;
    return builder->shape.timeline
               ? call_tree_add(tree, parent, lane->thread, name, region->start)
               : call_tree_child(tree, parent, lane->thread, name, region->start);
}

static inline void add_call(struct builder *builder, struct call_tree *tree, uint32_t id,
                            const struct region *region)
{
    const struct call_shape *shape = &builder->shape;
    struct call_node *node = &tree->nodes.items[id];
    uint64_t ns = region->end - region->start;
    bool shows_nested = shape->flat || node->depth < shape->max_depth;

    if (!id)
        return;
    tally_add(&node->inclusive, ns);
    tally_add(&node->exclusive, shows_nested ? ns - MIN(region->nested_ns, ns) : ns);
    node->total_ns += region->is_recursive && shape->flat && !shape->timeline ? 0 : ns;
}

static inline struct call_tree *regions_of(struct builder *builder, const struct lane *lane)
{
    return &builder->processes.items[lane->process].trees[TREE_REGIONS];
}

static void on_begin(void *context, const struct region *region)
{
    struct lane *lane = lane_of(context, region->track);
    uint32_t parent = lane->open.count ? *vec_last(&lane->open) : ROOT;

    seen_alive(context, region->track, region->start);
    vec_push(&lane->open, node_for_call(context, lane, parent, region));
}

static void on_end(void *context, const struct region *region)
{
    struct lane *lane = lane_of(context, region->track);
    struct life *life = seen_alive(context, region->track, region->end);

    add_call(context, regions_of(context, lane), lane->open.items[--lane->open.count], region);
    if (lane->is_main && !lane->open.count)
        life->nested_ns += region->end - region->start;
}

static void on_slice(void *context, const struct slice *slice)
{
    const struct lane *lane = lane_of(context, slice->track);
    struct region region = {.label = slice->label, .start = slice->start, .end = slice->end};

    seen_alive(context, slice->track, slice->end);
    add_call(context, regions_of(context, lane), node_for_call(context, lane, ROOT, &region),
             &region);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct builder *builder = context;
    uint32_t path = builder->run->stacks.items[sample->stack].path;
    bool is_wait = sample->flags & SAMPLE_WAITING;
    uint64_t key = hash_word(map_pair(sample->track, path)) + is_wait;
    uint32_t link = map_get(&builder->path_ids, key);

    if (!link) {
        link = 1 + (uint32_t)vec_push(&builder->paths,
                                      (struct sampled_path){sample->track, path, is_wait,
                                                            .first_time = sample->time});
        map_put(&builder->path_ids, key, link);
    }
    tally_add(&vec_at(&builder->paths, link - 1)->tally, sample->weight_ns);
    seen_alive(builder, sample->track, sample->time)->has_samples = true;
}

static void on_instant(void *context, const struct instant *instant)
{
    seen_alive(context, instant->track, instant->time);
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
        tally_merge(&tree->nodes.items[id].inclusive, &samples->tally);
        tree->nodes.items[id].total_ns += samples->tally.sum;
    }
    if (id)
        tally_merge(&tree->nodes.items[id].exclusive, &samples->tally);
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
        if (!samples->is_wait)
            add_samples(builder, samples, &chain, TREE_CPU_SAMPLES);
        add_samples(builder, samples, &chain, TREE_ALL_SAMPLES);
        add_samples(builder, samples, &chain, TREE_FLAT_SAMPLES);
    }
    vec_free(&chain);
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
    for (size_t kind = 0; kind < TREE_COUNT; kind++)
        call_tree_order(&process->trees[kind]);
}

call_profile call_profile_build(struct run *run, const struct selection *selection,
                                struct call_shape shape)
{
    static const struct visitor visitor = {
        on_begin, on_end, on_slice, on_sample, .mark = on_instant, .value = on_instant};
    struct builder builder = {.run = run, .shape = shape};

    number_lanes(&builder, TRACK_THREAD);
    number_lanes(&builder, TRACK_GPU_STREAM);
    replay(run, selection, &visitor, &builder, "building the call trees");
    build_sample_trees(&builder);
    for (uint32_t index = 0; index < run->processes.count; index++)
        finish_process(&builder, selection, index);

    vec_each (lane, &builder.lanes)
        vec_free(&lane->open);
    vec_free(&builder.lanes);
    vec_free(&builder.lives);
    vec_free(&builder.paths);
    map_free(&builder.path_ids);
    return builder.processes;
}

void call_profile_free(call_profile *profile)
{
    vec_each (process, profile)
        for (size_t kind = 0; kind < TREE_COUNT; kind++)
            call_tree_free(&process->trees[kind]);
    vec_free(profile);
}
