/*
 * Device-wide hardware counters, read from outside the profiled program. These calls load vendors'
 * libraries, which start threads and may crash, so a recorder makes them in a process of their own.
 */
#pragma once

#include "devices/device.h"
#include "format/gpu_counters.h"

struct counting_gpu {
    const struct counting_family *family;
    char name[96], architecture[32];
    uint64_t pci;
    int index; /* the runtime's number for it in our environment */
    void *state;
};

typedef VEC(struct counting_gpu) counting_gpus;

struct counting_place {
    const char *library; /* the libcupti or the rocprofiler-sdk to load; empty to search */
    const char *sysfs_root;
    uint64_t (*tick)(void);
    double ticks_per_ns;
};

/* Its texts last as long as the process. One that it lacks is empty. */
struct counter_info {
    const char *name, *description, *unit, *block, *expression, *dimensions;
    enum column_kind kind;
    uint32_t instances;
    bool can_stream;
};

typedef VEC(struct counter_info) counter_infos;

struct counting_request {
    const struct counter_info *counters; /* from `look_up`; their places are their columns */
    size_t count;
    uint64_t interval_ns, interval_cycles; /* one of them; `start` leaves what it uses */
    char raised_because[256];              /* empty unless `start` chose a longer interval */
    char caveat[256], caveat_fix[256];     /* what may make counts wrong; the same for each GPU */
    uint64_t collect_period_ns;            /* `start` says how often to call `collect` */
};

typedef void span_taker(void *context, const struct counted_span *span);

/*
 * A function that fails gives a negative errno, and has called error_set. Each GPU's `collect` has
 * a thread of its own, from its `start` on; all other calls come from one thread. AMD's calls never
 * overlap.
 */
struct counting_family {
    const char *vendor;       /* as in struct gpu_identity */
    const char *folder;       /* of its groups: "amd", "nvidia" */
    const char *why_all_zero; /* the likely cause and its fix */
    /* Adds the visible GPUs. -ENODEV if the vendor's driver has none here. */
    int (*find)(const struct counting_place *place, counting_gpus *gpus);
    int (*list)(struct counting_gpu *gpu, counter_infos *counters);
    /* Takes the vendor's spelling and LIKWID's. -ENOENT if the GPU has no such counter. */
    int (*look_up)(struct counting_gpu *gpu, const char *name, struct counter_info *counter);
    /* Whether one pass can count them together, with the device left alone. -E2BIG if not. */
    int (*check)(struct counting_gpu *gpu, const struct counter_info *counters, size_t count);
    int (*start)(struct counting_gpu *gpu, struct counting_request *request);
    /* Gives the spans since the last call, in order and with no gap. The last call also stops. */
    int (*collect)(struct counting_gpu *gpu, bool is_last, span_taker *take, void *context);
};

extern const struct counting_family amd_counting, nvidia_counting;

#define COUNTING_FAMILIES ((const struct counting_family *[]){&amd_counting, &nvidia_counting})
