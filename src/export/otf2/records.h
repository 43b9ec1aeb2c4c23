/* Turns the events of one location into OTF2's records. */
#pragma once

#include "export/otf2/definitions.h"

struct otf2_frame {
    uint32_t label;
    OTF2_CallingContextRef context;
    uint64_t first_request; /* of those that it began and has not yet ended */
};

struct otf2_records {
    struct otf2_definitions *definitions;
    OTF2_EvtWriter *writer;
    OTF2_AttributeList *attributes; /* of the next record */
    uint32_t process;
    bool has_contexts;              /* OTF2 forbids plain enters and leaves beside samples */
    OTF2_CallingContextRef context; /* of the last record */
    VEC(struct otf2_frame) open;
    uint64_t requests;
};

void otf2_record(struct otf2_records *records, const struct otf2_event *event);
