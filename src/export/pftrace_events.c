#include "export/pftrace_events.h"

bool pftrace_is_news(struct pftrace_exporter *exporter, enum pftrace_interned kind,
                     uint32_t sequence, uint32_t id)
{
    if (map_get(&exporter->sent[kind], map_pair(sequence, id)))
        return false;
    map_put(&exporter->sent[kind], map_pair(sequence, id), 1);
    return true;
}

void pftrace_intern_title(struct pftrace_exporter *exporter, uint32_t sequence,
                          const struct pftrace_title *title)
{
    byte_vec *out = &exporter->file.packets;

    exporter->last_sent_on.items[title->id] = sequence;
    if (!pftrace_is_news(exporter, SENT_NAME, sequence, title->id))
        return;

    size_t interned = pb_open(out, PACKET_INTERNED);
    if (pftrace_is_news(exporter, SENT_CATEGORY, sequence, title->category))
        pftrace_intern(out, INTERNED_CATEGORY, title->category + 1,
                       exporter->tracks.names->of_category(title->category));
    pftrace_intern(out, INTERNED_EVENT_NAME, title->id + 1,
                   *title->text ? title->text : "[no name]");
    pb_close(out, interned);
}

size_t pftrace_open_shared_packet(struct pftrace_exporter *exporter, uint64_t time)
{
    size_t packet = pftrace_packet_open(&exporter->file, PFTRACE_SHARED_SEQUENCE);

    pb_number(&exporter->file.packets, PACKET_TIMESTAMP, exporter->run->start_monotonic_ns + time);
    return packet;
}

void pftrace_put_value(struct pftrace_exporter *exporter, uint32_t process,
                       const struct pftrace_counter *counter, uint64_t time, double value)
{
    byte_vec *out = &exporter->file.packets;
    uint64_t uuid = pftrace_counter(&exporter->tracks, process, counter);
    struct pftrace_event packet = {pftrace_open_shared_packet(exporter, time), 0};

    packet.event = pb_open(out, PACKET_TRACK_EVENT);
    pb_number(out, TRACK_EVENT_TYPE, TYPE_COUNTER);
    pb_number(out, TRACK_EVENT_TRACK, uuid);
    pb_fixed(out, TRACK_EVENT_VALUE, &value);
    pftrace_close_event(exporter, packet);
}
