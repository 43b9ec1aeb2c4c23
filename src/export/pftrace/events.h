/* The events of a Perfetto trace, and the names that they refer to by id. */
#pragma once

#include "export/exchanges.h"
#include "export/pftrace/tracks.h"
#include "export/timeline.h"

/* Categories that no label has. CATEGORY_COUNT itself stands for an unknown one. */
enum {
    PFTRACE_WAIT = CATEGORY_COUNT + 1,
    PFTRACE_HOST,
    PFTRACE_SAMPLED,
    PFTRACE_OVERFLOW,
    PFTRACE_MESSAGE,
    PFTRACE_NOTICE
};

/* The kinds of thing that are sent once for each sequence, and then named by id. */
enum pftrace_interned {
    SENT_CATEGORY,
    SENT_NAME,
    SENT_MODULE,
    SENT_FUNCTION,
    SENT_PATH,
    SENT_SWITCHED_OFF,
    SENT_KINDS
};

/* Running totals of the bytes in collectives. */
struct pftrace_traffic {
    struct pftrace_counter tracks[2];
    uint64_t bytes[2]; /* received, and sent */
};

struct pftrace_exporter {
    struct run *run;
    const struct selection *selection;
    struct timeline_style style;
    struct pftrace_file file;
    struct pftrace_tracks tracks;
    struct counter_history *history; /* NULL if the run has no GPU counters */
    struct map sent[SENT_KINDS];
    id_vec last_sent_on; /* by name: spares the common case a look-up */
    uint64_t sampled_ns, flow_salt, dispatches;
    VEC(struct pftrace_counter) counters;
    VEC(struct pftrace_traffic) traffic; /* by process */
    struct exchanges exchanges;
    VEC(uint64_t) traffic_uuids; /* of its totals */
    VEC(struct pftrace_frames *) frames;
    struct map counter_links, frame_links; /* indexes of those two, plus one */
    struct pftrace_detail detail;
    struct pftrace_census census;
    struct pftrace_merger *merger;
    struct pftrace_thinner *thinner;
    text_vec merged_names; /* by title */
};

/* What a slice is called. Ids past the run's labels stand for its functions. */
struct pftrace_title {
    uint32_t id, category;
    const char *text;
};

struct pftrace_event {
    size_t packet, event;
};

/* Neither a label's nor a function's. Each row can use it for one title of its own. */
static inline uint32_t pftrace_spare_title_id(const struct run *run)
{
    return (uint32_t)(run->labels.count + run->functions.count);
}

static inline uint32_t pftrace_message_title_id(const struct run *run, enum direction direction)
{
    return pftrace_spare_title_id(run) + 1 + direction;
}

/* Each title has a twin, with an id this much higher, for its summaries. */
static inline uint32_t pftrace_title_count(const struct run *run)
{
    return pftrace_spare_title_id(run) + 1 + DIRECTION_COUNT;
}

/* Any id that is neither a label's nor a function's stands for several names. */
struct pftrace_title pftrace_merged_title(struct pftrace_exporter *exporter, uint32_t id);

/* Once a pass is over the limit, events need only be counted. If so, this counts them. */
static inline bool pftrace_only_counts(struct pftrace_exporter *exporter, uint64_t events)
{
    if (likely(exporter->file.events <= exporter->file.most_events))
        return false;
    exporter->file.events += events;
    return true;
}

/* True only the first time that it is asked. */
bool pftrace_is_news(struct pftrace_exporter *exporter, enum pftrace_interned kind,
                     uint32_t sequence, uint32_t id);
void pftrace_intern_title(struct pftrace_exporter *exporter, uint32_t sequence,
                          const struct pftrace_title *title);
size_t pftrace_open_shared_packet(struct pftrace_exporter *exporter, uint64_t time);
/* A mark that may be known only when its row is past its time, or ahead of what is held back. */
struct pftrace_event pftrace_open_mark(struct pftrace_exporter *exporter, struct pftrace_row *row,
                                       uint64_t time, const struct pftrace_title *title);
/* Numbers for the table `metadata`. Only once, since Perfetto renames those of a second call. */
void pftrace_put_metadata(struct pftrace_exporter *exporter,
                          const struct exchange_arguments *facts);
/* Without this the count of a label's slices would mislead, so it stays if other annotations go. */
void pftrace_annotate_switching_off(struct pftrace_exporter *exporter, uint32_t label);

/* Opens an event in a packet that has its time. */
static inline __attribute__((always_inline)) struct pftrace_event
pftrace_fill_event(struct pftrace_exporter *exporter, const struct pftrace_row *row, size_t opened,
                   unsigned type, const struct pftrace_title *title)
{
    byte_vec *out = &exporter->file.packets;
    struct pftrace_event packet = {opened, 0};

    if (title && unlikely(exporter->last_sent_on.items[title->id] != row->sequence))
        pftrace_intern_title(exporter, row->sequence, title);
    packet.event = pb_open(out, PACKET_TRACK_EVENT);
    pb_number(out, TRACK_EVENT_TYPE, type);
    if (title) {
        pb_number(out, TRACK_EVENT_CATEGORY, title->category + 1);
        pb_number(out, TRACK_EVENT_NAME, title->id + 1);
    }
    return packet;
}

/* `title` is NULL for an end. */
static inline __attribute__((always_inline)) struct pftrace_event
pftrace_open_event(struct pftrace_exporter *exporter, struct pftrace_row *row, unsigned type,
                   uint64_t time, const struct pftrace_title *title)
{
    size_t packet = pftrace_packet_open(&exporter->file, row->sequence);

    time = MAX(time, row->time);
    pb_number(&exporter->file.packets, PACKET_TIMESTAMP, time - row->time);
    row->time = time;
    return pftrace_fill_event(exporter, row, packet, type, title);
}

static inline void pftrace_close_event(struct pftrace_exporter *exporter,
                                       struct pftrace_event packet)
{
    pb_close(&exporter->file.packets, packet.event);
    exporter->file.events++;
    pftrace_packet_close(&exporter->file, packet.packet);
}

static inline void pftrace_begin_slice(struct pftrace_exporter *exporter, struct pftrace_row *row,
                                       uint64_t time, struct pftrace_title title)
{
    pftrace_close_event(exporter,
                        pftrace_open_event(exporter, row, TYPE_SLICE_BEGIN, time, &title));
}

static inline void pftrace_end_slice(struct pftrace_exporter *exporter, struct pftrace_row *row,
                                     uint64_t time)
{
    pftrace_close_event(exporter, pftrace_open_event(exporter, row, TYPE_SLICE_END, time, NULL));
}
