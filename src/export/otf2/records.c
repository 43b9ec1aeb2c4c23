#include "export/otf2/records.h"

#include "analysis/ranks.h"

#define WRITE(kind, ...) otf2.EvtWriter_##kind(records->writer, records->attributes, __VA_ARGS__)

static void attach(struct otf2_records *records, const char *name, OTF2_Type type,
                   OTF2_AttributeValue value)
{
    OTF2_AttributeRef attribute = otf2_attribute(records->definitions, name, type);

    if (!otf2.AttributeList_TestAttributeByID(records->attributes, attribute))
        otf2.AttributeList_AddAttribute(records->attributes, attribute, type, value);
}

static void attach_argument(struct otf2_records *records, const struct argument *argument)
{
    static const OTF2_Type types[] = {
        [ARGUMENT_SIGNED] = OTF2_TYPE_INT64, [ARGUMENT_UNSIGNED] = OTF2_TYPE_UINT64,
        [ARGUMENT_REAL] = OTF2_TYPE_DOUBLE,  [ARGUMENT_POINTER] = OTF2_TYPE_UINT64,
        [ARGUMENT_TEXT] = OTF2_TYPE_STRING,
    };
    OTF2_AttributeValue value = {.uint64 = argument->bits};

    if (argument->type == ARGUMENT_TEXT)
        value.stringRef = otf2_string(records->definitions, argument->text);
    attach(records, argument->name, types[argument->type], value);
}

static struct otf2_frame innermost(const struct otf2_records *records)
{
    return records->open.count ? *vec_last(&records->open)
                               : (struct otf2_frame){.context = NO_CONTEXT};
}

static uint32_t move_to(struct otf2_records *records, OTF2_CallingContextRef context)
{
    uint32_t distance = otf2_unwind_distance(records->definitions, records->context, context);

    records->context = context;
    return distance;
}

static void enter(struct otf2_records *records, const struct otf2_event *event)
{
    struct otf2_definitions *definitions = records->definitions;
    OTF2_SourceCodeLocationRef source = otf2_source(definitions, event->stack);
    struct otf2_frame frame = {event->label, NO_CONTEXT, records->requests};

    if (source != OTF2_UNDEFINED_SOURCE_CODE_LOCATION)
        attach(records, "SOURCE_CODE_LOCATION", OTF2_TYPE_SOURCE_CODE_LOCATION,
               (OTF2_AttributeValue){.sourceCodeLocationRef = source});
    if (records->has_contexts) {
        frame.context =
            otf2_context_of_region(definitions, innermost(records).context, event->label);
        WRITE(CallingContextEnter, event->time, frame.context, move_to(records, frame.context));
    } else {
        WRITE(Enter, event->time, otf2_region(definitions, event->label).reference);
    }
    vec_push(&records->open, frame);
}

static void leave(struct otf2_records *records, const struct otf2_event *event)
{
    if (records->has_contexts)
        WRITE(CallingContextLeave, event->time, innermost(records).context);
    else
        WRITE(Leave, event->time, otf2_region(records->definitions, event->label).reference);
    records->open.count -= records->open.count > 0;
    records->context = innermost(records).context;
}

static void sample(struct otf2_records *records, const struct otf2_event *event)
{
    struct otf2_frame around = innermost(records);
    OTF2_CallingContextRef context =
        otf2_context_of_stack(records->definitions, around.context, around.label, event->stack);

    WRITE(CallingContextSample, event->time, context, move_to(records, context),
          otf2_generator(records->definitions, event));
}

/* An exchange in OTF2's terms. */
struct transfer {
    const struct otf2_event *event;
    struct otf2_role role;
    OTF2_CommRef comm;
    uint32_t peer; /* within the communicator */
    uint64_t request;
};

static void address(struct otf2_definitions *definitions, struct transfer *transfer)
{
    const struct otf2_event *event = transfer->event;
    const struct communicator *members = run_communicator(definitions->run, event->group);
    bool is_shmem = transfer->role.paradigm == OTF2_PARADIGM_SHMEM;

    transfer->peer = OTF2_COLLECTIVE_ROOT_NONE;
    if (event->peer != EXCHANGE_NO_PEER) {
        transfer->peer = members ? communicator_index_of(members, event->peer) : EXCHANGE_NO_PEER;
        if (transfer->peer == EXCHANGE_NO_PEER) {
            members = NULL;
            transfer->peer = event->peer;
        }
    }
    transfer->comm =
        otf2_comm(definitions,
                  (struct otf2_comm){members, is_shmem ? OTF2_PARADIGM_SHMEM : OTF2_PARADIGM_MPI});
}

static void write_message(struct otf2_records *records, const struct transfer *message)
{
    const struct otf2_event *event = message->event;
    bool is_begin = event->step == STEP_EXCHANGE_BEGIN,
         is_send = event->exchange_kind == EXCHANGE_SEND;
    uint32_t tag = (uint32_t)event->tag;

    if (message->role.is_blocking) {
        if (is_send && is_begin)
            WRITE(MpiSend, event->time, message->peer, message->comm, tag, event->bytes);
        else if (!is_send && !is_begin)
            WRITE(MpiRecv, event->time, message->peer, message->comm, tag, event->bytes);
    } else if (is_send && is_begin) {
        WRITE(MpiIsend, event->time, message->peer, message->comm, tag, event->bytes,
              message->request);
    } else if (is_send) {
        WRITE(MpiIsendComplete, event->time, message->request);
    } else if (is_begin) {
        WRITE(MpiIrecvRequest, event->time, message->request);
    } else {
        WRITE(MpiIrecv, event->time, message->peer, message->comm, tag, event->bytes,
              message->request);
    }
}

static void write_collective(struct otf2_records *records, const struct transfer *call)
{
    const struct otf2_event *event = call->event;
    bool is_begin = event->step == STEP_EXCHANGE_BEGIN;

    /* MPI_Start does not say which operation a persistent collective is, and OTF2 must. */
    if (call->role.role == OTF2_REGION_ROLE_POINT2POINT)
        return;
    if (call->role.paradigm == OTF2_PARADIGM_SHMEM) {
        if (is_begin)
            WRITE(RmaCollectiveBegin, event->time);
        else
            WRITE(RmaCollectiveEnd, event->time, call->role.operation, OTF2_RMA_SYNC_LEVEL_PROCESS,
                  otf2_window(records->definitions, call->comm), call->peer, event->bytes,
                  event->received_bytes);
    } else if (call->role.is_blocking) {
        if (is_begin)
            WRITE(MpiCollectiveBegin, event->time);
        else
            WRITE(MpiCollectiveEnd, event->time, call->role.operation, call->comm, call->peer,
                  event->bytes, event->received_bytes);
    } else if (is_begin) {
        WRITE(NonBlockingCollectiveRequest, event->time, call->request);
    } else {
        WRITE(NonBlockingCollectiveComplete, event->time, call->role.operation, call->comm,
              call->peer, event->bytes, event->received_bytes, call->request);
    }
}

static void write_access(struct otf2_records *records, const struct transfer *access)
{
    const struct otf2_event *event = access->event;
    OTF2_RmaWinRef window = otf2_window(records->definitions, access->comm);

    if (event->step == STEP_EXCHANGE_END)
        WRITE(RmaOpCompleteBlocking, event->time, window, access->request);
    else if (event->exchange_kind == EXCHANGE_PUT)
        WRITE(RmaPut, event->time, window, access->peer, event->bytes, access->request);
    else
        WRITE(RmaGet, event->time, window, access->peer, event->bytes, access->request);
}

static void write_file_access(struct otf2_records *records, const struct transfer *access)
{
    const struct otf2_event *event = access->event;
    OTF2_IoHandleRef handle = otf2_file_handle(records->definitions, records->process);

    if (event->step == STEP_EXCHANGE_END)
        WRITE(IoOperationComplete, event->time, handle, event->bytes, access->request);
    else
        WRITE(IoOperationBegin, event->time, handle,
              event->exchange_kind == EXCHANGE_FILE_READ ? OTF2_IO_OPERATION_MODE_READ
                                                         : OTF2_IO_OPERATION_MODE_WRITE,
              OTF2_IO_OPERATION_FLAG_NONE, event->bytes, access->request);
}

static void exchange(struct otf2_records *records, const struct otf2_event *event)
{
    struct transfer transfer = {event,
                                .role = otf2_region(records->definitions, event->label).role};

    /* A call's exchanges end in the order of their begins. */
    if (event->step == STEP_EXCHANGE_BEGIN)
        transfer.request = records->requests++;
    else if (records->open.count)
        transfer.request = vec_last(&records->open)->first_request++;
    if (event->exchange_kind >= EXCHANGE_FILE_READ) {
        write_file_access(records, &transfer);
        return;
    }
    address(records->definitions, &transfer);
    if (event->exchange_kind == EXCHANGE_COLLECTIVE)
        write_collective(records, &transfer);
    else if (event->exchange_kind >= EXCHANGE_PUT)
        write_access(records, &transfer);
    else
        write_message(records, &transfer);
}

void otf2_record(struct otf2_records *records, const struct otf2_event *event)
{
    switch ((enum otf2_step)event->step) {
    case STEP_NOTHING:
        break;
    case STEP_ATTRIBUTE:
        attach_argument(records, &event->attribute);
        break;
    case STEP_ENTER:
        enter(records, event);
        break;
    case STEP_LEAVE:
        leave(records, event);
        break;
    case STEP_CPU_SAMPLE:
    case STEP_WAIT_SAMPLE:
    case STEP_OVERFLOW:
        sample(records, event);
        break;
    case STEP_LEVEL:
    case STEP_GROWTH:
        WRITE(Metric, event->time,
              otf2_metric(records->definitions, event->label, event->step == STEP_GROWTH), 1,
              &(OTF2_Type){OTF2_TYPE_DOUBLE}, &(OTF2_MetricValue){.floating_point = event->value});
        break;
    case STEP_EXCHANGE_BEGIN:
    case STEP_EXCHANGE_END:
        exchange(records, event);
        break;
    }
}
