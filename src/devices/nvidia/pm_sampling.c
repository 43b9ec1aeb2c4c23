/*
 * Samples a GPU's counters. The hardware fills a buffer; a few times a second CUPTI decodes that
 * into an image of fixed size, which we evaluate and clear. What fits in neither is lost, and shows
 * only in the samples' times.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "devices/nvidia/pm.h"

#define KEEPS_LATEST_FROM 80 /* compute capabilities */
#define HAS_TIMER_FROM 86

/* Decoding, evaluating and clearing take 7 ns for each byte of a sample; the rest is a margin. */
#define NS_PER_SAMPLE_BYTE 10
#define USUAL_SAMPLE_BYTES 4800
#define INTERVAL_STEP_NS (10 * NS_PER_US)
/* Starting and stopping each wait for one sample, so longer spans are made of several. */
#define LONGEST_SAMPLE_NS (20 * NS_PER_MS)
#define IMAGE_NS (1200 * NS_PER_MS)
#define LARGEST_IMAGE (64 * MIB)
#define COLLECTIONS_PER_IMAGE 6
/* The clock that the cycle trigger follows varies, down to about this. */
#define SLOWEST_CYCLE_NS 10
#define CYCLE_STEP 32

struct plan {
    uint64_t sample_ns; /* with the cycle trigger, at the GPU's nominal clock */
    uint64_t cycles;    /* 0 with the time trigger */
    uint32_t samples_per_span, samples_per_image;
    bool is_raised;
};

struct sampling {
    struct pm_config config;
    struct plan plan;
    void *sampler;
    uint8_t *image;
    size_t image_size;
    enum column_kind kinds[COUNTER_SET_MAX_COLUMNS];

    bool has_begun;
    uint64_t reached, last_length; /* how far the samples go, and the newest good one's length */
    uint64_t clock_offset;
    /* The span in the making, which ends at `reached`. Levels are weighted by time. */
    uint64_t span_start;
    uint32_t span_samples;
    double sums[COUNTER_SET_MAX_COLUMNS];

    span_taker *take;
    void *context;
};

static uint64_t divide_up(uint64_t amount, uint64_t step)
{
    return (amount + step - 1) / step;
}

static struct plan make_plan(const struct pm_gpu *state, const struct counting_request *request,
                             size_t sample_bytes)
{
    double cycles_per_ns = state->clock_khz > 0 ? state->clock_khz / 1e6 : 2;
    double cycles = (double)request->interval_cycles;
    uint64_t asked = request->interval_cycles ? (uint64_t)MIN(cycles / cycles_per_ns, 1e18)
                                              : request->interval_ns;
    uint64_t work = sample_bytes * NS_PER_SAMPLE_BYTE;
    uint64_t least = divide_up(work, INTERVAL_STEP_NS) * INTERVAL_STEP_NS;
    struct plan plan = {.is_raised = asked < least, .samples_per_span = 1, .sample_ns = least};

    if (!plan.is_raised) {
        plan.samples_per_span = (uint32_t)MIN(divide_up(asked, LONGEST_SAMPLE_NS), UINT32_MAX);
        plan.sample_ns = asked / plan.samples_per_span;
    }
    if (request->interval_cycles && !plan.is_raised)
        plan.cycles = request->interval_cycles / plan.samples_per_span;
    else if (request->interval_cycles || state->capability < HAS_TIMER_FROM)
        plan.cycles =
            CYCLE_STEP * (uint64_t)ceil((double)plan.sample_ns * cycles_per_ns / CYCLE_STEP);
    plan.samples_per_image = (uint32_t)MIN(IMAGE_NS / plan.sample_ns, LARGEST_IMAGE / sample_bytes);
    plan.samples_per_image = MAX(plan.samples_per_image, COLLECTIONS_PER_IMAGE);
    return plan;
}

static void release_device(struct sampling *sampling)
{
    struct pm_sampler sampler = {.sampler = sampling->sampler};

    if (sampling->sampler)
        PM_CALL(PmSamplingDisable, &sampler);
    sampling->sampler = NULL;
}

/* Takes the counters, and learns the size of an image. Gives CUPTI's status. */
static int claim_device(const struct counting_gpu *gpu, struct sampling *sampling)
{
    const struct plan *plan = &sampling->plan;
    struct pm_enable enable = {.device = (size_t)gpu->index};
    int status = PM_CALL(PmSamplingEnable, &enable);

    if (status)
        return status;
    sampling->sampler = enable.sampler;

    /* Setting up takes a millisecond for each MB. A full buffer that keeps the oldest is dead. */
    bool keeps_latest = ((struct pm_gpu *)gpu->state)->capability >= KEEPS_LATEST_FROM;
    struct pm_set_config set = {
        .sampler = sampling->sampler,
        .config_size = sampling->config.image_size,
        .config = sampling->config.image,
        .buffer_size = plan->sample_ns < NS_PER_MS ? LARGEST_IMAGE : LARGEST_IMAGE / 2,
        .interval = plan->cycles ? plan->cycles : plan->sample_ns,
        .trigger = plan->cycles ? PM_BY_CYCLES : PM_BY_TIME,
        .keep = keeps_latest ? PM_KEEP_LATEST : PM_KEEP_OLDEST,
    };
    set.size = pm.version < CUPTI_VERSION_12_8 ? offsetof(struct pm_set_config, keep)
                                               : offsetof(struct pm_set_config, end);
    status = pm.PmSamplingSetConfig(&set);

    struct pm_image_size size = {.sampler = sampling->sampler,
                                 .names = sampling->config.names,
                                 .count = sampling->config.count,
                                 .samples = plan->samples_per_image};
    if (!status)
        status = PM_CALL(PmSamplingGetCounterDataSize, &size);
    sampling->image_size = size.image_size;
    return status;
}

static int clear_image(struct sampling *sampling)
{
    struct pm_clear_image clear = {
        .sampler = sampling->sampler, .image_size = sampling->image_size, .image = sampling->image};

    return PM_CALL(PmSamplingCounterDataImageInitialize, &clear);
}

static void wait_for_a_sample(const struct plan *plan)
{
    /* The cycle trigger's clock is slower than the nominal one. */
    struct timespec left = timespec_of_ns(plan->sample_ns * (plan->cycles ? 2 : 1) + NS_PER_MS);

    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
}

/* Only a configured sampler tells the size of a sample, so a wrong guess means starting again. */
static int begin(const struct counting_gpu *gpu, struct sampling *sampling,
                 const struct counting_request *request)
{
    sampling->plan = make_plan(gpu->state, request, USUAL_SAMPLE_BYTES);

    int status = claim_device(gpu, sampling);
    if (status)
        return status;

    size_t sample_bytes = MAX(sampling->image_size / sampling->plan.samples_per_image, 1);
    struct plan better = make_plan(gpu->state, request, sample_bytes);
    if (better.sample_ns > sampling->plan.sample_ns || sampling->image_size > LARGEST_IMAGE) {
        release_device(sampling);
        sampling->plan = better;
        status = claim_device(gpu, sampling);
        if (status)
            return status;
    }
    sampling->image = must_calloc(sampling->image_size, 1);

    struct pm_sampler sampler = {.sampler = sampling->sampler};
    status = clear_image(sampling);
    return status ? status : PM_CALL(PmSamplingStart, &sampler);
}

static void finish(struct pm_gpu *state)
{
    release_device(state->sampling);
    pm_config_free(&state->sampling->config);
    free(state->sampling->image);
    free(state->sampling);
    state->sampling = NULL;
}

int pm_start(struct counting_gpu *gpu, struct counting_request *request)
{
    struct pm_gpu *state = gpu->state;

    if (request->count > COUNTER_SET_MAX_COLUMNS)
        return error_set(E2BIG, "a set may have %d counters; ask for fewer",
                         COUNTER_SET_MAX_COLUMNS);

    struct sampling *sampling = state->sampling = must_calloc(1, sizeof(*sampling));
    int status = pm_configure(gpu, request->counters, request->count, &sampling->config);
    int refusal = status ? 0 : begin(gpu, sampling, request);
    if (status || refusal) {
        finish(state);
        return status ? status : pm_fail(gpu, "sample the counters of", refusal);
    }
    for (size_t i = 0; i < request->count; i++)
        sampling->kinds[i] = request->counters[i].kind;

    const struct plan *plan = &sampling->plan;
    sampling->reached = pm_now();
    sampling->last_length = plan->sample_ns;
    wait_for_a_sample(plan);

    if (request->interval_cycles)
        request->interval_ns = 0;
    else
        request->interval_ns = plan->sample_ns * plan->samples_per_span;
    request->interval_cycles = plan->cycles * plan->samples_per_span;
    request->collect_period_ns = plan->samples_per_image * plan->sample_ns / COLLECTIONS_PER_IMAGE;
    if (plan->is_raised)
        snprintf(request->raised_because, sizeof(request->raised_because),
                 "each sample of these counters is %s, and CUPTI cannot keep decoding more than "
                 "one every %s",
                 text_of_size((double)sampling->image_size / plan->samples_per_image).text,
                 text_of_duration(seconds_of_ns(plan->sample_ns)).text);
    return 0;
}

static void give_span(struct sampling *sampling)
{
    struct column_value values[COUNTER_SET_MAX_COLUMNS];
    struct counted_span span = {.start = pm_tick_of(sampling->span_start),
                                .end = pm_tick_of(sampling->reached),
                                .values = values};
    double length = (double)(sampling->reached - sampling->span_start);

    if (!sampling->span_samples)
        return;
    for (uint32_t i = 0; i < sampling->config.count; i++) {
        double value = sampling->sums[i] / (sampling->kinds[i] == COLUMN_LEVEL ? length : 1);

        if (value != 0)
            values[span.value_count++] = (struct column_value){.column = i, .value = value};
        sampling->sums[i] = 0;
    }
    sampling->span_samples = 0;
    sampling->take(sampling->context, &span);
}

static void lose_until(struct sampling *sampling, uint64_t end)
{
    uint64_t samples =
        (end - sampling->reached + sampling->last_length / 2) / sampling->last_length;
    struct counted_span span = {.start = pm_tick_of(sampling->reached),
                                .end = pm_tick_of(end),
                                .lost_samples = MAX(samples, 1)};

    give_span(sampling);
    sampling->take(sampling->context, &span);
    sampling->reached = end;
}

static void add_sample(struct sampling *sampling, uint64_t end, const double *values)
{
    if (!sampling->span_samples++)
        sampling->span_start = sampling->reached;
    for (size_t i = 0; i < sampling->config.count; i++) {
        /* A ratio of nothing to nothing, while the GPU is idle. */
        double value = isfinite(values[i]) ? values[i] : 0;

        if (sampling->kinds[i] == COLUMN_CONSTANT)
            sampling->sums[i] = value;
        else if (sampling->kinds[i] == COLUMN_LEVEL)
            sampling->sums[i] += value * (double)(end - sampling->reached);
        else
            sampling->sums[i] += value;
    }
    sampling->reached = end;
    if (sampling->span_samples == sampling->plan.samples_per_span)
        give_span(sampling);
}

/* When the hardware has overwritten samples, the next one spans them but counts only its own. */
static bool is_stretched(const struct sampling *sampling, uint64_t length, bool may_be_overwritten)
{
    const struct plan *plan = &sampling->plan;

    if (!plan->cycles)
        return length > plan->sample_ns * 3 / 2;
    return length > plan->cycles * SLOWEST_CYCLE_NS ||
           (may_be_overwritten && length > sampling->last_length * 3 / 2);
}

/* The first sample starts long before the sampler, and so is dropped. Its end is true. */
static void take_first(struct sampling *sampling, uint64_t end)
{
    uint64_t now = pm_now(), wall = clock_ns(CLOCK_REALTIME);

    /* A CUPTI that ignores our clock uses the wall's. */
    if (llabs((long long)(end - wall)) < llabs((long long)(end - now)))
        sampling->clock_offset = now - wall;
    end += sampling->clock_offset;
    sampling->has_begun = true;
    if (end > sampling->reached + NS_PER_MS &&
        is_stretched(sampling, end - sampling->reached, false))
        lose_until(sampling, end);
    sampling->reached = end;
}

/* A sample that cannot be read leaves a gap, which the next one finds. */
static void take_sample(struct sampling *sampling, size_t index, bool may_be_overwritten)
{
    double values[COUNTER_SET_MAX_COLUMNS];
    struct pm_sample_info times = {.sampler = sampling->sampler,
                                   .image = sampling->image,
                                   .image_size = sampling->image_size,
                                   .sample = index};
    struct pm_evaluate evaluate = {.host = sampling->config.host,
                                   .image = sampling->image,
                                   .image_size = sampling->image_size,
                                   .sample = index,
                                   .names = sampling->config.names,
                                   .count = sampling->config.count,
                                   .values = values};

    if (PM_CALL(PmSamplingCounterDataGetSampleInfo, &times))
        return;
    if (!sampling->has_begun) {
        take_first(sampling, times.to);
        return;
    }

    uint64_t start = times.from + sampling->clock_offset, end = times.to + sampling->clock_offset;
    if (end <= MAX(start, sampling->reached) || PM_CALL(ProfilerHostEvaluateToGpuValues, &evaluate))
        return;
    if (is_stretched(sampling, end - start, may_be_overwritten)) {
        lose_until(sampling, end);
        return;
    }
    sampling->last_length = end - start;
    if (start > sampling->reached + sampling->last_length / 2)
        lose_until(sampling, start);
    add_sample(sampling, end, values);
}

/* Gives CUPTI's status. */
static int take_samples(struct sampling *sampling)
{
    struct pm_decode decode = {
        .sampler = sampling->sampler, .image = sampling->image, .image_size = sampling->image_size};
    struct pm_image_info info = {.image = sampling->image, .image_size = sampling->image_size};

    /* After an overflow it may fail and yet give good samples. Those it does not give are a gap. */
    (void)PM_CALL(PmSamplingDecodeData, &decode);

    int status = PM_CALL(PmSamplingGetCounterDataInfo, &info);
    bool is_late = info.completed > 2 * sampling->plan.samples_per_image / COLLECTIONS_PER_IMAGE;
    for (size_t i = 0; !status && i < info.completed; i++)
        take_sample(sampling, i, is_late && !i);
    return status ? status : clear_image(sampling);
}

int pm_collect(struct counting_gpu *gpu, bool is_last, span_taker *take, void *context)
{
    struct pm_gpu *state = gpu->state;
    struct sampling *sampling = state->sampling;

    if (!sampling)
        return 0;
    sampling->take = take;
    sampling->context = context;

    struct pm_sampler sampler = {.sampler = sampling->sampler};
    uint64_t now = pm_now();
    if (is_last) {
        /* A sample that is cut short is never delivered. */
        wait_for_a_sample(&sampling->plan);
        (void)PM_CALL(PmSamplingStop, &sampler);
    }

    int status = take_samples(sampling);
    if (is_last || status) {
        give_span(sampling);
        if (now > sampling->reached + sampling->last_length)
            lose_until(sampling, now);
        finish(state);
    }
    return status ? pm_fail(gpu, "decode the samples of", status) : 0;
}
