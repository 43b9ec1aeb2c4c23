/* Reads the sensors of devices, round after round. A driver may make any call slow, or crash it. */
#pragma once

#include "devices/device.h"
#include "settings/values.h"

struct poll_request {
    const char *sysfs_root;
    uint64_t (*tick)(void);
    sensor_set gpu_sensors;
    bool polls_unused_gpus; /* those that are visible and chosen; else they wait to be used */
    bool is_choice_strict;  /* a GPU that is not chosen stays out even if it is used */
    ranges chosen_gpus;
    text_vec chosen_nics; /* names, or "all" */
};

/*
 * A value, or why there is none. A total counts from the device's first poll. It holds no pointer,
 * so that it can go to another process.
 */
struct poll_result {
    struct {
        uint32_t id; /* 0 if it is about a search, which the label names */
        bool is_nic;
        int index;
        uint64_t pci;
        char name[96], vendor[16];
    } device;
    uint32_t series; /* the same for each value of one sensor of one device */
    uint64_t tick;
    struct sensor_value value;
    char fix[112];
};

typedef VEC(struct poll_result) poll_results;

/* Looks for the devices that were asked for. It lasts as long as the process. */
struct poller *poller_create(const struct poll_request *request);
/* A program has used the GPU with this PCI address. */
void poller_add_used(struct poller *poller, uint64_t pci);
/* Reads each device once. The last round leaves out no sensor for being costly. */
void poller_poll(struct poller *poller, bool is_last);
/* What has come of all those since the last call. */
poll_results poller_take(struct poller *poller);
