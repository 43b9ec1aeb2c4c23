#include "export/rocprofv3/json.h"

#include <ctype.h>

#include "analysis/gpus.h"
#include "base/output.h"
#include "export/json/run.h"
#include "export/json/values.h"
#include "export/rocprofv3/writer.h"

enum agent_type { AGENT_CPU = 1, AGENT_GPU };

struct survey {
    const struct run *run;
    id_vec categories;
};

static void take_note(struct survey *survey, uint32_t track, uint32_t label)
{
    enum category category = survey->run->labels.items[label].category;

    if (category_is_gpu_call(category) || category_is_gpu_work(category) ||
        category_is_gpu_memory(category) || category == CATEGORY_GPU_MARKER ||
        category == CATEGORY_COLLECTIVE)
        *vec_at(&survey->categories, survey->run->tracks.items[track].process) |= 1U << category;
}

static void survey_region(void *context, const struct region *region)
{
    take_note(context, region->track, region->label);
}

static void survey_slice(void *context, const struct slice *slice)
{
    take_note(context, slice->track, slice->label);
}

static void survey_mark(void *context, const struct instant *mark)
{
    take_note(context, mark->track, mark->label);
}

id_vec rocprofv3_survey(struct run *run)
{
    static const struct visitor visitor = {
        .end = survey_region, .slice = survey_slice, .mark = survey_mark};
    struct survey survey = {.run = run};

    replay(run, &SELECT_ALL, &visitor, &survey, "reading the recording");
    vec_at(&survey.categories, run->processes.count);
    return survey.categories;
}

/* Frees the value. */
static void put_member(FILE *out, const char *key, json_t *value)
{
    fprintf(out, "\"%s\":", key);
    json_dumpf(value, out, JSON_COMPACT);
    fputs(",\n", out);
    json_decref(value);
}

static json_t *metadata_of(const struct results_writer *writer, const struct run_process *process)
{
    json_t *command = json_array();

    vec_each (word, &process->command)
        json_array_append_new(command, string(*word));
    return OBJECT(
        {"node", OBJECT({"hostname", string(process->host ? process->host : "")})},
        {"pid", json_integer(process->pid)},
        {"init_time",
         process->has_start ? count(results_time(writer, process->start)) : json_null()},
        {"fini_time", process->has_end ? count(results_time(writer, process->end)) : json_null()},
        {"command", command}, {"written_by", string("sonde " SONDE_VERSION)});
}

static json_t *health_of(const struct profile *profile)
{
    return OBJECT({"complete", json_boolean(profile->health.is_complete)},
                  {"events_lost", count(profile->health.events_lost)},
                  {"unavailable", json_of_notes(profile->run)});
}

/* To rocprofv3 a GPU's name is its architecture, which only counters tell. */
static const char *agent_name(const struct run *run, size_t gpu)
{
    vec_each (of, &run->counter_sets)
        if (of->gpu == gpu + 1 && *of->set.architecture)
            return of->set.architecture;
    return run->gpus.items[gpu].name;
}

static json_t *agents_of(const struct run *run, const struct run_process *process)
{
    json_t *agents = json_array();

    json_array_append_new(agents, OBJECT({"id", OBJECT({"handle", count(HOST_AGENT)})},
                                         {"type", count(AGENT_CPU)}, {"name", string("CPU")},
                                         {"node_id", count(0)}, {"logical_node_id", count(0)},
                                         {"logical_node_type_id", count(0)},
                                         {"gpu_index", json_integer(-1)}));
    for (uint32_t i = 0; i < run->gpus.count; i++) {
        const struct gpu *gpu = &run->gpus.items[i];

        if (process->host && strcmp(gpu->host, process->host) != 0)
            continue;
        json_array_append_new(
            agents,
            OBJECT({"id", OBJECT({"handle", count(results_agent(i + 1))})},
                   {"type", count(AGENT_GPU)}, {"name", string(agent_name(run, i))},
                   {"node_id", count(gpu->index + 1ULL)},
                   {"logical_node_id", count(gpu->index + 1ULL)},
                   {"logical_node_type_id", count(gpu->index)}, {"gpu_index", count(gpu->index)},
                   {"vendor_name", string(gpu->vendor)}, {"product_name", string(gpu->name)},
                   {"pci", gpu->pci ? string(gpu_address(gpu).text) : json_null()}));
    }
    return agents;
}

/* `void a::scale<float>(float*)` gives `scale`. */
static json_t *truncated(const char *name)
{
    size_t end = strlen(name), start;

    for (int depth = 0; end && (depth || strchr(")>", name[end - 1])); end--)
        depth += !!strchr(")>", name[end - 1]) - !!strchr("(<", name[end - 1]);
    for (start = end; start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_');)
        start--;
    return start < end ? json_stringn(name + start, end - start) : string(name);
}

/* Readers index it by kernel id, so the first is empty. */
static json_t *symbols_of(const struct strset *kernels)
{
    json_t *symbols = json_array();

    for (uint32_t id = 0; id <= kernels->texts.count; id++) {
        const char *name = strset_text(kernels, id);

        json_array_append_new(symbols,
                              OBJECT({"kernel_id", count(id)}, {"kernel_name", string(name)},
                                     {"formatted_kernel_name", string(name)},
                                     {"demangled_kernel_name", string(name)},
                                     {"truncated_kernel_name", truncated(name)}));
    }
    return symbols;
}

/* The records come before the lists of what they name, which are known only then. */
static int put_results(struct results_writer *writer, const struct profile *profile)
{
    const struct run_process *process = &writer->run->processes.items[writer->choice.process];
    FILE *out = writer->out;

    fputs("{\"rocprofiler-sdk-tool\":[{\n", out);
    put_member(out, "metadata", metadata_of(writer, process));
    put_member(out, "health", health_of(profile));
    put_member(out, "agents", agents_of(writer->run, process));
    results_put_counters(writer);
    fputs(",\n\"buffer_records\":{", out);
    results_put_traces(writer);
    fputs("},\n\"callback_records\":{", out);

    int status = results_put_counts(writer);
    fputs("},\n\"strings\":{", out);
    results_put_trace_strings(writer);
    fputs("},\n", out);
    put_member(out, "kernel_symbols", symbols_of(&writer->kernels));
    fputs("\"code_objects\":[],\"host_functions\":[],\"summary\":[]}]}\n", out);
    return status;
}

int rocprofv3_write_json(const struct profile *profile, struct rocprofv3_choice choice,
                         const char *path)
{
    struct output output;
    int status = output_open(&output, path);

    if (status)
        return status;

    struct results_writer writer = {output.stream, profile->run, counter_history_of(profile->run),
                                    .choice = choice};
    status = output_close(&output, put_results(&writer, profile));
    strset_free(&writer.kernels);
    strset_free(&writer.counters);
    for (size_t i = 0; i < KIND_COUNT; i++)
        strset_free(&writer.operations[i]);
    return status;
}
