/* Reads devices on a thread of its own, so that a slow driver holds nobody up. */
#pragma once

#include "devices/device.h"
#include "settings/values.h"

struct poll_request {
    const char *sysfs_root;
    uint64_t period_ns;
    uint64_t (*tick)(void);
    sensor_set gpu_sensors;
    bool polls_unused_gpus; /* those that are visible and chosen; else they wait to be used */
    bool is_choice_strict;  /* a GPU that is not chosen stays out even if it is used */
    ranges chosen_gpus;
    text_vec chosen_nics; /* names, or "all" */
};

/* A value, or why there is none. A total counts from the device's first poll. */
struct poll_result {
    const struct device *device; /* NULL if it is about a search, which the label names */
    uint32_t series;             /* the same for each value of one sensor of one device */
    uint64_t tick;
    struct sensor_value value;
    const char *fix;
};

typedef VEC(struct poll_result) poll_results;

/* It lasts as long as the process, since its thread may never come back from a driver. */
struct poller *poller_create(const struct poll_request *request);
/* A program has used the GPU with this PCI address. */
void poller_add_used(struct poller *poller, uint64_t pci);
poll_results poller_take(struct poller *poller);
/* Has each device read once more. False if that took longer than `patience_ns`. */
bool poller_finish(struct poller *poller, uint64_t patience_ns);
