#include "export/rocpd/ids.h"

#include <jansson.h>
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

/* `gpu` is NULL if nothing is known of it. */
static uint32_t add_agent(struct rocpd_ids *ids, uint32_t process, uint32_t device,
                          const struct gpu *gpu)
{
    struct rocpd_owner owner = rocpd_owner(ids, process);
    bool is_host = device == GPU_NO_DEVICE, is_known = device != GPU_UNKNOWN_DEVICE;
    /* The host comes first among all agents. */
    struct rocpd_cell among_all = is_known ? cell_number(is_host ? 0 : device + 1) : cell_null();
    struct rocpd_cell among_kind = is_known ? cell_number(is_host ? 0 : device) : cell_null();
    char *gpu_name = must_format("GPU %u", device);
    char *extra = gpu && gpu->pci ? must_format("{\"pci\":\"%s\"}", gpu_address(gpu).text)
                                  : must_strdup("{}");
    uint32_t agent = (uint32_t)ROCPD_ADD(
        &ids->file, ROCPD_AGENT, cell_number(owner.node), cell_number(owner.process),
        is_known ? cell_constant(is_host ? "CPU" : "GPU") : cell_null(), among_all, among_all,
        among_kind, is_known ? cell_text(is_host ? "CPU" : gpu_name) : cell_null(),
        gpu && *gpu->vendor ? cell_text(gpu->vendor) : cell_null(),
        gpu && *gpu->name ? cell_text(gpu->name) : cell_null(), cell_text(extra));

    free(gpu_name);
    free(extra);
    return agent;
}

uint32_t rocpd_agent_of_gpu(struct rocpd_ids *ids, uint32_t process, uint32_t link)
{
    const struct gpu *gpu = &ids->run->gpus.items[link - 1];

    if (!map_get(&ids->gpu_agents, map_pair(process, link)))
        map_put(&ids->gpu_agents, map_pair(process, link),
                add_agent(ids, process, gpu->index, gpu));
    return map_get(&ids->gpu_agents, map_pair(process, link));
}

uint32_t rocpd_agent(struct rocpd_ids *ids, uint32_t process, uint32_t device)
{
    uint32_t agent = map_get(&ids->agents, map_pair(process, device));

    if (agent)
        return agent;
    vec_each (track, &ids->run->tracks)
        if (track->kind == TRACK_GPU_STREAM && track->gpu && track->process == process &&
            track->device == device)
            agent = rocpd_agent_of_gpu(ids, process, track->gpu);
    agent = agent ? agent : add_agent(ids, process, device, NULL);
    map_put(&ids->agents, map_pair(process, device), agent);
    return agent;
}

uint32_t rocpd_polled_agent(struct rocpd_ids *ids, uint32_t index)
{
    const struct track *track = &ids->run->tracks.items[index];

    return track->gpu ? rocpd_agent_of_gpu(ids, track->process, track->gpu)
                      : rocpd_agent(ids, track->process, GPU_UNKNOWN_DEVICE);
}

/* An empty text is an unknown, and is left out. */
static void set_text(json_t *object, const char *key, const char *text)
{
    char *valid = text_as_utf8(text);

    if (*valid && json_object_set_new(object, key, json_string(valid)))
        out_of_memory();
    free(valid);
}

/* Frees the value. */
static char *text_of_json(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);

    if (!text)
        out_of_memory();
    json_decref(value);
    return text;
}

static char *call_stack_of(const struct run *run, const struct stack *stack)
{
    json_t *frames = json_array();

    for (uint32_t at = stack->path; at; at = run->paths.items[at].caller) {
        const struct function *function = &run->functions.items[run->paths.items[at].function];
        json_t *frame = json_object();

        set_text(frame, "name", function->name);
        set_text(frame, "module", function->module);
        if (json_array_append_new(frames, frame))
            out_of_memory();
    }
    return text_of_json(frames);
}

static char *line_info_of(const struct stack *stack)
{
    json_t *place = json_object();

    set_text(place, "file", stack->file ? stack->file : "");
    if (stack->line && json_object_set_new(place, "line", json_integer(stack->line)))
        out_of_memory();
    return text_of_json(place);
}

int64_t rocpd_event_at(struct rocpd_ids *ids, uint32_t category, uint64_t stack_id,
                       uint64_t parent_stack_id, uint64_t flow, const struct stack *stack)
{
    if (!stack)
        return rocpd_event(ids, category, stack_id, parent_stack_id, flow);

    char *call_stack = call_stack_of(ids->run, stack), *line_info = line_info_of(stack);
    int64_t event = ROCPD_ADD(&ids->file, ROCPD_EVENT, cell_number(category),
                              cell_id((int64_t)stack_id), cell_id((int64_t)parent_stack_id),
                              cell_id((int64_t)flow), cell_text(call_stack), cell_text(line_info));
    free(call_stack);
    free(line_info);
    return event;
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
    map_free(&ids->gpu_agents);
}
