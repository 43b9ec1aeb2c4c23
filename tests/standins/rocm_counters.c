/*
 * The stand-in SDK's GPUs and their counters. One unit of work is one run of BabelStream: its
 * TA_TA_BUSY and GRBM_GUI_ACTIVE are those published in RRZE-HPC/likwid's pull request 716, and the
 * other figures are made up. Only GPU 0 works. STANDIN_MACHINE chooses the machine.
 */
#include <stdlib.h>
#include <string.h>

#include "rocm.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define AGENT_SIZE 304
#define FIRST_COUNTER 100
#define POSITION_BITS 8

static const struct standin_machine machines[] = {
    {"MI210", "AMD Instinct MI210", "gfx90a", 0x740f, 1, 1, 8, 104, 14, 238884935114, {3470060345}},
    {"MI300A",
     "AMD Instinct MI300A",
     "gfx942",
     0x74a0,
     4,
     6,
     4,
     228,
     11,
     120435247544,
     {5302032889, 212066636, 328843541, 359586414}},
    {"MI300X",
     "AMD Instinct MI300X",
     "gfx942",
     0x74a1,
     8,
     8,
     4,
     304,
     11,
     468017431161,
     {30459941723, 529817184, 1416308231, 865736504, 358845989, 1263198121, 937608016, 1103709785}},
    {"MI355X", "AMD Instinct MI355X", "gfx950", 0x75a3, 1, 8, 4, 256, 9, 1e9, {1e9}},
    {"RX6900XT", "AMD Radeon RX 6900 XT", "gfx1030", 0x73bf, 1, 1, 4, 80, 20},
    {"UNLISTED", "", "gfx90a", 0x1234, 1, 1, 8, 104, 14, 1e9, {1e9}},
    {"NONE"},
};

/* By the real SDK's ids. */
enum { DIMENSION_XCC = 1, DIMENSION_SHADER_ENGINE = 3, DIMENSION_INSTANCE = 7 };

#define CDNA "gfx90a gfx942 gfx950"
#define ALL CDNA " gfx1030"
#define FLOPS(type) \
    {"SQ_INSTS_VALU_ADD_" type, CDNA, "SQ", 1e6}, {"SQ_INSTS_VALU_MUL_" type, CDNA, "SQ", 2e6}, \
        {"SQ_INSTS_VALU_FMA_" type, CDNA, "SQ", 3e6}, \
        {"SQ_INSTS_VALU_TRANS_" type, CDNA, "SQ", 1e6}, \
    { \
        "SQ_INSTS_VALU_MFMA_MOPS_" type, CDNA, "SQ", 5e5 \
    }

/* One with no block is a constant, or has an expression. */
static const struct counter {
    const char *name, *architectures, *block;
    double figure; /* in one unit of work, over all instances */
    const char *expression;
} counters[] = {
    {"GRBM_COUNT", ALL, "GRBM"},
    {"GRBM_GUI_ACTIVE", ALL, "GRBM"},
    {"TA_TA_BUSY", ALL, "TA"},
    {"SQ_WAVES", ALL, "SQ", 4e6},
    {"SQ_WAVES_SAVED", CDNA, "SQ", 96}, /* on every GPU */
    {"SQ_CYCLES", CDNA, "SQ", 1e10},
    {"SQ_WAVE_CYCLES", ALL, "SQ", 8e10},
    {"SQ_WAIT_ANY", ALL, "SQ", 4e10},
    {"SQ_WAIT_INST_ANY", ALL, "SQ", 2e10},
    {"SQ_WAIT_INST_LDS", ALL, "SQ", 8e8},
    {"SQ_INSTS_VALU", ALL, "SQ", 4e8},
    {"SQ_INSTS_SALU", ALL, "SQ", 1e8},
    {"SQ_INSTS_SMEM", ALL, "SQ", 2e7},
    {"SQ_INST_CYCLES_SALU", CDNA, "SQ", 1e8},
    {"SQ_ACTIVE_INST_VALU", CDNA, "SQ", 4e8},
    {"SQ_THREAD_CYCLES_VALU", CDNA, "SQ", 4e8 * 48},
    {"SQ_VALU_MFMA_BUSY_CYCLES", CDNA, "SQ", 1e9},
    {"SQ_INSTS_VALU_MFMA_MOPS_BF16", CDNA, "SQ", 5e5},
    {"SQ_INSTS_VALU_MFMA_MOPS_I8", CDNA, "SQ", 5e5},
    {"SQ_INSTS_VALU_MFMA_MOPS_F8", "gfx942", "SQ", 5e5},
    FLOPS("F16"),
    FLOPS("F32"),
    FLOPS("F64"),
    {"TCC_HIT", CDNA, "TCC", 3e9},
    {"TCC_MISS", CDNA, "TCC", 1e9},
    {"TCC_EA_RDREQ", "gfx90a", "TCC", 2e9},
    {"TCC_EA_RDREQ_32B", "gfx90a", "TCC", 1e8},
    {"TCC_EA_WRREQ", "gfx90a", "TCC", 1e9},
    {"TCC_EA_WRREQ_64B", "gfx90a", "TCC", 9e8},
    {"TCC_EA_RDREQ_DRAM", "gfx90a", "TCC", 1.9e9},
    {"TCC_EA_WRREQ_DRAM", "gfx90a", "TCC", 1e9},
    {"TCC_EA0_RDREQ_DRAM", "gfx942", "TCC", 1.9e9},
    {"TCC_EA0_WRREQ_DRAM", "gfx942", "TCC", 1e9},
    {"TCC_EA0_RDREQ", "gfx942 gfx950", "TCC", 2e9},
    {"TCC_EA0_RDREQ_32B", "gfx942", "TCC"},
    {"TCC_BUBBLE", "gfx942", "TCC", 1.5e9},
    {"TCC_BUBBLE", "gfx950", "TCC"},
    {"TCC_EA0_RDREQ_128B", "gfx950", "TCC", 1.8e9},
    {"TCC_EA0_WRREQ", "gfx942 gfx950", "TCC", 1e9},
    {"TCC_EA0_WRREQ_64B", "gfx942 gfx950", "TCC", 9e8},
    {"TCP_TOTAL_CACHE_ACCESSES", CDNA, "TCP", 1e10},
    {"TCP_TCC_READ_REQ", CDNA, "TCP", 3e9},
    {"TCP_TCC_WRITE_REQ", CDNA, "TCP", 1e9},
    {"GL2C_HIT", "gfx1030", "GL2C"},
    {"GL2C_MISS", "gfx1030", "GL2C"},
    {"GL2C_EA_RDREQ_32B", "gfx1030", "GL2C"},
    {"GL2C_EA_RDREQ_64B", "gfx1030", "GL2C"},
    {"GL2C_EA_RDREQ_96B", "gfx1030", "GL2C"},
    {"GL2C_EA_RDREQ_128B", "gfx1030", "GL2C"},
    {"simd_count", ALL},
    {"simd_per_cu", ALL, NULL, 4},
    {"array_count", ALL},
    {"simd_arrays_per_engine", ALL, NULL, 1},
    {"wave_front_size", ALL, NULL, 64},
    {"max_waves_per_simd", ALL, NULL, 8},
    {"CU_NUM", ALL, NULL, 0, "simd_count/simd_per_cu"},
    {"SE_NUM", ALL, NULL, 0, "array_count/simd_arrays_per_engine"},
    {"SIMD_NUM", ALL, NULL, 0, "simd_count"},
    {"MAX_WAVE_SIZE", ALL, NULL, 64, "wave_front_size"},
    {"TCC_HIT_sum", CDNA, NULL, 3e9, "reduce(TCC_HIT,sum)"},
    {"VALUUtilization", CDNA, NULL, 75,
     "100*reduce(SQ_THREAD_CYCLES_VALU,sum)/(reduce(SQ_ACTIVE_INST_VALU,sum)*MAX_WAVE_SIZE)"},
};

static struct config {
    uint64_t agent, interval, counters[COUNT(counters)];
    size_t count;
} configs[256];
static size_t config_count;

const struct standin_machine *standin_machine(void)
{
    const char *name = getenv("STANDIN_MACHINE");
    const struct standin_machine *machine = machines;

    while (name && strcmp(machine->name, name) != 0)
        machine++;
    return machine;
}

/* With no machine named, there is an MI210 and a GPU whose render node cannot be opened. */
int rocprofiler_query_available_agents(uint32_t version, rocp_on_agents *visit, size_t size,
                                       void *data)
{
    const struct standin_machine *machine = standin_machine();
    bool is_named = getenv("STANDIN_MACHINE");
    unsigned gpus = is_named ? machine->gpus : 2;
    union {
        struct rocp_agent agent;
        struct rocp_agent_identity identity;
    } agents[9] = {{{AGENT_SIZE, standin_agent_handle(STANDIN_CPU), 1, .product = "a CPU"}}};
    const void *pointers[COUNT(agents)] = {agents};

    for (unsigned i = 0; i < gpus; i++) {
        bool is_closed = (!is_named && i) || getenv("STANDIN_NO_RENDER_NODE");

        agents[i + 1].agent =
            (struct rocp_agent){AGENT_SIZE,
                                standin_agent_handle(STANDIN_FIRST_GPU + i),
                                ROCP_AGENT_GPU,
                                .location = is_named || !i ? 0xc100 - 0x1000 * i : 0x2a08,
                                .domain = !is_named && i,
                                .architecture = is_closed ? "" : machine->architecture,
                                .product = is_closed  ? ""
                                           : is_named ? machine->product
                                                      : "Stand-in MI210",
                                .number = (int32_t)i};
        agents[i + 1].identity.device = machine->device_id;
        agents[i + 1].identity.unique_id = 0xabcdef0000000000 + i;
        pointers[i + 1] = &agents[i + 1];
    }
    if (version != ROCP_AGENT_VERSION_0 || size > AGENT_SIZE)
        return FAILS;
    return visit(version, pointers, gpus + 1, data);
}

static const struct counter *counter_of(uint64_t id)
{
    return id - FIRST_COUNTER < COUNT(counters) ? &counters[id - FIRST_COUNTER] : NULL;
}

static bool is_here(uint64_t id)
{
    return counter_of(id) && strstr(counter_of(id)->architectures, standin_machine()->architecture);
}

static bool is_in(const struct counter *counter, const char *block)
{
    return counter->block && !strcmp(counter->block, block);
}

static bool can_stream(uint64_t counter)
{
    return is_here(counter) && !strcmp(standin_machine()->architecture, "gfx942") &&
           counter_of(counter)->block && !is_in(counter_of(counter), "GRBM");
}

static int visit_counters(uint64_t agent, bool (*is_wanted)(uint64_t), rocp_on_counters *visit,
                          void *data)
{
    uint64_t ids[COUNT(counters)];
    size_t count = 0;

    for (uint64_t id = FIRST_COUNTER; counter_of(id); id++)
        if (is_wanted(id))
            ids[count++] = id;
    return count ? visit(agent, ids, count, data) : ROCP_ARCH_NOT_SUPPORTED;
}

int rocprofiler_iterate_agent_supported_counters(uint64_t agent, rocp_on_counters *visit,
                                                 void *data)
{
    return visit_counters(agent, is_here, visit, data);
}

int rocprofiler_spm_iterate_agent_supported_counters(uint64_t agent, rocp_on_counters *visit,
                                                     void *data)
{
    return visit_counters(agent, can_stream, visit, data);
}

int rocprofiler_query_counter_info(uint64_t id, uint32_t version, struct rocp_counter *info)
{
    const struct counter *counter = counter_of(id);

    if (!counter || version != ROCP_COUNTER_INFO_VERSION_0)
        return FAILS;
    *info = (struct rocp_counter){id,
                                  counter->name,
                                  "A counter of the stand-in.",
                                  counter->block ? counter->block : "",
                                  counter->expression ? counter->expression : "",
                                  !counter->block && !counter->expression,
                                  counter->expression != NULL};
    return ROCP_OK;
}

int rocprofiler_iterate_counter_dimensions(uint64_t id, rocp_on_dimensions *visit, void *data)
{
    const struct standin_machine *machine = standin_machine();
    const struct counter *counter = counter_of(id);
    bool is_of_units = is_in(counter, "TA") || is_in(counter, "TCP");
    bool is_of_channels = is_in(counter, "TCC") || is_in(counter, "GL2C");
    struct rocp_dimension dimensions[3] = {{"DIMENSION_INSTANCE", 1, DIMENSION_INSTANCE}};
    size_t count = 1;

    if (is_of_units || is_of_channels)
        dimensions->size = is_of_units ? machine->units_per_engine : 16;
    if (is_of_units || is_in(counter, "SQ"))
        dimensions[count++] = (struct rocp_dimension){"DIMENSION_SHADER_ENGINE", machine->engines,
                                                      DIMENSION_SHADER_ENGINE};
    if (counter->block && machine->dies > 1)
        dimensions[count++] =
            (struct rocp_dimension){"DIMENSION_XCC", machine->dies, DIMENSION_XCC};
    visit(id, dimensions, count, data);
    return ROCP_OK;
}

int rocprofiler_query_record_counter_id(uint64_t instance, uint64_t *id)
{
    *id = instance & ((1 << POSITION_BITS) - 1);
    return ROCP_OK;
}

int rocprofiler_query_record_dimension_position(uint64_t instance, uint64_t dimension,
                                                size_t *position)
{
    *position = instance >> POSITION_BITS * dimension & ((1 << POSITION_BITS) - 1);
    return ROCP_OK;
}

static bool fits_one_pass(const struct config *config)
{
    static const struct {
        const char *block;
        size_t most;
    } limits[] = {{"SQ", 8}, {"TA", 2}, {"TCP", 4}, {"TCC", 4}, {"GL2C", 4}, {"GRBM", 2}};

    for (size_t i = 0; i < COUNT(limits); i++) {
        size_t used = 0;

        for (size_t j = 0; j < config->count; j++)
            used += is_in(counter_of(config->counters[j]), limits[i].block);
        if (used > limits[i].most)
            return false;
    }
    return true;
}

/* A counter that is named twice is counted once. */
int rocprofiler_create_counter_config(uint64_t agent, const uint64_t *ids, size_t count,
                                      uint64_t *id)
{
    struct config config = {agent};
    bool is_chosen[COUNT(counters)] = {0};

    if (*id || config_count == COUNT(configs))
        return FAILS;
    for (size_t i = 0; i < count; i++) {
        if (!is_here(ids[i]))
            return ROCP_NOT_VALID_FOR_AGENT;
        if (!is_chosen[ids[i] - FIRST_COUNTER])
            config.counters[config.count++] = ids[i];
        is_chosen[ids[i] - FIRST_COUNTER] = true;
    }
    if (!fits_one_pass(&config))
        return ROCP_EXCEEDS_HW_LIMIT;
    configs[config_count] = config;
    *id = ++config_count;
    return ROCP_OK;
}

int rocprofiler_spm_query_agent_configurations(uint64_t agent, rocp_on_spm_ranges *visit,
                                               void *data)
{
    const struct rocp_spm_range range = {sizeof(range), ROCP_SPM_INTERVAL_CYCLES, 32, 65504};

    (void)agent;
    return visit((const struct rocp_spm_range *[]){&range}, 1, data);
}

int rocprofiler_spm_create_counter_config(uint64_t agent, const uint64_t *ids, size_t count,
                                          struct rocp_spm_parameter **parameters,
                                          size_t parameter_count, uint64_t *id)
{
    if (!getenv("ROCPROFILER_SPM_BETA_ENABLED"))
        return ROCP_NOT_IMPLEMENTED;
    for (size_t i = 0; i < count; i++)
        if (!can_stream(ids[i]))
            return ROCP_NOT_VALID_FOR_AGENT;

    int status = rocprofiler_create_counter_config(agent, ids, count, id);
    if (status == ROCP_OK && parameter_count && parameters[0]->type == ROCP_SPM_INTERVAL_CYCLES)
        configs[*id - 1].interval = parameters[0]->value;
    return status;
}

size_t standin_config_counters(uint64_t config, const uint64_t **ids)
{
    *ids = configs[config - 1].counters;
    return configs[config - 1].count;
}

uint64_t standin_config_interval(uint64_t config)
{
    return configs[config - 1].interval;
}

static double total_of(const struct counter *counter, uint64_t gpu, double work)
{
    const struct standin_machine *machine = standin_machine();
    const char *name = counter->name;

    if (!strcmp(name, "CU_NUM"))
        return machine->units;
    if (!strcmp(name, "simd_count") || !strcmp(name, "SIMD_NUM"))
        return machine->units * 4;
    if (!strcmp(name, "array_count") || !strcmp(name, "SE_NUM"))
        return machine->engines * machine->dies;
    if (!counter->block && !(counter->expression && strstr(counter->expression, "reduce")))
        return counter->figure;
    if (!machine->active[0] || !work)
        return 0;
    if (is_in(counter, "GRBM"))
        return work * (strcmp(name, "GRBM_COUNT") ? machine->active[gpu] : 2 * machine->active[0]);
    if (gpu && strcmp(name, "SQ_WAVES_SAVED") != 0)
        return 0;
    if (!strcmp(name, "VALUUtilization"))
        return counter->figure;
    return work * (is_in(counter, "TA") ? machine->memory_unit_busy : counter->figure);
}

static struct rocp_shape shape_of(uint64_t counter)
{
    struct rocp_shape shape;

    rocprofiler_iterate_counter_dimensions(counter, rocp_take_shape, &shape);
    return shape;
}

size_t standin_instances(uint64_t counter)
{
    return shape_of(counter).instances;
}

uint64_t standin_instance_id(uint64_t counter, size_t number)
{
    struct rocp_shape shape = shape_of(counter);
    uint64_t id = counter;

    for (size_t i = 0; i < shape.count; number /= shape.dimensions[i++].size)
        id |= number % shape.dimensions[i].size << POSITION_BITS * shape.dimensions[i].id;
    return id;
}

/* Records come in no useful order, and the texture units that a product lacks count nothing. */
struct rocp_count *standin_counts(uint64_t id, double work, size_t *count)
{
    const struct config *config = &configs[id - 1];
    uint64_t gpu = config->agent - standin_agent_handle(STANDIN_FIRST_GPU);
    size_t left = 0;

    for (size_t i = 0; i < config->count; i++)
        left += standin_instances(config->counters[i]);
    *count = left;

    struct rocp_count *records = calloc(left + 1, sizeof(*records));
    for (size_t i = 0; i < config->count; i++) {
        uint64_t counter = config->counters[i];
        uint64_t total = (uint64_t)total_of(counter_of(counter), gpu, work);
        size_t instances = standin_instances(counter);
        size_t working = is_in(counter_of(counter), "TA") ? standin_machine()->units : instances;

        for (size_t number = 0; number < instances; number++) {
            uint64_t share = number < working ? total / working + (number < total % working) : 0;

            records[--left] = (struct rocp_count){standin_instance_id(counter, number),
                                                  (double)share, .agent = config->agent};
        }
    }
    return records;
}
