/* The node's GPUs and AI NICs, behind one interface. Any of these calls may be slow. */
#pragma once

#include "base/text.h"
#include "devices/sensors.h"
#include "format/gpu.h"

#define DEVICE_HIDDEN (-1)

struct device {
    const struct device_family *family;
    char name[96], uuid[96];
    uint64_t pci; /* as gpu_pci gives it */
    int index;    /* the runtime's number for it in our environment, or DEVICE_HIDDEN */
    void *handle; /* the family's own; the partitions of one GPU have the same */
};

typedef VEC(struct device) device_vec;

/* What was found of one family. */
struct device_search {
    const char *sysfs_root;
    device_vec devices;
    char versions[192];
    char trouble[256]; /* empty if all went well, or if the family's driver is just not there */
};

struct device_family {
    const char *name, *vendor;
    const char *fix;   /* for trouble in the search */
    sensor_set costly; /* those that take milliseconds */
    void (*find)(struct device_search *search);
    void (*read)(const struct device *device, struct sensor_values *values);
};

extern const struct device_family amd_gpus, nvidia_gpus, ai_nics;

#define GPU_FAMILIES ((const struct device_family *[]){&amd_gpus, &nvidia_gpus})

/*
 * Applies a list such as that in CUDA_VISIBLE_DEVICES, of indices and starts of UUIDs, to the
 * devices that are not yet hidden. As in the runtimes, the first bad entry ends it.
 */
void devices_keep_listed(device_vec *devices, const char *list);
/* As 0000:c1:00.0. */
struct short_text device_address(const struct device *device);
