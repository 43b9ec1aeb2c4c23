#include "export/otf2/definitions.h"

#include "base/text.h"

/* A definition must fit the smallest chunk, at up to four bytes a character. */
#define MOST_CHARACTERS 32768

/* References count from 0 in the order of first use. True if this is that. */
static bool is_new(struct map *map, uint64_t key, uint32_t *reference)
{
    uint32_t link = map_get(map, key);

    *reference = link ? link - 1 : (uint32_t)map->count;
    if (!link)
        map_put(map, key, *reference + 1);
    return !link;
}

OTF2_StringRef otf2_string(struct otf2_definitions *definitions, const char *text)
{
    size_t known = definitions->strings.texts.count;
    uint32_t id = text ? strset_add(&definitions->strings, text, strlen(text)) : 0;

    if (id > known) {
        char *valid = text_for_terminal(text);

        text_shorten(valid, MOST_CHARACTERS);
        DEFINE(definitions, String, id, valid);
        free(valid);
    }
    return id;
}

static OTF2_RegionRef define_region(struct otf2_definitions *definitions, const char *name,
                                    const char *description, struct otf2_role role,
                                    const char *file, uint32_t line)
{
    OTF2_StringRef title = otf2_string(definitions, name);

    definitions->paradigms |= 1U << role.paradigm;
    DEFINE(definitions, Region, definitions->region_count, title, title,
           otf2_string(definitions, description), role.role, role.paradigm, OTF2_REGION_FLAG_NONE,
           file && *file ? otf2_string(definitions, file) : OTF2_UNDEFINED_STRING, line, 0);
    return definitions->region_count++;
}

struct otf2_region otf2_region(struct otf2_definitions *definitions, uint32_t label)
{
    struct otf2_region *region = vec_at(&definitions->labels, label);
    const struct label *known = &definitions->run->labels.items[label];

    if (!region->is_defined) {
        region->is_defined = true;
        region->role = otf2_role_of(definitions->run, known);
        region->reference = define_region(definitions, known->name,
                                          label_is_switched_off(known)
                                              ? "switched off during the run, so calls are missing"
                                              : category_name(known->category),
                                          region->role, known->site ? known->site->file : NULL,
                                          known->site ? known->site->line : 0);
    }
    return *region;
}

static OTF2_RegionRef region_of_function(struct otf2_definitions *definitions, uint32_t index)
{
    const struct function *function = &definitions->run->functions.items[index];
    const struct otf2_role role = {OTF2_PARADIGM_SAMPLING, .role = OTF2_REGION_ROLE_FUNCTION};
    uint32_t link = map_get(&definitions->functions, index);

    if (!link) {
        link = 1 + define_region(definitions, function->name, function->module, role, NULL, 0);
        map_put(&definitions->functions, index, link);
    }
    return link - 1;
}

OTF2_SourceCodeLocationRef otf2_source(struct otf2_definitions *definitions, uint32_t stack)
{
    const struct stack *place = &definitions->run->stacks.items[stack];
    uint32_t reference;

    if (!place->line || !place->file || !*place->file)
        return OTF2_UNDEFINED_SOURCE_CODE_LOCATION;

    OTF2_StringRef file = otf2_string(definitions, place->file);
    if (is_new(&definitions->sources, map_pair(file, place->line), &reference))
        DEFINE(definitions, SourceCodeLocation, reference, file, place->line);
    return reference;
}

OTF2_AttributeRef otf2_attribute(struct otf2_definitions *definitions, const char *name,
                                 OTF2_Type type)
{
    OTF2_StringRef title = otf2_string(definitions, name);
    uint32_t reference;

    if (is_new(&definitions->attributes, map_pair(title, type), &reference))
        DEFINE(definitions, Attribute, reference, title, 0, type);
    return reference;
}

OTF2_MetricRef otf2_metric(struct otf2_definitions *definitions, uint32_t label, bool is_growth)
{
    const struct label *known = &definitions->run->labels.items[label];
    uint32_t reference;

    if (!is_new(&definitions->metrics, map_pair(label, is_growth), &reference))
        return reference;
    DEFINE(definitions, MetricMember, reference, otf2_string(definitions, known->name),
           otf2_string(definitions, known->description),
           known->category == CATEGORY_COUNTER ? OTF2_METRIC_TYPE_PAPI
           : known->category == CATEGORY_USER  ? OTF2_METRIC_TYPE_USER
                                               : OTF2_METRIC_TYPE_OTHER,
           is_growth ? OTF2_METRIC_ACCUMULATED_LAST : OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_DOUBLE,
           OTF2_BASE_DECIMAL, 0, otf2_string(definitions, known->unit));
    DEFINE(definitions, MetricClass, reference, 1, &reference, OTF2_METRIC_ASYNCHRONOUS,
           known->category == CATEGORY_GPU_METRIC ? OTF2_RECORDER_KIND_GPU
                                                  : OTF2_RECORDER_KIND_CPU);
    return reference;
}

OTF2_InterruptGeneratorRef otf2_generator(struct otf2_definitions *definitions,
                                          const struct otf2_event *sample)
{
    const struct run *run = definitions->run;
    uint32_t reference;

    if (!is_new(&definitions->generators, map_pair(sample->step, sample->label), &reference))
        return reference;
    if (sample->step == STEP_OVERFLOW)
        DEFINE(definitions, InterruptGenerator, reference,
               otf2_string(definitions, run->labels.items[sample->label].name),
               OTF2_INTERRUPT_GENERATOR_MODE_COUNT, OTF2_BASE_DECIMAL, 0, sample->bytes);
    else
        DEFINE(definitions, InterruptGenerator, reference,
               otf2_string(definitions, sample->step == STEP_WAIT_SAMPLE ? "Waits" : "CPU samples"),
               OTF2_INTERRUPT_GENERATOR_MODE_TIME, OTF2_BASE_DECIMAL, -9, run->sample_period_ns);
    return reference;
}

/* The recording does not say which file a call used. */
OTF2_IoHandleRef otf2_file_handle(struct otf2_definitions *definitions, uint32_t process)
{
    uint32_t reference;

    if (!is_new(&definitions->file_handles, process, &reference))
        return reference;
    if (!reference)
        DEFINE(definitions, IoParadigm, 0, otf2_string(definitions, "MPI-IO"),
               otf2_string(definitions, "MPI I/O"), OTF2_IO_PARADIGM_CLASS_PARALLEL,
               OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
    DEFINE(definitions, IoHandle, reference, otf2_string(definitions, "all files"),
           OTF2_UNDEFINED_IO_FILE, 0, OTF2_IO_HANDLE_FLAG_PRE_CREATED, OTF2_UNDEFINED_COMM,
           OTF2_UNDEFINED_IO_HANDLE);
    DEFINE(definitions, IoPreCreatedHandleState, reference, OTF2_IO_ACCESS_MODE_READ_WRITE,
           OTF2_IO_STATUS_FLAG_NONE);
    return reference;
}

OTF2_CommRef otf2_comm(struct otf2_definitions *definitions, struct otf2_comm comm)
{
    uint32_t link =
        comm.members ? 1 + (uint32_t)(comm.members - definitions->run->communicators.items) : 0;
    uint32_t reference;

    if (is_new(&definitions->comm_ids, map_pair(link, comm.paradigm), &reference))
        vec_push(&definitions->comms, comm);
    return reference;
}

OTF2_RmaWinRef otf2_window(struct otf2_definitions *definitions, OTF2_CommRef comm)
{
    uint32_t reference;

    if (is_new(&definitions->window_ids, comm, &reference))
        vec_push(&definitions->windows, comm);
    return reference;
}

static uint32_t depth_of(const struct otf2_definitions *definitions, OTF2_CallingContextRef context)
{
    return context == NO_CONTEXT ? 0 : definitions->contexts.items[context].depth;
}

static OTF2_CallingContextRef extend(struct otf2_definitions *definitions,
                                     OTF2_CallingContextRef parent, OTF2_RegionRef region,
                                     OTF2_SourceCodeLocationRef source)
{
    uint32_t frame, reference;

    is_new(&definitions->frames, map_pair(region, source), &frame);
    if (is_new(&definitions->context_ids, map_pair(parent, frame), &reference)) {
        vec_push(&definitions->contexts,
                 (struct otf2_context){parent, depth_of(definitions, parent) + 1});
        DEFINE(definitions, CallingContext, reference, region, source, parent);
    }
    return reference;
}

OTF2_CallingContextRef otf2_context_of_region(struct otf2_definitions *definitions,
                                              OTF2_CallingContextRef parent, uint32_t label)
{
    return extend(definitions, parent, otf2_region(definitions, label).reference,
                  OTF2_UNDEFINED_SOURCE_CODE_LOCATION);
}

/* MPI_Send goes by PMPI_Send too. */
static bool is_function_of(const char *function, const struct label *label)
{
    return !strcmp(function, label->name) || (label->category == CATEGORY_MPI && *function == 'P' &&
                                              !strcmp(function + 1, label->name));
}

OTF2_CallingContextRef otf2_context_of_stack(struct otf2_definitions *definitions,
                                             OTF2_CallingContextRef parent, uint32_t label,
                                             uint32_t stack)
{
    const struct run *run = definitions->run;
    uint32_t link = map_get(&definitions->sampled_contexts, map_pair(parent, stack));
    OTF2_CallingContextRef context = parent;
    id_vec functions = {0};

    if (link)
        return link - 1;
    /* A region that is a function of the stack already stands for it and its callers. */
    for (uint32_t path = run->stacks.items[stack].path; path;
         path = run->paths.items[path].caller) {
        uint32_t function = run->paths.items[path].function;

        if (label && is_function_of(run->functions.items[function].name, &run->labels.items[label]))
            break;
        vec_push(&functions, function);
    }
    if (!functions.count && parent == NO_CONTEXT)
        vec_push(&functions, 0);
    for (size_t i = functions.count; i--;)
        context = extend(definitions, context, region_of_function(definitions, functions.items[i]),
                         i ? OTF2_UNDEFINED_SOURCE_CODE_LOCATION : otf2_source(definitions, stack));
    vec_free(&functions);
    map_put(&definitions->sampled_contexts, map_pair(parent, stack), context + 1);
    return context;
}

uint32_t otf2_unwind_distance(const struct otf2_definitions *definitions,
                              OTF2_CallingContextRef from, OTF2_CallingContextRef to)
{
    uint32_t distance = 1;

    while (from != to) {
        if (depth_of(definitions, from) > depth_of(definitions, to)) {
            from = definitions->contexts.items[from].parent;
        } else {
            to = definitions->contexts.items[to].parent;
            distance++;
        }
    }
    return distance;
}

void otf2_definitions_free(struct otf2_definitions *definitions)
{
    struct map *maps[] = {
        &definitions->functions,   &definitions->sources,          &definitions->frames,
        &definitions->context_ids, &definitions->sampled_contexts, &definitions->attributes,
        &definitions->metrics,     &definitions->generators,       &definitions->file_handles,
        &definitions->comm_ids,    &definitions->window_ids};

    for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
        map_free(maps[i]);
    strset_free(&definitions->strings);
    vec_free(&definitions->labels);
    vec_free(&definitions->contexts);
    vec_free(&definitions->comms);
    vec_free(&definitions->windows);
}
