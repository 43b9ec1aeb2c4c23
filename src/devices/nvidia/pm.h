/* What the parts of counting on NVIDIA GPUs share. It rests on CUPTI's PM sampling. */
#pragma once

#include "base/error.h"
#include "devices/counting.h"
#include "devices/nvidia/pm_abi.h"

struct pm_functions {
    uint32_t version;
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define X(name, type) int (*name)(struct type *);
    PM_FUNCTIONS(X)
#undef X
};

extern struct pm_functions pm;

/* Gives CUPTI's status. */
#define PM_CALL(name, parameters) \
    ((parameters)->size = offsetof(__typeof__(*(parameters)), end), pm.name(parameters))

struct pm_metric {
    char *name;             /* CUPTI's, without a rollup */
    const char *short_name; /* its end: without a prefix such as TPC.TriageCompute. */
    char *key;              /* the short name, as LIKWID would spell it */
    enum pm_metric_type type;
};

/* The state of a counting_gpu. */
struct pm_gpu {
    int capability; /* 90 for 9.0 */
    int clock_khz;
    void *host; /* describes the metrics */
    VEC(struct pm_metric) metrics;
    struct sampling *sampling;
};

/* What the hardware must be told in order to count some metrics. */
struct pm_config {
    void *host; /* evaluates their samples */
    const char **names;
    size_t count;
    uint8_t *image;
    size_t image_size;
};

/* The clock of samples: ticks, scaled to nanoseconds. */
uint64_t pm_now(void);
uint64_t pm_tick_of(uint64_t ns);
/* Explains a status of CUPTI's, and gives a negative errno. */
int pm_fail(const struct counting_gpu *gpu, const char *doing, int status);

int pm_list(struct counting_gpu *gpu, counter_infos *counters);
int pm_look_up(struct counting_gpu *gpu, const char *name, struct counter_info *counter);
int pm_check(struct counting_gpu *gpu, const struct counter_info *counters, size_t count);
/* Fails as pm_check does. The config must be freed even so. */
int pm_configure(struct counting_gpu *gpu, const struct counter_info *counters, size_t count,
                 struct pm_config *config);
void pm_config_free(struct pm_config *config);

int pm_start(struct counting_gpu *gpu, struct counting_request *request);
int pm_collect(struct counting_gpu *gpu, bool is_last, span_taker *take, void *context);
