#include "export/pftrace/exchanges.h"

#include "export/pftrace/annotations.h"
#include "export/pftrace/metrics.h"

/*
 * Perfetto draws an arrow from one slice's end to another's start. Between the calls themselves it
 * would point back in time whenever the receiver waited.
 */
static void put_message(void *context, const struct region *call, const struct message *message)
{
    struct pftrace_exporter *exporter = context;
    byte_vec *out = &exporter->file.packets;
    struct pftrace_row *row = pftrace_regions(&exporter->tracks, call->track);
    struct pftrace_title title = {pftrace_message_title_id(exporter->run, message->direction),
                                  PFTRACE_MESSAGE, message->name};
    struct pftrace_event packet = pftrace_open_mark(exporter, row, message->time, &title);

    /* Not salted, since the files of two ranks must agree. */
    if (message->flow)
        pb_fixed(out,
                 message->direction == DIRECTION_SENT ? TRACK_EVENT_FLOW : TRACK_EVENT_LAST_FLOW,
                 &message->flow);
    if (!exporter->style.omits_annotations)
        pftrace_annotate_arguments(out, message->arguments.items, message->arguments.count);
    pftrace_close_event(exporter, packet);
}

static void put_traffic(void *context, const struct region *call,
                        const struct traffic_total *traffic)
{
    struct pftrace_exporter *exporter = context;
    uint32_t process = exporter->run->tracks.items[call->track].process;
    uint64_t *uuid = vec_at(&exporter->traffic_uuids, (size_t)process * TRAFFIC_IDS + traffic->id);

    if (!*uuid)
        *uuid = pftrace_describe_counter(&exporter->tracks, process, traffic->name, "bytes",
                                         exporter->style.is_rocprof ? TRAFFIC_CATEGORY : NULL);
    pftrace_put_point(exporter, (struct pftrace_counter){*uuid, 1}, traffic->time,
                      (double)traffic->bytes);
}

void pftrace_put_exchanges(struct pftrace_exporter *exporter, const struct region *call,
                           struct exchange_arguments *arguments)
{
    static const struct exchange_writer writer = {put_message, put_traffic};

    exchanges_end_call(&exporter->exchanges, call, &writer, exporter, arguments);
}

static void skip_message(__attribute__((unused)) void *context,
                         __attribute__((unused)) const struct region *call,
                         __attribute__((unused)) const struct message *message)
{
}

void pftrace_put_merged_exchanges(struct pftrace_exporter *exporter, const struct region *call)
{
    static const struct exchange_writer writer = {skip_message, put_traffic};
    struct exchange_arguments unused;

    exchanges_end_call(&exporter->exchanges, call, &writer, exporter, &unused);
}
