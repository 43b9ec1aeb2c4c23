/* The rows that events refer to. Each is written when it is first asked for. */
#pragma once

#include "analysis/gpus.h"
#include "export/rocpd/file.h"

struct rocpd_owner {
    uint32_t node, process;
};

struct rocpd_label {
    uint32_t name, category; /* strings */
};

struct rocpd_ids {
    struct run *run;
    bool is_rocprof;
    struct rocpd_file file;
    struct strset strings;
    VEC(struct rocpd_owner) owners;
    VEC(struct rocpd_label) labels;
    id_vec threads;
    struct map nodes, agents, gpu_agents;
};

uint32_t rocpd_string(struct rocpd_ids *ids, const char *text);
/* These take the run's indexes. */
struct rocpd_label rocpd_label(struct rocpd_ids *ids, uint32_t label);
struct rocpd_owner rocpd_owner(struct rocpd_ids *ids, uint32_t process);
uint32_t rocpd_thread(struct rocpd_ids *ids, uint32_t track);
/* The device may be GPU_NO_DEVICE, for the host, or GPU_UNKNOWN_DEVICE. */
uint32_t rocpd_agent(struct rocpd_ids *ids, uint32_t process, uint32_t device);
/* A GPU's metrics and the work that a process gave it share an agent. `link` is a track's `gpu`. */
uint32_t rocpd_agent_of_gpu(struct rocpd_ids *ids, uint32_t process, uint32_t link);
/* Of a track of a GPU's metrics. */
uint32_t rocpd_polled_agent(struct rocpd_ids *ids, uint32_t track);
void rocpd_ids_free(struct rocpd_ids *ids);

/* An event without a call stack. A `flow` of 0 is none. */
int64_t rocpd_event(struct rocpd_ids *ids, uint32_t category, uint64_t stack_id,
                    uint64_t parent_stack_id, uint64_t flow);

/* The same, with a call stack unless that is NULL. */
int64_t rocpd_event_at(struct rocpd_ids *ids, uint32_t category, uint64_t stack_id,
                       uint64_t parent_stack_id, uint64_t flow, const struct stack *stack);

/* On the same clock as the Perfetto trace. */
static inline struct rocpd_cell rocpd_time(const struct rocpd_ids *ids, uint64_t time)
{
    return cell_number((int64_t)(ids->run->start_monotonic_ns + time));
}
