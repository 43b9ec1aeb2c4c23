/* The layouts are those of kgd_pp_interface.h in Linux. */
#include "devices/amd/metrics_table.h"

#include <stdio.h>
#include <string.h>

#include "devices/amd/sysfs.h"
#include "devices/sensors.h"

#define SELF_DESCRIBING_REVISION 9

struct table_header {
    uint16_t size;
    uint8_t format, revision;
};

#define U16(offset) \
    { \
        offset, 2, 1, 1, 0 \
    }
#define U64(offset) \
    { \
        offset, 8, 1, 1, 0 \
    }
#define UP_TO_1_3 \
    [FIELD_HOTSPOT] = U16(6), [FIELD_BUSY] = U16(16), [FIELD_MEMORY_BUSY] = U16(18), \
    [FIELD_MEDIA_BUSY] = U16(20), [FIELD_WATTS] = U16(22), [FIELD_ENERGY] = U64(24), \
    [FIELD_CLOCK] = U16(54), [FIELD_MEMORY_CLOCK] = U16(58), [FIELD_PCIE_WIDTH] = U16(74), \
    [FIELD_PCIE_SPEED] = U16(76)
#define FROM_1_4(energy, link, bandwidth, xgmi, clocks) \
    [FIELD_HOTSPOT] = U16(4), [FIELD_WATTS] = U16(10), [FIELD_BUSY] = U16(12), \
    [FIELD_MEMORY_BUSY] = U16(14), [FIELD_ENERGY] = U64(energy), [FIELD_PCIE_WIDTH] = U16(link), \
    [FIELD_PCIE_SPEED] = U16((link) + 2), [FIELD_PCIE_BANDWIDTH] = U64(bandwidth), \
    [FIELD_XGMI_READ] = {xgmi, 8, 8, 1, 0}, [FIELD_XGMI_WRITTEN] = {(xgmi) + 64, 8, 8, 1, 0}, \
    [FIELD_CLOCK] = U16(clocks), [FIELD_MEMORY_CLOCK] = U16((clocks) + 40)
#define BY_PARTITION(start, stride, engines) \
    [FIELD_JPEG] = {(start) + 32, 2, engines, 8, stride}, [FIELD_VCN] = {(start) + 32 + \
                                                                             2 * (engines), \
                                                                         2, 4, 8, stride}

static const struct {
    uint16_t size;
    struct table_place places[FIELD_COUNT];
} layouts[SELF_DESCRIBING_REVISION] = {
    [1] = {96, {UP_TO_1_3}},
    [2] = {104, {UP_TO_1_3}},
    [3] = {120, {UP_TO_1_3}},
    [4] = {288, {FROM_1_4(24, 48, 72, 104, 240), [FIELD_VCN] = {16, 2, 4, 1, 0}}},
    [5] = {360,
           {FROM_1_4(88, 112, 136, 176, 312), [FIELD_VCN] = {16, 2, 4, 1, 0},
            [FIELD_JPEG] = {24, 2, 32, 1, 0}}},
    [6] = {1664, {FROM_1_4(16, 60, 88, 128, 264), BY_PARTITION(312, 168, 32)}},
    [7] = {2208, {FROM_1_4(24, 68, 96, 136, 296), BY_PARTITION(344, 232, 32)}},
    [8] = {3872, {FROM_1_4(24, 68, 96, 136, 296), BY_PARTITION(344, 440, 40)}},
};

/* In 1.9, a count of attributes follows the header. Each is a 64-bit tag and then its numbers. */
static bool find_attributes(struct metrics_table *table, size_t size)
{
    static const int ids[FIELD_COUNT] = {
        [FIELD_HOTSPOT] = 0,       [FIELD_WATTS] = 3,         [FIELD_BUSY] = 4,
        [FIELD_MEMORY_BUSY] = 5,   [FIELD_MEDIA_BUSY] = -1,   [FIELD_ENERGY] = 7,
        [FIELD_PCIE_WIDTH] = 16,   [FIELD_PCIE_SPEED] = 17,   [FIELD_PCIE_BANDWIDTH] = 23,
        [FIELD_XGMI_READ] = 29,    [FIELD_XGMI_WRITTEN] = 30, [FIELD_CLOCK] = 33,
        [FIELD_MEMORY_CLOCK] = 37, [FIELD_JPEG] = 41,         [FIELD_VCN] = 42};
    uint32_t left;
    size_t at = sizeof(struct table_header) + sizeof(left);

    memcpy(&left, table->bytes + sizeof(struct table_header), sizeof(left));
    for (uint64_t tag; left && at + sizeof(tag) <= size; left--) {
        memcpy(&tag, table->bytes + at, sizeof(tag));
        at += sizeof(tag);

        unsigned count = tag & 0x3ff, id = tag >> 10 & 0x3ff, type = tag >> 20 & 0xf;
        size_t width = (size_t)1 << type / 2;
        if (width > sizeof(uint64_t) || at + count * width > size)
            return false;
        for (enum table_field field = 0; field < FIELD_COUNT; field++)
            if (ids[field] == (int)id)
                table->places[field] =
                    (struct table_place){(uint16_t)at, (uint16_t)width, (uint16_t)count, 1, 0};
        at += count * width;
    }
    return !left;
}

void metrics_table_read(struct metrics_table *table, const char *device_folder)
{
    struct table_header header;

    memset(table, 0, sizeof(*table));

    long size = sysfs_bytes(device_folder, "gpu_metrics", table->bytes, sizeof(table->bytes));
    if (size < 0) {
        snprintf(table->why, sizeof(table->why), "gpu_metrics: %s", strerror((int)-size));
        return;
    }
    memcpy(&header, table->bytes, sizeof(header));
    table->revision = header.revision;

    bool is_whole = header.format == 1 && header.size <= size && size > (long)sizeof(header);
    if (is_whole && header.revision == SELF_DESCRIBING_REVISION &&
        find_attributes(table, header.size))
        return;
    memset(table->places, 0, sizeof(table->places));
    if (is_whole && header.revision && header.revision < ARRAY_SIZE(layouts) &&
        header.size == layouts[header.revision].size)
        memcpy(table->places, layouts[header.revision].places, sizeof(table->places));
    else
        snprintf(table->why, sizeof(table->why),
                 "Sonde does not know gpu_metrics of revision %u.%u and %ld bytes", header.format,
                 header.revision, size);
}

unsigned metrics_table_count(const struct metrics_table *table, enum table_field field)
{
    return (unsigned)table->places[field].count * table->places[field].partitions;
}

bool metrics_table_get(const struct metrics_table *table, enum table_field field, unsigned index,
                       uint64_t *raw)
{
    const struct table_place *place = &table->places[field];

    *raw = 0;
    if (index >= metrics_table_count(table, field))
        return false;

    size_t partition = index / place->count, within = index % place->count;
    memcpy(raw, table->bytes + place->offset + partition * place->stride + within * place->width,
           place->width);
    return !sensors_is_marker(*raw) && (place->width > 1 || *raw != UINT8_MAX);
}

bool metrics_table_has(const struct metrics_table *table, enum table_field field)
{
    uint64_t raw;

    for (unsigned index = 0; index < metrics_table_count(table, field); index++)
        if (metrics_table_get(table, field, index, &raw))
            return true;
    return false;
}
