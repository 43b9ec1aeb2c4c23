/* Finds the GPUs of every vendor that can count, and their counters by name. */
#pragma once

#include "devices/counting_sensors.h"

struct counting_search {
    const char *sysfs_root;
    const char *cupti, *rocm_sdk; /* as in struct counting_place; NULL or empty to search */
    uint64_t (*tick)(void);       /* may be NULL if nothing will be started */
    double ticks_per_ns;
    /* What is found. */
    counting_gpus gpus;
    text_vec troubles; /* for each vendor that has a GPU here and cannot count on it, why not */
};

/* Fails, with the reason, only if there is no GPU to count on: -ENODEV if there is none at all. */
int counting_find(struct counting_search *search);
/* The GPU's counters, and then the sensors that are events too, whose block is SENSOR_BLOCK. */
int counting_list(struct counting_gpu *gpu, counter_infos *counters);
/* A counter or a sensor. With -ENOENT the message names the nearest. */
int counting_look_up(struct counting_gpu *gpu, const char *name, struct counter_info *counter);
struct counting_place counting_place_of(const struct counting_search *search,
                                        const struct counting_family *family);
