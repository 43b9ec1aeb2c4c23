/*
 * A stand-in for CUPTI's PM sampling, linked with cuda.c. As measured on an H200: the first sample
 * starts far too early, a last partial one never comes, a full image loses the rest, and a full
 * hardware buffer either stretches one sample or fails for good. One sampler may use a GPU.
 *
 * STANDIN_HOST names a real libcupti, which then answers all that needs no GPU.
 */
#include "cupti_pm.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "devices/nvidia/pm_abi.h"

#define SMS 100.0
#define CYCLES (2 * SMS) /* of all SMs, in a nanosecond */
#define DRAM_BYTES 1580
#define SM_BYTES 4600
#define MOST_WORK 4096

/* Returns from the caller, for a wrong size or with the real library's answer. */
#define CHECK_SIZE(p) \
    if ((p)->size != offsetof(__typeof__(*(p)), end)) \
    return PM_BAD_PARAMETER
#define ASK_REAL_HOST(p) \
    CHECK_SIZE(p); \
    if (getenv("STANDIN_HOST")) \
    return ((int (*)(void *))dlsym(dlopen(getenv("STANDIN_HOST"), RTLD_NOW), __func__))(p)

/* Rates are for a nanosecond, when idle, in a triad and in a kernel of FMAs. */
static const struct counter {
    const char *name, *unit;
    double rates[LOAD_KINDS], peak;
    size_t passes; /* that it adds */
} counters[] = {
    {"dram__bytes", "byte", {0, 3000, 0}, 4000, 0},
    {"dram__bytes_read", "byte", {0, 2000, 0}, 4000, 0},
    {"dram__bytes_write", "byte", {0, 1000, 0}, 4000, 0},
    {"gr__cycles_active", "cycle", {0, 2, 2}, 2, 0},
    {"gr__cycles_elapsed", "cycle", {2, 2, 2}, 2, 0},
    {"l1tex__t_sectors_lookup_hit", "sector", {0, 20, 0}, 800, 0},
    {"l1tex__t_sectors_lookup_miss", "sector", {0, 60, 0}, 800, 0},
    {"lts__t_sectors", "sector", {0, 125, 0}, 400, 0},
    {"pcie__read_bytes", "byte", {0, 2, 0}, 64, 0},
    {"pcie__write_bytes", "byte", {0, 1, 0}, 64, 0},
    {"sm__cycles_active", "cycle", {0, CYCLES, CYCLES}, CYCLES, 0},
    {"sm__cycles_elapsed", "cycle", {CYCLES, CYCLES, CYCLES}, CYCLES, 0},
    {"sm__inst_executed_realtime", "instruction", {0, 80, 600}, 4 * CYCLES, 0},
    {"sm__inst_executed_pipe_alu_realtime", "instruction", {0, 20, 30}, 2 * CYCLES, 0},
    {"sm__inst_executed_pipe_fma", "instruction", {0, 0, 400}, 4 * CYCLES, 0},
    {"sm__inst_executed_pipe_fma_type_fp16", "instruction", {0, 0, 0}, 2 * CYCLES, 0},
    {"sm__inst_executed_pipe_uniform", "instruction", {0, 8, 6}, 2 * CYCLES, 0},
    {"sm__pipe_fp64_cycles_active", "cycle", {0, 10, 200}, 4 * CYCLES, 1},
    {"sm__pipe_tensor_cycles_active_realtime", "cycle", {0, 0, 0}, 4 * CYCLES, 0},
    {"sm__thread_inst_executed_pred_on_realtime", "instruction", {0, 80 * 32, 600 * 24}, 25600, 0},
    {"sm__warps_active_realtime", "warp", {0, 48 * CYCLES, 16 * CYCLES}, 64 * CYCLES, 0},
    {"sm__warps_launched", "warp", {0, 4, 1}, CYCLES, 0},
    {"tpc__warps_launched_shader_cs", "warp", {0, 4, 1}, CYCLES, 0},
    {"TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime", "cycle", {0, 10, 200}, 800, 0},
    {"TPC.TriageCompute.sm__pipe_tensor_op_hmma_cycles_active_realtime", "cycle", {0}, 800, 0},
};

struct host {
    size_t passes;
};

struct sampler {
    int lock;
    uint32_t gpu, keep;
    uint64_t interval, next, stopped, shift; /* times are CLOCK_MONOTONIC; shift gives CUPTI's */
    size_t buffer_size, sample_bytes, samples;
    bool has_begun, is_dead;
};

struct image {
    size_t capacity, count;
    struct sample {
        uint64_t from, to;
        double ns[LOAD_KINDS];
    } samples[];
};

static const struct counter *counter_of(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
        size_t length = strlen(counters[i].name);

        if (!strncmp(name, counters[i].name, length) && name[length] == '.')
            return &counters[i];
    }
    return NULL;
}

int cuptiProfilerInitialize(struct pm_nothing *p)
{
    CHECK_SIZE(p);
    return 0;
}

int cuptiDeviceGetChipName(struct pm_chip *p)
{
    CHECK_SIZE(p);
    p->name = getenv("STANDIN_CHIP") ? getenv("STANDIN_CHIP") : "GH100";
    return 0;
}

int cuptiProfilerHostInitialize(struct pm_new_host *p)
{
    ASK_REAL_HOST(p);
    p->host = calloc(1, sizeof(struct host));
    return p->profiler != PM_PROFILER_SAMPLING;
}

int cuptiProfilerHostDeinitialize(struct pm_host *p)
{
    ASK_REAL_HOST(p);
    free(p->host);
    return 0;
}

int cuptiProfilerHostGetBaseMetrics(struct pm_base_metrics *p)
{
    static const char *names[ARRAY_SIZE(counters)];

    ASK_REAL_HOST(p);
    for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
        names[i] = counters[i].name;
    p->names = names;
    p->count = p->type == PM_COUNTER ? ARRAY_SIZE(counters) : 0;
    return 0;
}

int cuptiProfilerHostGetMetricProperties(struct pm_properties *p)
{
    ASK_REAL_HOST(p);

    const struct counter *counter = counter_of(p->name);
    if (!counter)
        return PM_BAD_NAME;
    p->description = "a counter of the stand-in";
    p->block = strstr(p->name, "dram__") ? "dram" : "sm";
    p->unit = strstr(p->name, ".pct") ? "percent" : counter->unit;
    return 0;
}

int cuptiProfilerHostConfigAddMetrics(struct pm_add_metrics *p)
{
    ASK_REAL_HOST(p);
    for (size_t i = 0; i < p->count; i++) {
        const struct counter *counter = counter_of(p->names[i]);

        if (!counter)
            return PM_BAD_NAME;
        ((struct host *)p->host)->passes += counter->passes;
    }
    return 0;
}

int cuptiProfilerHostGetConfigImageSize(struct pm_config_size *p)
{
    ASK_REAL_HOST(p);
    p->config_size = sizeof(struct host);
    return 0;
}

int cuptiProfilerHostGetConfigImage(struct pm_config_image *p)
{
    ASK_REAL_HOST(p);
    memcpy(p->config, p->host, sizeof(struct host));
    return 0;
}

int cuptiProfilerHostGetNumOfPasses(struct pm_passes *p)
{
    ASK_REAL_HOST(p);
    p->passes = 1 + ((struct host *)p->config)->passes;
    return 0;
}

static double evaluate(const char *name, const struct sample *sample)
{
    const struct counter *counter = counter_of(name);
    double count = 0, ns = 0;

    if (!counter)
        return 0;
    for (int load = 0; load < LOAD_KINDS; load++) {
        count += counter->rates[load] * sample->ns[load];
        ns += sample->ns[load];
    }

    const char *rollup = name + strlen(counter->name), *ending = rollup + strlen(".sum");
    double share = strncmp(rollup, ".sum", 4) ? 1 / SMS : 1;
    if (!strcmp(ending, ".peak_sustained"))
        return share * counter->peak / 2;
    if (!strcmp(ending, ".peak_sustained_elapsed"))
        return share * counter->peak * ns;
    if (!strcmp(ending, ".peak_sustained_active"))
        return share * counter->peak * (ns - sample->ns[LOAD_IDLE]);
    if (!strcmp(ending, ".pct_of_peak_sustained_elapsed"))
        return 100 * count / (counter->peak * ns);
    return share * count * (strcmp(ending, ".per_second") ? 1 : 1e9 / ns);
}

int cuptiProfilerHostEvaluateToGpuValues(struct pm_evaluate *p)
{
    CHECK_SIZE(p);
    for (size_t i = 0; i < p->count; i++)
        p->values[i] = evaluate(p->names[i], &((struct image *)p->image)->samples[p->sample]);
    return 0;
}

static int open_work(void)
{
    const char *path = getenv("STANDIN_GPU_WORK");

    return open(path ? path : "/dev/null", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
}

int cuptiPmSamplingEnable(struct pm_enable *p)
{
    CHECK_SIZE(p);
    if (standin_number("STANDIN_PM_REFUSAL", 0))
        return standin_number("STANDIN_PM_REFUSAL", 0);

    struct flock own_byte = {.l_type = F_WRLCK, .l_start = (off_t)p->device, .l_len = 1};
    int lock = open_work();
    if (fcntl(lock, F_OFD_SETLK, &own_byte)) {
        close(lock);
        return PM_BUSY;
    }

    struct sampler *sampler = p->sampler = calloc(1, sizeof(*sampler));
    *sampler = (struct sampler){.lock = lock, .gpu = (uint32_t)p->device};
    return 0;
}

int cuptiPmSamplingDisable(struct pm_sampler *p)
{
    CHECK_SIZE(p);
    close(((struct sampler *)p->sampler)->lock);
    free(p->sampler);
    return 0;
}

int cuptiPmSamplingSetConfig(struct pm_set_config *p)
{
    struct sampler *sampler = p->sampler;
    int capability = standin_capability();

    if (standin_number("STANDIN_CUPTI_VERSION", CUPTI_VERSION_12_8) >= CUPTI_VERSION_12_8) {
        CHECK_SIZE(p);
        sampler->keep = p->keep;
    } else if (p->size != offsetof(struct pm_set_config, keep)) {
        return PM_BAD_PARAMETER;
    }
    if ((capability < 86 && p->trigger == PM_BY_TIME) ||
        (capability < 80 && sampler->keep == PM_KEEP_LATEST))
        return PM_UNKNOWN;
    sampler->interval = p->trigger == PM_BY_TIME ? p->interval : p->interval / 2;
    sampler->buffer_size = (size_t)standin_number("STANDIN_PM_BUFFER", (int)p->buffer_size);
    return 0;
}

int cuptiPmSamplingGetCounterDataSize(struct pm_image_size *p)
{
    struct sampler *sampler = p->sampler;

    CHECK_SIZE(p);
    sampler->sample_bytes = 0;
    for (size_t i = 0; i < p->count; i++)
        sampler->sample_bytes += strstr(p->names[i], "sm__") ? SM_BYTES : DRAM_BYTES;
    sampler->samples = p->samples;
    p->image_size = p->samples * sampler->sample_bytes;
    return 0;
}

int cuptiPmSamplingCounterDataImageInitialize(struct pm_clear_image *p)
{
    CHECK_SIZE(p);
    *(struct image *)p->image = (struct image){.capacity = ((struct sampler *)p->sampler)->samples};
    return 0;
}

int cuptiPmSamplingStart(struct pm_sampler *p)
{
    struct sampler *sampler = p->sampler;
    uint64_t shortest = UINT64_MAX;

    CHECK_SIZE(p);
    for (int i = 0; i < 10; i++) {
        uint64_t before = clock_ns(CLOCK_MONOTONIC);
        uint64_t theirs =
            getenv("STANDIN_PM_IGNORES_CLOCK") ? clock_ns(CLOCK_REALTIME) : standin_clock();

        sampler->next = clock_ns(CLOCK_MONOTONIC);
        if (sampler->next - before < shortest) {
            shortest = sampler->next - before;
            sampler->shift = theirs - before;
        }
    }
    return !sampler->interval;
}

int cuptiPmSamplingStop(struct pm_sampler *p)
{
    CHECK_SIZE(p);
    ((struct sampler *)p->sampler)->stopped = clock_ns(CLOCK_MONOTONIC);
    return 0;
}

static struct sample next_sample(const struct sampler *sampler, const struct standin_work *work,
                                 size_t work_count)
{
    uint64_t from = sampler->next, to = from + sampler->interval;
    struct sample sample = {from + sampler->shift, to + sampler->shift, {(double)(to - from)}};

    for (size_t i = 0; i < work_count; i++) {
        uint64_t start = MAX(from, work[i].start), end = MIN(to, work[i].end);

        if (work[i].gpu == sampler->gpu && start < end) {
            sample.ns[work[i].load] += (double)(end - start);
            sample.ns[LOAD_IDLE] -= (double)(end - start);
        }
    }
    return sample;
}

int cuptiPmSamplingDecodeData(struct pm_decode *p)
{
    struct standin_work work[MOST_WORK];
    struct sampler *sampler = p->sampler;
    struct image *image = (struct image *)p->image;

    CHECK_SIZE(p);
    if (!sampler->has_begun)
        usleep(1000 * (unsigned)standin_number("STANDIN_PM_STALL_MS", 0));

    /* Work is written just after it starts, so samples stay well behind until the end. */
    uint64_t now = sampler->stopped ?: clock_ns(CLOCK_MONOTONIC) - 50 * NS_PER_MS;
    ssize_t size = pread(sampler->lock, work, sizeof(work), 0);
    size_t due = now > sampler->next ? (now - sampler->next) / sampler->interval : 0;
    size_t held = 2 * sampler->buffer_size / sampler->sample_bytes;
    uint64_t overwritten = due > held ? (due - held) * sampler->interval : 0;

    sampler->is_dead |= overwritten && sampler->keep == PM_KEEP_OLDEST;
    p->overflow = sampler->is_dead;
    if (sampler->is_dead)
        return PM_OUT_OF_MEMORY;
    sampler->next += overwritten;
    for (size_t i = 0; i < MIN(due, held); i++, sampler->next += sampler->interval) {
        struct sample sample = next_sample(sampler, work, (size_t)MAX(size, 0) / sizeof(*work));

        sample.from -= i ? 0 : overwritten;
        if (!sampler->has_begun) {
            sample.from -= 120 * NS_PER_MS;
            sample.ns[LOAD_IDLE] = 1.8e18;
        }
        sampler->has_begun = true;
        p->stop_reason = image->count == image->capacity;
        if (!p->stop_reason)
            image->samples[image->count++] = sample;
    }
    return overwritten && sampler->stopped ? PM_UNKNOWN : 0;
}

int cuptiPmSamplingGetCounterDataInfo(struct pm_image_info *p)
{
    CHECK_SIZE(p);
    p->total = ((struct image *)p->image)->capacity;
    p->populated = p->completed = ((struct image *)p->image)->count;
    return 0;
}

int cuptiPmSamplingCounterDataGetSampleInfo(struct pm_sample_info *p)
{
    CHECK_SIZE(p);
    p->from = ((struct image *)p->image)->samples[p->sample].from;
    p->to = ((struct image *)p->image)->samples[p->sample].to;
    return 0;
}
