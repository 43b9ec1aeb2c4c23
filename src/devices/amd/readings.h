/* Readings of one AMD GPU's running counters, and the spans between them. */
#pragma once

#include "devices/amd/catalog.h"

/* Where a column's instances are in a reading. */
struct counted {
    const struct catalog_entry *entry;
    size_t first;
    uint64_t id_in_records;
    bool has_id;
};

/* The state of a `struct counting_gpu`. */
struct amd_gpu {
    uint64_t agent, context, config;
    uint16_t pci_device_id;
    amd_catalog catalog;
    int service_status, config_status;
    enum { LOCK_TAKEN, LOCK_FORBIDDEN, LOCK_BUSY, LOCK_FAILED } lock;

    uint64_t (*tick)(void);
    VEC(struct counted) columns;
    bool has_levels;
    size_t instances;
    double *before, *now; /* the last two readings, by instance */
    uint64_t before_tick, now_tick;
    VEC(struct rocp_count) records;
    struct column_value *values;
};

/* Fills in `now`. */
int amd_take_reading(struct counting_gpu *counting);
/* From `before` to `now`. Its values last until the next call. */
struct counted_span amd_span_since_last(const struct amd_gpu *gpu);
