#include "export/pftrace/events.h"

#include "export/pftrace/annotations.h"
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
        [PFTRACE_NOTICE] = "notice",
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

struct pftrace_event pftrace_open_mark(struct pftrace_exporter *exporter, struct pftrace_row *row,
                                       uint64_t time, const struct pftrace_title *title)
{
    byte_vec *out = &exporter->file.packets;

    if (time >= row->time && !exporter->detail.grain[DETAIL_SLICES])
        return pftrace_open_event(exporter, row, TYPE_INSTANT, time, title);

    /* With a time of its own it leaves the row's alone. Perfetto sorts. */
    size_t packet = pftrace_packet_open(&exporter->file, row->sequence);
    pb_number(out, PACKET_CLOCK, CLOCK_OF_TRACE);
    pb_number(out, PACKET_TIMESTAMP, exporter->run->start_monotonic_ns + time);
    return pftrace_fill_event(exporter, row, packet, TYPE_INSTANT, title);
}

struct pftrace_title pftrace_merged_title(struct pftrace_exporter *exporter, uint32_t id)
{
    const struct run *run = exporter->run;
    struct pftrace_title title = {MIN(id, pftrace_spare_title_id(run)), CATEGORY_COUNT, "others"};
    char **name = vec_at(&exporter->merged_names, title.id);

    if (id < run->labels.count) {
        title.category = run->labels.items[id].category;
        title.text = run->labels.items[id].name;
    } else if (id < pftrace_spare_title_id(run)) {
        title.category = PFTRACE_WAIT;
        title.text = run->functions.items[id - run->labels.count].name;
    }
    if (!*name)
        *name = must_format("%s [merged]", title.text);
    return (struct pftrace_title){pftrace_title_count(run) + title.id, title.category, *name};
}

void pftrace_annotate_switching_off(struct pftrace_exporter *exporter, uint32_t label)
{
    const struct label *known = &exporter->run->labels.items[label];

    if (label_is_switched_off(known) && pftrace_is_news(exporter, SENT_SWITCHED_OFF, 0, label))
        pftrace_annotate(&exporter->file.packets, "switched_off_ns", ANNOTATION_UINT,
                         exporter->run->start_monotonic_ns + known->site->switched_off_time);
}

/* Chrome's bundle is the one way into the table `metadata` that takes any name. */
void pftrace_put_metadata(struct pftrace_exporter *exporter, const struct exchange_arguments *facts)
{
    byte_vec *out = &exporter->file.packets;

    if (!facts->count)
        return;

    size_t packet = pftrace_open_shared_packet(exporter, 0);
    /* Otherwise Perfetto takes a bundle's time for one of a clock that the trace does not have. */
    pb_number(out, PACKET_CLOCK, CLOCK_OF_TRACE);

    size_t bundle = pb_open(out, PACKET_CHROME_EVENTS);
    for (size_t i = 0; i < facts->count; i++) {
        size_t fact = pb_open(out, BUNDLE_METADATA);

        pftrace_text(out, METADATA_NAME, facts->items[i].name);
        pb_number(out, METADATA_NUMBER, facts->items[i].bits);
        pb_close(out, fact);
    }
    pb_close(out, bundle);
    pftrace_packet_close(&exporter->file, packet);
}
