/* The counters that rocprofiler-sdk has for one GPU, and one constant of our own. */
#pragma once

#include "devices/amd/sdk.h"
#include "devices/counting.h"

struct catalog_entry {
    struct counter_info info;
    uint64_t id;
    struct rocp_shape shape;
    bool is_ours;
    double value; /* of one that is ours; NAN if it is not known */
};

typedef VEC(struct catalog_entry) amd_catalog;

/* Gives the SDK's status. */
int catalog_read(amd_catalog *catalog, uint64_t agent, uint16_t pci_device_id);
/* By AMD's name, or by LIKWID's, which has ROCP_ before it. NULL if there is none. */
const struct catalog_entry *catalog_find(const amd_catalog *catalog, const char *name);
/* The entry that one of the SDK's ids stands for, or NULL. */
struct catalog_entry *catalog_find_id(const amd_catalog *catalog, uint64_t id);
