#include "export/pftrace_exchanges.h"

#include "export/pftrace_annotations.h"
#include "export/pftrace_metrics.h"

/* A send is known only at its call's end, when the row may be past its time. Perfetto sorts. */
static struct pftrace_event open_earlier_mark(struct pftrace_exporter *exporter,
                                              const struct pftrace_row *row, uint64_t time,
                                              const struct pftrace_title *title)
{
    byte_vec *out = &exporter->file.packets;
    size_t packet = pftrace_packet_open(&exporter->file, row->sequence);

    pb_number(out, PACKET_CLOCK, CLOCK_OF_TRACE);
    pb_number(out, PACKET_TIMESTAMP, exporter->run->start_monotonic_ns + time);
    return pftrace_fill_event(exporter, row, packet, TYPE_INSTANT, title);
}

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
    struct pftrace_event packet =
        message->time < row->time
            ? open_earlier_mark(exporter, row, message->time, &title)
            : pftrace_open_event(exporter, row, TYPE_INSTANT, message->time, &title);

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

/* Chrome's bundle is the one way into the table `metadata` that takes any name. */
void pftrace_put_clock_error(struct pftrace_exporter *exporter)
{
    byte_vec *out = &exporter->file.packets;
    struct exchange_arguments facts;

    exchanges_describe_clocks(exporter->run, &facts);
    if (!facts.count)
        return;

    size_t packet = pftrace_open_shared_packet(exporter, 0);
    /* Otherwise Perfetto takes a bundle's time for one of a clock that the trace does not have. */
    pb_number(out, PACKET_CLOCK, CLOCK_OF_TRACE);

    size_t bundle = pb_open(out, PACKET_CHROME_EVENTS);
    for (size_t i = 0; i < facts.count; i++) {
        size_t fact = pb_open(out, BUNDLE_METADATA);

        pftrace_text(out, METADATA_NAME, facts.items[i].name);
        pb_number(out, METADATA_NUMBER, facts.items[i].bits);
        pb_close(out, fact);
    }
    pb_close(out, bundle);
    pftrace_packet_close(&exporter->file, packet);
}
