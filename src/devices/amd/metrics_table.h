/* amdgpu's binary file gpu_metrics, in the revisions whose layout is known: 1.1 to 1.9. */
#pragma once

#include "base/common.h"

enum table_field {
    FIELD_HOTSPOT,
    FIELD_WATTS,
    FIELD_BUSY,
    FIELD_MEMORY_BUSY,
    FIELD_MEDIA_BUSY,
    FIELD_ENERGY,
    FIELD_CLOCK,
    FIELD_MEMORY_CLOCK,
    FIELD_PCIE_WIDTH,
    FIELD_PCIE_SPEED,
    FIELD_PCIE_BANDWIDTH,
    FIELD_XGMI_READ,
    FIELD_XGMI_WRITTEN,
    FIELD_VCN,
    FIELD_JPEG,
    FIELD_COUNT
};

/* `count` numbers of `width` bytes, in each of `partitions` blocks that are `stride` apart. */
struct table_place {
    uint16_t offset, width, count, partitions, stride;
};

struct metrics_table {
    /* AMD SMI fills this too, and is not told its size: version 27.1 writes 4736 bytes. */
    _Alignas(uint64_t) uint8_t bytes[16384];
    unsigned revision; /* 3 for 1.3 */
    struct table_place places[FIELD_COUNT];
    char why[128]; /* empty unless nothing can be had from it */
};

void metrics_table_read(struct metrics_table *table, const char *device_folder);
/* How many numbers the field has room for; 0 if the revision lacks it. */
unsigned metrics_table_count(const struct metrics_table *table, enum table_field field);
/* Whether any of the field's numbers is known. */
bool metrics_table_has(const struct metrics_table *table, enum table_field field);
/* False if that one is missing, or marked as unknown. */
bool metrics_table_get(const struct metrics_table *table, enum table_field field, unsigned index,
                       uint64_t *raw);
