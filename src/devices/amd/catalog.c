#include "devices/amd/catalog.h"

#include <math.h>
#include <string.h>

#define LIKWID_PREFIX "ROCP_"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define DEEPEST_EXPRESSION 16

/* AMD's published figures, in GB/s. The SDK has no such constant. */
static double peak_bandwidth(uint16_t pci_device_id)
{
    switch (pci_device_id) {
    case 0x738c: /* MI100 */
        return 1228.8;
    case 0x7408: /* one die of an MI250X */
    case 0x740c: /* one die of an MI250 */
    case 0x740f: /* MI210 */
        return 1638.4;
    case 0x74a0: /* MI300A */
    case 0x74a1: /* MI300X */
    case 0x74b4: /* and their virtual functions */
    case 0x74b5:
        return 5300;
    case 0x74a5: /* MI325X */
    case 0x74b9:
        return 6000;
    case 0x75a0: /* MI350X */
    case 0x75a3: /* MI355X */
        return 8000;
    default:
        return NAN;
    }
}

static struct catalog_entry *find_name(const amd_catalog *catalog, const char *name, size_t length)
{
    vec_each (entry, catalog)
        if (!strncmp(entry->info.name, name, length) && !entry->info.name[length])
            return entry;
    return NULL;
}

const struct catalog_entry *catalog_find(const amd_catalog *catalog, const char *name)
{
    name += text_starts_with(name, LIKWID_PREFIX) ? strlen(LIKWID_PREFIX) : 0;

    const struct catalog_entry *exact = find_name(catalog, name, strlen(name));
    vec_each (entry, catalog)
        if (!exact && !strcasecmp(entry->info.name, name))
            return entry;
    return exact;
}

/* A counter's id need not be the same in every list and record, so its name decides. */
struct catalog_entry *catalog_find_id(const amd_catalog *catalog, uint64_t id)
{
    struct rocp_counter counter = {0};

    if (amd_sdk.counters.query_counter_info(id, ROCP_COUNTER_INFO_VERSION_0, &counter) ||
        !counter.name)
        return NULL;
    return find_name(catalog, counter.name, strlen(counter.name));
}

/* Where the name, the call or the bracket that `text` begins with ends. */
static const char *end_of_operand(const char *text)
{
    text += strspn(text, " ");
    text += strspn(text, NAME_LETTERS ".");
    for (int depth = 0; *text && (depth || *text == '('); text++)
        depth += (*text == '(') - (*text == ')');
    return text;
}

/* What the SDK derives from constants is one too. Dividing by a count makes a level of it. */
static enum column_kind kind_of(const amd_catalog *catalog, const struct catalog_entry *entry,
                                int depth)
{
    const char *text = entry->info.expression, *divisor_end = text;
    enum column_kind kind = COLUMN_CONSTANT;

    if (!*text || depth == DEEPEST_EXPRESSION)
        return entry->info.kind;
    while (*text) {
        size_t length = strspn(text, NAME_LETTERS);
        const struct catalog_entry *part = length ? find_name(catalog, text, length) : NULL;
        enum column_kind part_kind = part ? kind_of(catalog, part, depth + 1) : COLUMN_CONSTANT;

        if (part_kind == COLUMN_LEVEL || (part_kind == COLUMN_COUNT && text < divisor_end))
            return COLUMN_LEVEL;
        if (part_kind == COLUMN_COUNT)
            kind = COLUMN_COUNT;
        if (*text == '/' && text >= divisor_end)
            divisor_end = end_of_operand(text + 1);
        text += length ? length : 1;
    }
    return kind;
}

static char *describe_shape(const struct rocp_shape *shape)
{
    text_vec parts = {0};

    for (size_t i = 0; i < shape->count; i++)
        vec_push(&parts, must_format("%s[0:%zu]", shape->dimensions[i].name,
                                     shape->dimensions[i].size - 1));

    char *text = text_join(&parts, " ");
    text_vec_free(&parts);
    return text;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static int take_counters(uint64_t agent, uint64_t *ids, size_t count, void *data)
{
    amd_catalog *catalog = data;

    (void)agent;
    for (size_t i = 0; i < count; i++) {
        struct catalog_entry entry = {.id = ids[i], .shape.instances = 1};
        struct rocp_counter counter = {0};

        if (amd_sdk.counters.query_counter_info(ids[i], ROCP_COUNTER_INFO_VERSION_0, &counter) ||
            !counter.name)
            continue;
        amd_sdk.counters.iterate_counter_dimensions(ids[i], rocp_take_shape, &entry.shape);
        entry.info = (struct counter_info){
            .name = counter.name,
            .description = or_empty(counter.description),
            .unit = "",
            .block = or_empty(counter.block),
            .expression = or_empty(counter.expression),
            .dimensions = describe_shape(&entry.shape),
            .kind = counter.is_constant ? COLUMN_CONSTANT : COLUMN_COUNT,
            .instances = (uint32_t)entry.shape.instances,
        };
        vec_push(catalog, entry);
    }
    return ROCP_OK;
}

static int take_streamed(uint64_t agent, uint64_t *ids, size_t count, void *catalog)
{
    (void)agent;
    for (size_t i = 0; i < count; i++) {
        struct catalog_entry *entry = catalog_find_id(catalog, ids[i]);

        if (entry)
            entry->info.can_stream = true;
    }
    return ROCP_OK;
}

int catalog_read(amd_catalog *catalog, uint64_t agent, uint16_t pci_device_id)
{
    int status = amd_sdk.counters.iterate_agent_supported_counters(agent, take_counters, catalog);

    if (status != ROCP_OK)
        return status;
    /* This only reads a table, so it needs no beta switch. A GPU without SPM gives an error. */
    if (amd_sdk.counters.spm_iterate_agent_supported_counters)
        amd_sdk.counters.spm_iterate_agent_supported_counters(agent, take_streamed, catalog);
    vec_each (entry, catalog)
        entry->info.kind = kind_of(catalog, entry, 0);

    struct counter_info peak = {
        .name = "MEMORY_PEAK_BANDWIDTH",
        .description =
            "The published bandwidth of the GPU's memory. Sonde knows it for Instinct GPUs.",
        .unit = "bytes/s",
        .block = "",
        .expression = "",
        .dimensions = "",
        .kind = COLUMN_CONSTANT,
        .instances = 1,
    };
    vec_push(catalog, (struct catalog_entry){.info = peak,
                                             .is_ours = true,
                                             .value = peak_bandwidth(pci_device_id) * 1e9});
    return ROCP_OK;
}
