/* What the parts of results.json share. Each list of records is one replay of the run. */
#pragma once

#include <inttypes.h>

#include "analysis/counter_history.h"
#include "export/rocprofv3/json.h"

/* The numbers that rocprofiler-sdk 1.0 gives to kinds of records. */
enum results_kind {
    KIND_HSA_CORE_API = 1,
    KIND_HSA_AMD_EXT_API,
    KIND_HSA_IMAGE_EXT_API,
    KIND_HSA_FINALIZE_EXT_API,
    KIND_HIP_RUNTIME_API,
    KIND_HIP_COMPILER_API,
    KIND_MARKER_CORE_API,
    KIND_MEMORY_COPY = 10,
    KIND_KERNEL_DISPATCH,
    KIND_SCRATCH_MEMORY,
    KIND_RCCL_API = 14,
    KIND_MEMORY_ALLOCATION = 16,
    KIND_COUNT
};

#define HOST_AGENT 1U
#define HANDLE "{\"handle\":%" PRIu64 "}"

struct results_writer {
    FILE *out;
    struct run *run;
    struct counter_history *history; /* NULL if there are no counters, or a note says why */
    struct rocprofv3_choice choice;
    struct strset kernels, counters, operations[KIND_COUNT];
    uint64_t dispatches;                   /* the last id that was given */
    uint64_t correlations, before_markers; /* likewise, for records that have none of their own */
    bool has_item;                         /* the open list has */
};

/* A kernel's run. Its id counts the kernels of its process, in the order of a replay. */
struct dispatch {
    struct slice slice;
    uint64_t id;
};

static inline void results_begin_list(struct results_writer *writer, const char *key)
{
    fprintf(writer->out, "\"%s\":[", key);
    writer->has_item = false;
}

/* Each is on a line of its own, for grep and for editors. */
static inline void results_begin_item(struct results_writer *writer)
{
    fputs(writer->has_item ? ",\n{" : "\n{", writer->out);
    writer->has_item = true;
}

static inline uint64_t results_time(const struct results_writer *writer, uint64_t time)
{
    return writer->run->start_monotonic_ns + time;
}

/* `gpu` is an index plus one, or 0 if it is not known. */
static inline uint64_t results_agent(uint32_t gpu)
{
    return gpu ? HOST_AGENT + gpu : 0;
}

/* Ids count from 1, and 0 is the empty name. */
static inline uint64_t results_id(struct strset *names, const char *name)
{
    return strset_add(names, name, strlen(name));
}

/* These put keys with their values, and a comma after each. */
void results_put_span(struct results_writer *writer, uint64_t flow, uint64_t start, uint64_t end);
void results_put_launcher(struct results_writer *writer, const struct slice *slice);
/* With no comma after it. */
void results_put_dispatch_info(struct results_writer *writer, const struct dispatch *dispatch);

/* The contents of `buffer_records`, which must come before those of `callback_records`. */
void results_put_traces(struct results_writer *writer);
int results_put_counts(struct results_writer *writer);
/* The lists that those refer to. */
void results_put_trace_strings(struct results_writer *writer);
void results_put_counters(struct results_writer *writer);
