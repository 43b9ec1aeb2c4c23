/* The metrics that a chip can sample: their names and kinds, and which fit in one pass. */
#include <ctype.h>
#include <string.h>

#include "devices/nvidia/pm.h"

#define OLDEST_CAPABILITY 75

static const char *const rollups[] = {".sum", ".avg", ".min", ".max", ""};

/* What may follow a rollup. Ratios have no rollup. */
static const struct ending {
    const char *text;
    enum column_kind kind;
} endings[] = {
    {"", COLUMN_COUNT},
    {".peak_sustained_active", COLUMN_COUNT},
    {".peak_sustained_elapsed", COLUMN_COUNT},
    {".peak_sustained", COLUMN_CONSTANT},
    {".max_rate", COLUMN_CONSTANT},
    {".peak_sustained_active.per_second", COLUMN_LEVEL},
    {".peak_sustained_elapsed.per_second", COLUMN_LEVEL},
    {".per_cycle_active", COLUMN_LEVEL},
    {".per_cycle_elapsed", COLUMN_LEVEL},
    {".per_second", COLUMN_LEVEL},
    {".pct_of_peak_sustained_active", COLUMN_LEVEL},
    {".pct_of_peak_sustained_elapsed", COLUMN_LEVEL},
    {".pct", COLUMN_LEVEL},
    {".ratio", COLUMN_LEVEL},
};

/* What a bare name stands for. */
static const char *const usual_suffixes[PM_METRIC_TYPES] = {
    [PM_COUNTER] = ".sum",
    [PM_RATIO] = ".ratio",
    [PM_THROUGHPUT] = ".avg.pct_of_peak_sustained_elapsed",
};

/* LIKWID's spelling, by which names are compared: dram__bytes.sum is DRAM_BYTES_SUM. */
static char *key_of(const char *name)
{
    char *key = must_strdup(name), *end = key;

    for (; *name; name++)
        if (*name != '.' && *name != '_')
            *end++ = (char)toupper((unsigned char)*name);
        else if (end == key || end[-1] != '_')
            *end++ = '_';
    *end = '\0';
    return key;
}

static int new_host(const struct counting_gpu *gpu, void **host)
{
    struct pm_new_host made = {.profiler = PM_PROFILER_SAMPLING, .chip = gpu->architecture};
    int capability = ((struct pm_gpu *)gpu->state)->capability;

    if (capability < OLDEST_CAPABILITY)
        return error_set(ENOTSUP,
                         "GPU %d (%s) has compute capability %d.%d, and sampling counters needs "
                         "7.5 (Turing) or later; use Nsight Compute on this one",
                         gpu->index, gpu->name, capability / 10, capability % 10);
    if (!*gpu->architecture || PM_CALL(ProfilerHostInitialize, &made))
        return error_set(ENOTSUP,
                         "this libcupti knows no counters of GPU %d (%s); set SONDE_CUPTI_LIBRARY "
                         "to a newer one, with libnvperf_host.so beside it",
                         gpu->index, gpu->name);
    *host = made.host;
    return 0;
}

/* Once only: CUPTI adds to its list each time that it is asked. */
static int read_metrics(struct counting_gpu *gpu)
{
    struct pm_gpu *state = gpu->state;

    if (state->host)
        return 0;

    int status = new_host(gpu, &state->host);
    for (enum pm_metric_type type = 0; !status && type < PM_METRIC_TYPES; type++) {
        struct pm_base_metrics base = {.host = state->host, .type = type};

        status = PM_CALL(ProfilerHostGetBaseMetrics, &base);
        if (status)
            return pm_fail(gpu, "list the counters of", status);
        for (size_t i = 0; i < base.count; i++) {
            char *name = must_strdup(base.names[i]), *dot = strrchr(name, '.');
            const char *short_name = dot ? dot + 1 : name;

            vec_push(&state->metrics,
                     (struct pm_metric){name, short_name, key_of(short_name), type});
        }
    }
    return status;
}

/* `suffix` is what follows the metric's name, in any spelling. */
static bool describe(const struct pm_gpu *state, const struct pm_metric *metric, const char *suffix,
                     struct counter_info *counter)
{
    char *wanted = key_of(*suffix ? suffix : usual_suffixes[metric->type]);
    bool is_found = false;

    for (size_t i = 0; !is_found && i < ARRAY_SIZE(rollups) * ARRAY_SIZE(endings); i++) {
        const struct ending *ending = &endings[i % ARRAY_SIZE(endings)];
        char *name =
            must_format("%s%s%s", metric->name, rollups[i / ARRAY_SIZE(endings)], ending->text);
        char *key = key_of(name + strlen(metric->name));
        struct pm_properties told = {.host = state->host, .name = name};

        is_found = !strcmp(key, wanted) && !PM_CALL(ProfilerHostGetMetricProperties, &told);
        free(key);
        if (!is_found) {
            free(name);
            continue;
        }
        *counter = (struct counter_info){
            .name = name,
            .description = must_strdup(told.description ? told.description : ""),
            .unit = must_strdup(told.unit ? told.unit : ""),
            .block = must_strdup(told.block ? told.block : ""),
            .expression = "",
            .dimensions = "",
            .kind = ending->kind,
            .instances = 1,
            .can_stream = true,
        };
    }
    free(wanted);
    return is_found;
}

static bool describe_if_named(const struct pm_gpu *state, const struct pm_metric *metric,
                              const char *metric_key, const char *key, struct counter_info *counter)
{
    size_t length = strlen(metric_key);

    return !strncmp(key, metric_key, length) && (!key[length] || key[length] == '_') &&
           describe(state, metric, key + length, counter);
}

/* A metric whose whole name it is comes before one whose short name it is. */
static bool find_metric(const struct pm_gpu *state, const char *key, struct counter_info *counter)
{
    vec_each (metric, &state->metrics) {
        char *whole = key_of(metric->name);
        bool is_found = describe_if_named(state, metric, whole, key, counter);

        free(whole);
        if (is_found)
            return true;
    }
    vec_each (metric, &state->metrics)
        if (describe_if_named(state, metric, metric->key, key, counter))
            return true;
    return false;
}

/* The nearest metric, with or without its usual suffix. */
static char *nearest_to(const struct pm_gpu *state, const char *key)
{
    size_t best = SIZE_MAX;
    char *nearest = must_strdup("");

    vec_each (metric, &state->metrics) {
        char *name = must_format("%s%s", metric->short_name, usual_suffixes[metric->type]);
        char *long_key = key_of(name);
        size_t bare = text_distance(key, metric->key), suffixed = text_distance(key, long_key);

        if (MIN(bare, suffixed) < best) {
            best = MIN(bare, suffixed);
            free(nearest);
            nearest = must_strdup(name);
        }
        free(long_key);
        free(name);
    }
    return nearest;
}

int pm_look_up(struct counting_gpu *gpu, const char *name, struct counter_info *counter)
{
    int status = read_metrics(gpu);

    if (status)
        return status;

    char *key = key_of(name), *nearest = NULL;
    if (find_metric(gpu->state, key, counter)) {
        status = 0;
    } else if (strstr(key, "_SASS_")) {
        status = error_set(ENOTSUP,
                           "%s is counted by patching kernels, which Sonde does not do; use its "
                           "own groups, such as FLOPS_DP, or Nsight Compute",
                           name);
    } else {
        nearest = nearest_to(gpu->state, key);
        status = error_set(ENOENT,
                           "GPU %d (%s) has no counter %s; the nearest is %s, and `sonde stat -e` "
                           "lists them all",
                           gpu->index, gpu->name, name, nearest);
    }
    free(nearest);
    free(key);
    return status;
}

/* Gives the number of passes, or a negative errno. */
static int make_config(const struct counting_gpu *gpu, const struct counter_info *counters,
                       size_t count, struct pm_config *config)
{
    *config = (struct pm_config){.names = must_calloc(count, sizeof(char *)), .count = count};
    for (size_t i = 0; i < count; i++)
        config->names[i] = counters[i].name;

    int status = new_host(gpu, &config->host);
    if (status)
        return status;

    struct pm_add_metrics add = {.host = config->host, .names = config->names, .count = count};
    struct pm_config_size size = {.host = config->host};
    status = PM_CALL(ProfilerHostConfigAddMetrics, &add);
    if (!status)
        status = PM_CALL(ProfilerHostGetConfigImageSize, &size);
    config->image_size = size.config_size;
    config->image = must_calloc(size.config_size, 1);

    struct pm_config_image image = {
        .host = config->host, .config_size = config->image_size, .config = config->image};
    struct pm_passes passes = {.config_size = config->image_size, .config = config->image};
    if (!status)
        status = PM_CALL(ProfilerHostGetConfigImage, &image);
    if (!status)
        status = PM_CALL(ProfilerHostGetNumOfPasses, &passes);
    return status ? pm_fail(gpu, "combine these counters on", status) : (int)passes.passes;
}

void pm_config_free(struct pm_config *config)
{
    struct pm_host host = {.host = config->host};

    if (config->host)
        PM_CALL(ProfilerHostDeinitialize, &host);
    free((void *)config->names);
    free(config->image);
    *config = (struct pm_config){0};
}

static bool fit_one_pass(const struct counting_gpu *gpu, const struct counter_info *counters,
                         size_t count)
{
    struct pm_config config;
    int passes = make_config(gpu, counters, count, &config);

    pm_config_free(&config);
    return passes == 0 || passes == 1;
}

int pm_configure(struct counting_gpu *gpu, const struct counter_info *counters, size_t count,
                 struct pm_config *config)
{
    int passes = make_config(gpu, counters, count, config);
    size_t fitting = 0;

    if (passes <= 1)
        return MIN(passes, 0);
    while (fitting + 1 < count && fit_one_pass(gpu, counters, fitting + 1))
        fitting++;

    bool fits_alone = fit_one_pass(gpu, &counters[fitting], 1);
    return error_set(E2BIG,
                     "these counters need %d passes on GPU %d (%s), and the program runs once: %s "
                     "%s",
                     passes, gpu->index, gpu->name, counters[fitting].name,
                     fits_alone ? "does not fit beside those before it; count it in another run"
                                : "needs several by itself; choose another, such as one whose "
                                  "name ends in _realtime");
}

int pm_check(struct counting_gpu *gpu, const struct counter_info *counters, size_t count)
{
    struct pm_config config;
    int status = pm_configure(gpu, counters, count, &config);

    pm_config_free(&config);
    return status;
}

static bool is_short_name_shared(const struct pm_gpu *state, const struct pm_metric *metric)
{
    vec_each (other, &state->metrics)
        if (other != metric && !strcmp(other->key, metric->key))
            return true;
    return false;
}

int pm_list(struct counting_gpu *gpu, counter_infos *counters)
{
    const struct pm_gpu *state = gpu->state;
    int status = read_metrics(gpu);

    vec_each (metric, &state->metrics) {
        struct counter_info counter;

        if (!describe(state, metric, "", &counter))
            continue;
        counter.can_stream = fit_one_pass(gpu, &counter, 1);
        free((void *)counter.name);
        counter.name = is_short_name_shared(state, metric) ? metric->name : metric->short_name;
        vec_push(counters, counter);
    }
    return status;
}
