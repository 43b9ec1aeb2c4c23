/* What the stand-in for rocprofiler-sdk gives the stand-in for HIP, in place of wrapped tables. */
#pragma once

#include <stdbool.h>

#include "plugins/rocm/counters_abi.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FAILS 1

enum standin_agent { STANDIN_CPU, STANDIN_FIRST_GPU, STANDIN_SECOND_GPU };

/* Kinds and operations are given by name. */
struct standin_hooks {
    void (*call)(const char *kind, const char *operation, uint32_t phase, void *payload,
                 uint64_t *kept);
    /* The SDK fills in the `struct rocp_work` that the record begins with. */
    void (*enqueue)(const char *kind, const char *operation, struct rocp_work *record,
                    int64_t delay_ns, uint64_t duration_ns);
    uint64_t (*agent)(unsigned agent);
    void (*drop)(uint64_t records);
    void (*wait_for_flush)(void);
};

/* Leaves the SDK's hooks in `tables`, if there is a tool. */
int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version,
                                           void **tables, uint64_t count, void *id);

/* The rest is between the files of the stand-in SDK. */

/* What STANDIN_MACHINE names. */
struct standin_machine {
    const char *name, *product, *architecture;
    uint16_t device_id;
    unsigned gpus, dies, engines, units, units_per_engine; /* `engines` are those of one die */
    double memory_unit_busy, active[8]; /* cycles in one unit of work: of GPU 0, and of each */
};

const struct standin_machine *standin_machine(void);
uint64_t standin_agent_handle(unsigned agent);
bool standin_is_configuring(void);
bool standin_is_started(uint64_t context);
size_t standin_config_counters(uint64_t config, const uint64_t **ids);
/* The cycles between the samples of a config for SPM. */
uint64_t standin_config_interval(uint64_t config);
size_t standin_instances(uint64_t counter);
uint64_t standin_instance_id(uint64_t counter, size_t number);
/* The records of a config after some units of work, in memory from malloc. */
struct rocp_count *standin_counts(uint64_t config, double work, size_t *count);
/* Starts or stops the device counting of a context, if it has any. */
int standin_switch_device_counting(uint64_t context, bool is_on);
