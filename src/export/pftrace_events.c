#include "export/pftrace_events.h"

#include "export/rocprof_names.h"

bool pftrace_is_news(struct pftrace_exporter *exporter, enum pftrace_interned kind,
                     uint32_t sequence, uint32_t id)
{
    if (map_get(&exporter->sent[kind], map_pair(sequence, id)))
        return false;
    map_put(&exporter->sent[kind], map_pair(sequence, id), 1);
    return true;
}

static const char *name_category(const struct pftrace_exporter *exporter, uint32_t category)
{
    static const char *const others[] = {
        [PFTRACE_WAIT] = "wait",
        [PFTRACE_HOST] = "host",
        [PFTRACE_SAMPLED] = "timer_sampling",
        [PFTRACE_OVERFLOW] = "overflow_sampling",
        [PFTRACE_MESSAGE] = MESSAGE_CATEGORY,
    };

    if (category >= PFTRACE_WAIT)
        return others[category];
    return exporter->style.is_rocprof ? rocprof_category(category) : category_name(category);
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
                       name_category(exporter, title->category));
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
