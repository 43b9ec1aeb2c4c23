/* An archive's definitions. Each function gives a reference, and defines it on its first use. */
#pragma once

#include "export/otf2/events.h"
#include "export/otf2/roles.h"

#define DEFINE(definitions, kind, ...) \
    otf2.GlobalDefWriter_Write##kind((definitions)->writer, __VA_ARGS__)

#define NO_CONTEXT OTF2_UNDEFINED_CALLING_CONTEXT

struct otf2_region {
    bool is_defined;
    OTF2_RegionRef reference;
    struct otf2_role role;
};

struct otf2_context {
    OTF2_CallingContextRef parent;
    uint32_t depth;
};

struct otf2_comm {
    const struct communicator *members; /* NULL for all ranks */
    OTF2_Paradigm paradigm;
};

struct otf2_definitions {
    const struct run *run;
    OTF2_GlobalDefWriter *writer;
    struct strset strings;
    uint32_t region_count;
    VEC(struct otf2_region) labels;
    VEC(struct otf2_context) contexts;
    struct map functions, sources, frames, context_ids, sampled_contexts;
    struct map attributes, metrics, generators, file_handles, comm_ids, window_ids;
    /* These wait for the locations, which wait for their events. */
    VEC(struct otf2_comm) comms;
    id_vec windows; /* the comm of each */
    uint32_t paradigms;
};

OTF2_StringRef otf2_string(struct otf2_definitions *definitions, const char *text);
struct otf2_region otf2_region(struct otf2_definitions *definitions, uint32_t label);
/* Undefined if the stack has no line. */
OTF2_SourceCodeLocationRef otf2_source(struct otf2_definitions *definitions, uint32_t stack);
OTF2_AttributeRef otf2_attribute(struct otf2_definitions *definitions, const char *name,
                                 OTF2_Type type);
OTF2_MetricRef otf2_metric(struct otf2_definitions *definitions, uint32_t label, bool is_growth);
OTF2_InterruptGeneratorRef otf2_generator(struct otf2_definitions *definitions,
                                          const struct otf2_event *sample);
OTF2_IoHandleRef otf2_file_handle(struct otf2_definitions *definitions, uint32_t process);
OTF2_CommRef otf2_comm(struct otf2_definitions *definitions, struct otf2_comm comm);
OTF2_RmaWinRef otf2_window(struct otf2_definitions *definitions, OTF2_CommRef comm);

OTF2_CallingContextRef otf2_context_of_region(struct otf2_definitions *definitions,
                                              OTF2_CallingContextRef parent, uint32_t label);
/* `label` is that of the region of `parent`, or 0. */
OTF2_CallingContextRef otf2_context_of_stack(struct otf2_definitions *definitions,
                                             OTF2_CallingContextRef parent, uint32_t label,
                                             uint32_t stack);
/* One more than the number of frames that were entered on the way. */
uint32_t otf2_unwind_distance(const struct otf2_definitions *definitions,
                              OTF2_CallingContextRef from, OTF2_CallingContextRef to);

void otf2_definitions_free(struct otf2_definitions *definitions);
