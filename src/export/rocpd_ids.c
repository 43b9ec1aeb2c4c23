#include "export/rocpd_ids.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "export/rocprof_names.h"

uint32_t rocpd_string(struct rocpd_ids *ids, const char *text)
{
    /* Escaping can make two texts equal, and the table allows each only once. */
    char *valid = text_as_utf8(text);
    uint32_t id = 1 + strset_add(&ids->strings, valid, strlen(valid));

    free(valid);
    for (uint32_t next; (next = (uint32_t)ids->file.batches[ROCPD_STRING].last_id) < id;)
        ROCPD_ADD(&ids->file, ROCPD_STRING, cell_constant(strset_text(&ids->strings, next)));
    return id;
}

struct rocpd_label rocpd_label(struct rocpd_ids *ids, uint32_t label)
{
    struct rocpd_label *known = vec_at(&ids->labels, label);

    if (unlikely(!known->name)) {
        const struct label *named = &ids->run->labels.items[label];

        known->name = rocpd_string(ids, named->name);
        known->category = rocpd_string(ids, ids->is_rocprof ? rocprof_category_of(named)
                                                            : category_name(named->category));
    }
    return *known;
}

static uint32_t node_of(struct rocpd_ids *ids, const char *host)
{
    uint32_t name = rocpd_string(ids, host), node = map_get(&ids->nodes, name);

    if (!node) {
        node = (uint32_t)ROCPD_ADD(&ids->file, ROCPD_NODE,
                                   cell_number((int64_t)(hash_bytes(host, strlen(host), 0) >> 1)),
                                   cell_text(host), cell_constant("Linux"), cell_text(host));
        map_put(&ids->nodes, name, node);
    }
    return node;
}

struct rocpd_owner rocpd_owner(struct rocpd_ids *ids, uint32_t index)
{
    struct rocpd_owner *known = vec_at(&ids->owners, index);
    const struct run_process *process = &ids->run->processes.items[index];

    if (likely(known->process))
        return *known;

    char *command = text_of_command(&process->command);
    char *extra =
        process->rank < 0 ? must_strdup("{}") : must_format("{\"rank\":%d}", process->rank);
    known->node = node_of(ids, process->host ? process->host : "");
    known->process = (uint32_t)ROCPD_ADD(
        &ids->file, ROCPD_PROCESS, cell_number(known->node), cell_id(process->parent_pid),
        cell_number(process->pid ? process->pid : -1),
        process->has_start ? rocpd_time(ids, process->start) : cell_null(),
        process->has_end ? rocpd_time(ids, process->end) : cell_null(), cell_text(command),
        cell_text(extra));
    free(command);
    free(extra);
    return *known;
}

uint32_t rocpd_thread(struct rocpd_ids *ids, uint32_t index)
{
    uint32_t *known = vec_at(&ids->threads, index);

    if (unlikely(!*known)) {
        const struct track *track = &ids->run->tracks.items[index];
        struct rocpd_owner owner = rocpd_owner(ids, track->process);

        *known = (uint32_t)ROCPD_ADD(
            &ids->file, ROCPD_THREAD, cell_number(owner.node), cell_number(owner.process),
            cell_number(track->number ? (int64_t)track->number : -1), cell_text(track->name));
    }
    return *known;
}

uint32_t rocpd_agent(struct rocpd_ids *ids, uint32_t process, uint32_t device)
{
    uint32_t agent = map_get(&ids->agents, map_pair(process, device));

    if (agent)
        return agent;

    struct rocpd_owner owner = rocpd_owner(ids, process);
    bool is_host = device == ROCPD_HOST, is_known = device != ROCPD_UNKNOWN_DEVICE;
    /* The host comes first among all agents. */
    struct rocpd_cell among_all = is_known ? cell_number(is_host ? 0 : device + 1) : cell_null();
    struct rocpd_cell among_kind = is_known ? cell_number(is_host ? 0 : device) : cell_null();
    char *gpu_name = must_format("GPU %u", device);

    agent = (uint32_t)ROCPD_ADD(
        &ids->file, ROCPD_AGENT, cell_number(owner.node), cell_number(owner.process),
        is_known ? cell_constant(is_host ? "CPU" : "GPU") : cell_null(), among_all, among_all,
        among_kind, is_known ? cell_text(is_host ? "CPU" : gpu_name) : cell_null());
    free(gpu_name);
    map_put(&ids->agents, map_pair(process, device), agent);
    return agent;
}

int64_t rocpd_event(struct rocpd_ids *ids, uint32_t category, uint64_t stack_id,
                    uint64_t parent_stack_id, uint64_t flow)
{
    return ROCPD_ADD(&ids->file, ROCPD_EVENT, cell_number(category), cell_id((int64_t)stack_id),
                     cell_id((int64_t)parent_stack_id), cell_id((int64_t)flow), cell_constant("{}"),
                     cell_constant("{}"));
}

void rocpd_ids_free(struct rocpd_ids *ids)
{
    strset_free(&ids->strings);
    vec_free(&ids->owners);
    vec_free(&ids->labels);
    vec_free(&ids->threads);
    map_free(&ids->nodes);
    map_free(&ids->agents);
}
