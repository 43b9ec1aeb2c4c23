/* Adds each event of a replay to the totals of its label or its stack. */
#include "analysis/profile_builder.h"

void amount_totals_add(amount_totals *totals, struct amount_total more)
{
    vec_each (total, totals) {
        if (total->label == more.label) {
            total->total = amount_sum(total->total, more.total);
            total->self = amount_sum(total->self, more.self);
            total->count += more.count;
            return;
        }
    }
    vec_push(totals, more);
}

void region_total_add(struct region_total *total, const struct region_total *more)
{
    if (!more->calls)
        return;
    total->min_ns = total->calls ? MIN(total->min_ns, more->min_ns) : more->min_ns;
    total->max_ns = MAX(total->max_ns, more->max_ns);
    total->calls += more->calls;
    total->total_ns += more->total_ns;
    total->self_ns += more->self_ns;
    total->bytes += more->bytes;
    total->cut += more->cut;
    total->left_open += more->left_open;
    moments_merge(&total->times, more->times);
}

void instant_total_add(struct instant_total *total, const struct instant_total *more)
{
    if (!more->count)
        return;
    total->least = total->count ? fmin(total->least, more->least) : more->least;
    total->most = total->count ? fmax(total->most, more->most) : more->most;
    total->count += more->count;
    if (more->last_time >= total->last_time) {
        total->last_time = more->last_time;
        total->last = more->last;
    }
}

static const struct label *label_at(const struct profile_builder *builder, uint32_t label)
{
    return &builder->profile->run->labels.items[label];
}

static void add_amounts(const struct profile_builder *builder, amount_totals *totals,
                        const amount_vec *amounts, bool is_recursive)
{
    vec_each (amount, amounts)
        amount_totals_add(totals,
                          (struct amount_total){label_at(builder, amount->label),
                                                is_recursive ? 0 : amount->total, amount->self, 1});
}

static void add_folded_amounts(const struct profile_builder *builder, amount_totals *totals,
                               const folded_amount_vec *amounts, bool is_recursive)
{
    vec_each (amount, amounts)
        amount_totals_add(totals, (struct amount_total){label_at(builder, amount->label),
                                                        is_recursive ? 0 : amount->total.sum,
                                                        amount->self.sum, amount->total.count});
}

static inline __attribute__((always_inline)) void add_region(struct profile_builder *builder,
                                                             const struct region *region)
{
    struct region_total *total = &builder->profile->regions.items[region->label];
    uint64_t ns = region->end - region->start;

    total->min_ns = likely(total->calls++) ? MIN(total->min_ns, ns) : ns;
    total->max_ns = MAX(total->max_ns, ns);
    moments_add(&total->times, ns);
    total->total_ns += region->is_recursive ? 0 : ns;
    total->self_ns += ns - region->nested_ns;
    total->bytes += region->bytes;
    if (unlikely(region->how != REGION_CLOSED))
        ++*(region->how == REGION_CUT ? &total->cut : &total->left_open);
    builder->last_time = MAX(builder->last_time, region->end);
    if (unlikely(region->extras))
        add_amounts(builder, &total->amounts, &region->extras->amounts, region->is_recursive);
}

static void on_end(void *context, const struct region *region)
{
    struct profile_builder *builder = context;
    struct region_path *path = &builder->paths.paths.items[region->path];
    uint64_t ns = region->end - region->start;

    path->calls++;
    path->total_ns += ns;
    path->squares += (unsigned __int128)ns * ns;
    add_region(builder, region);
    if (region->extras)
        lock_profile_see_region(&builder->profile->locks, region);
}

/* Of calls with nothing inside them. */
static struct region_total total_of_tally(const struct tally *times, bool is_recursive)
{
    return (struct region_total){.calls = times->count,
                                 .total_ns = is_recursive ? 0 : (uint64_t)times->sum,
                                 .self_ns = (uint64_t)times->sum,
                                 .min_ns = (uint64_t)times->min,
                                 .max_ns = (uint64_t)times->max,
                                 .times = moments_of_tally(times)};
}

static void on_repeat(void *context, const struct repeat *repeat)
{
    struct profile_builder *builder = context;
    struct region_path *path = &builder->paths.paths.items[repeat->path];
    struct region_total calls = total_of_tally(&repeat->durations, repeat->is_recursive);

    path->calls += calls.calls;
    path->total_ns += calls.self_ns;
    path->squares += calls.times.squares;
    region_total_add(&builder->profile->regions.items[repeat->label], &calls);
    builder->last_time = MAX(builder->last_time, repeat->end);
    lock_profile_see_repeat(&builder->profile->locks, builder->profile->run, repeat);
}

static void add_folded_path(struct profile_builder *builder, const struct folded_calls *calls)
{
    uint32_t id = region_paths_find(&builder->paths, *vec_at(&builder->folded_paths, calls->parent),
                                    calls->label, calls->is_recursive);

    *vec_at(&builder->folded_paths, calls->id) = id;
    builder->paths.paths.items[id].calls += calls->total.count;
    builder->paths.paths.items[id].total_ns += (uint64_t)calls->total.sum;
    builder->paths.paths.items[id].squares += moments_of_tally(&calls->total).squares;
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    struct profile_builder *builder = context;
    struct region_total *total = &builder->profile->regions.items[calls->label];
    struct region_total more = total_of_tally(&calls->total, calls->is_recursive);

    more.self_ns = (uint64_t)calls->self.sum;
    more.bytes = calls->bytes;
    more.cut = calls->cut;
    more.left_open = calls->left_open;
    region_total_add(total, &more);
    lock_profile_see_folded(&builder->profile->locks, calls);
    builder->last_time = MAX(builder->last_time, calls->last_time);
    add_folded_amounts(builder, &total->amounts, &calls->amounts, calls->is_recursive);
    if (!calls->is_slice) {
        add_folded_path(builder, calls);
        return;
    }
    gpu_profile_add_folded(&builder->profile->gpu, calls);
    python_profile_see_work(&builder->profile->python, builder->profile->run, calls->origin,
                            calls->label,
                            (struct work_sum){calls->total.count, (uint64_t)calls->total.sum});
}

static void on_slice(void *context, const struct slice *slice)
{
    struct profile_builder *builder = context;

    add_region(builder, &(struct region){.label = slice->label,
                                         .start = slice->start,
                                         .end = slice->end,
                                         .bytes = slice->bytes});
    gpu_profile_add_slice(&builder->profile->gpu, slice);
    python_profile_see_work(&builder->profile->python, builder->profile->run, slice->origin,
                            slice->label, (struct work_sum){1, slice->end - slice->start});
}

/* `count` samples, with the weight of them all and the time of the last, in a path of regions. */
static void add_samples(struct profile_builder *builder, const struct sample *samples,
                        uint64_t count, uint32_t path)
{
    struct profile *profile = builder->profile;
    struct stack_total *total = &builder->stacks[samples->stack];

    region_paths_add_samples(
        &builder->paths, (struct path_samples){path, samples->stack, count, samples->weight_ns});
    total->ns += samples->weight_ns;
    total->samples += count;
    if (samples->flags & SAMPLE_WAITING) {
        total->wait_ns += samples->weight_ns;
        profile->waited_ns += samples->weight_ns;
    } else {
        profile->sampled_cpu_ns += samples->weight_ns;
    }
    profile->health.samples += count;
    profile->health.stacks_truncated += samples->flags & SAMPLE_TRUNCATED ? count : 0;
    builder->last_time = MAX(builder->last_time, samples->time);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct profile_builder *builder = context;

    add_samples(builder, sample, 1, sample->path);
    if (sample->extras)
        add_amounts(builder, &builder->stacks[sample->stack].amounts, &sample->extras->amounts,
                    false);
}

static void add_overflows(struct profile_builder *builder, uint32_t stack, uint32_t flags,
                          uint32_t label, int64_t events, uint64_t count)
{
    struct health *health = &builder->profile->health;

    amount_totals_add(&builder->stacks[stack].overflows,
                      (struct amount_total){label_at(builder, label), events, events, count});
    health->samples += count;
    health->stacks_truncated += flags & SAMPLE_TRUNCATED ? count : 0;
}

static void on_overflow(void *context, const struct overflow *overflow)
{
    add_overflows(context, overflow->stack, overflow->flags, overflow->label,
                  (int64_t)overflow->count, 1);
}

static void on_folded_samples(void *context, const struct folded_samples *samples)
{
    struct profile_builder *builder = context;
    const struct tally *weights = &samples->weights;

    if (samples->label) {
        add_overflows(builder, samples->stack, samples->flags, samples->label, weights->sum,
                      weights->count);
        return;
    }
    add_samples(builder,
                &(struct sample){samples->track, samples->stack, samples->flags, samples->last_time,
                                 .weight_ns = (uint64_t)weights->sum},
                weights->count, *vec_at(&builder->folded_paths, samples->parent));
    add_folded_amounts(builder, &builder->stacks[samples->stack].amounts, &samples->amounts, false);
}

static inline void on_folded_instants(void *context, const struct folded_instants *instants)
{
    struct profile *profile = ((struct profile_builder *)context)->profile;
    struct instant_total *total =
        &(instants->is_mark ? profile->marks.items : profile->counters.items)[instants->label];

    if (total->label->category == CATEGORY_GPU_METRIC)
        gpu_profile_add_values(&profile->gpu, instants);
    instant_total_add(total,
                      &(struct instant_total){NULL, instants->count, instants->last_time,
                                              instants->last, instants->least, instants->most});
}

static void on_mark(void *context, const struct instant *mark)
{
    ((struct profile_builder *)context)->profile->marks.items[mark->label].count++;
}

static void on_passes(void *context, uint32_t label, uint64_t count)
{
    ((struct profile_builder *)context)->passes[label] += count;
}

static void on_value(void *context, const struct instant *value)
{
    on_folded_instants(context, &(struct folded_instants){.track = value->track,
                                                          .label = value->label,
                                                          .count = 1,
                                                          .first_time = value->time,
                                                          .last_time = value->time,
                                                          .last = value->value,
                                                          .least = value->value,
                                                          .most = value->value});
}

void profile_replay(struct profile_builder *builder, const struct selection *selection)
{
    static const struct visitor visitor = {.end = on_end,
                                           .repeat = on_repeat,
                                           .passes = on_passes,
                                           .slice = on_slice,
                                           .sample = on_sample,
                                           .mark = on_mark,
                                           .value = on_value,
                                           .overflow = on_overflow,
                                           .folded_calls = on_folded_calls,
                                           .folded_samples = on_folded_samples,
                                           .folded_instants = on_folded_instants};

    replay_with_paths(builder->profile->run, selection, &visitor, builder, &builder->paths,
                      "reading the recording");
}
