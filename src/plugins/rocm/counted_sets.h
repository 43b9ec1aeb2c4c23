/* The counters that the recorder wants for each kernel of a GPU, as the SDK knows them. */
#pragma once

#include "plugins/rocm/counters_abi.h"
#include "plugins/rocm/rocm.h"

#define KERNEL_COUNTERS "GPU counters for each kernel"
#define SPM_SAMPLES "SPM samples"

struct counted_set {
    uint32_t number; /* its index in the plan, plus one */
    bool is_streamed;
    uint64_t agent, config, interval_cycles;
    uint32_t column_count;
    struct counted_column {
        char name[WIRE_COUNTER_NAME_SIZE];
        uint64_t counter;
        bool is_found;
        uint32_t twin; /* the next column of the same counter, or 0 */
        struct rocp_shape shape;
    } columns[COUNTER_SET_MAX_COLUMNS];
    struct word_map places; /* of the SDK's instances */
};

extern struct rocp_counter_functions counter_sdk;

/* Makes the set at a GPU's first kernel. NULL if it is not counted; a failure leaves a note. */
struct counted_set *counted_sets_of(uint64_t agent);
/* Fills in the first column and the instance of a record. False if the set has no such place. */
bool counted_sets_place(struct counted_set *set, uint64_t instance, struct column_value *value);
/* Whether the SDK did `action`. If not, a note says why. */
bool counted_sets_succeeded(bool is_streamed, int status, const char *action);
