#include "export/pftrace/tracks.h"

#include <inttypes.h>

#include "base/text.h"

/* Above every id that Linux gives. */
#define FIRST_MADE_UP_ID (1 << 22)

struct descriptor {
    size_t packet, track;
};

int pftrace_take_id(struct pftrace_tracks *tracks, uint64_t wanted)
{
    if (!wanted || wanted >= FIRST_MADE_UP_ID || map_get(&tracks->taken_ids, wanted))
        return FIRST_MADE_UP_ID + ++tracks->last_made_up_id;
    map_put(&tracks->taken_ids, wanted, 1);
    return (int)wanted;
}

static struct descriptor open_descriptor(struct pftrace_tracks *tracks, uint64_t *uuid)
{
    struct descriptor descriptor = {pftrace_packet_open(tracks->file, PFTRACE_SHARED_SEQUENCE), 0};

    descriptor.track = pb_open(&tracks->file->packets, PACKET_TRACK);
    pb_number(&tracks->file->packets, DESCRIPTOR_UUID, *uuid = ++tracks->last_uuid);
    return descriptor;
}

static void close_descriptor(struct pftrace_tracks *tracks, struct descriptor descriptor)
{
    pb_close(&tracks->file->packets, descriptor.track);
    pftrace_packet_close(tracks->file, descriptor.packet);
}

static const struct pftrace_process *describe_process(struct pftrace_tracks *tracks, uint32_t index)
{
    struct pftrace_process *known = vec_at(&tracks->processes, index);
    const struct run_process *process = &tracks->run->processes.items[index];
    byte_vec *out = &tracks->file->packets;

    if (known->pid)
        return known;
    known->pid = pftrace_take_id(tracks, (uint64_t)process->pid);

    const char *program = process->command.count ? basename(process->command.items[0]) : "process";
    char *name = process->rank < 0 ? must_strdup(program)
                                   : must_format("%s (rank %d)", program, process->rank);
    struct descriptor descriptor = open_descriptor(tracks, &known->uuid);
    size_t details = pb_open(out, DESCRIPTOR_PROCESS);
    pb_number(out, PROCESS_FIELD_PID, (uint64_t)known->pid);
    pftrace_text(out, PROCESS_FIELD_NAME, name);
    pb_close(out, details);
    close_descriptor(tracks, descriptor);
    free(name);
    return known;
}

int pftrace_pid(struct pftrace_tracks *tracks, uint32_t process)
{
    return describe_process(tracks, process)->pid;
}

struct pftrace_track *pftrace_describe_track(struct pftrace_tracks *tracks, uint32_t index)
{
    struct pftrace_track *known = vec_at(&tracks->tracks, index);
    const struct track *track = &tracks->run->tracks.items[index];
    byte_vec *out = &tracks->file->packets;

    if (known->tid)
        return known;

    int pid = pftrace_pid(tracks, track->process);
    bool is_first = track->number == (uint64_t)tracks->run->processes.items[track->process].pid;
    known->tid = is_first && track->number
                     ? pid
                     : pftrace_take_id(tracks, track->kind == TRACK_THREAD ? track->number : 0);
    if (track->kind == TRACK_THREAD && !is_first)
        known->number = ++tracks->processes.items[track->process].later_threads;

    struct descriptor descriptor = open_descriptor(tracks, &known->regions.uuid);
    size_t details = pb_open(out, DESCRIPTOR_THREAD);
    pb_number(out, THREAD_FIELD_PID, (uint64_t)pid);
    pb_number(out, THREAD_FIELD_TID, (uint64_t)known->tid);
    pftrace_text(out, THREAD_FIELD_NAME, track->name);
    pb_close(out, details);
    close_descriptor(tracks, descriptor);
    return known;
}

static void put_clock(byte_vec *out, unsigned id, uint64_t time)
{
    size_t clock = pb_open(out, SNAPSHOT_CLOCK);

    pb_number(out, CLOCK_FIELD_ID, id);
    pb_number(out, CLOCK_FIELD_TIMESTAMP, time);
    if (id == CLOCK_OF_SEQUENCE)
        pb_number(out, CLOCK_FIELD_IS_INCREMENTAL, 1);
    pb_close(out, clock);
}

static struct pftrace_row *start_sequence(struct pftrace_tracks *tracks, struct pftrace_row *row)
{
    byte_vec *out = &tracks->file->packets;

    row->sequence = PFTRACE_SHARED_SEQUENCE + ++tracks->last_sequence;

    size_t packet = pftrace_packet_open(tracks->file, row->sequence);
    pb_number(out, PACKET_FLAGS, FLAG_STATE_CLEARED);

    size_t defaults = pb_open(out, PACKET_DEFAULTS);
    pb_number(out, DEFAULTS_CLOCK, CLOCK_OF_SEQUENCE);

    size_t event_defaults = pb_open(out, DEFAULTS_TRACK_EVENT);
    pb_number(out, TRACK_EVENT_TRACK, row->uuid);
    pb_close(out, event_defaults);
    pb_close(out, defaults);

    size_t snapshot = pb_open(out, PACKET_CLOCK_SNAPSHOT);
    put_clock(out, CLOCK_OF_TRACE, tracks->run->start_monotonic_ns);
    put_clock(out, CLOCK_OF_SEQUENCE, tracks->run->start_monotonic_ns);
    pb_close(out, snapshot);
    pftrace_packet_close(tracks->file, packet);
    return row;
}

struct pftrace_row *pftrace_start_regions(struct pftrace_tracks *tracks, uint32_t track)
{
    return start_sequence(tracks, &pftrace_describe_track(tracks, track)->regions);
}

static struct descriptor open_child(struct pftrace_tracks *tracks, uint32_t process,
                                    const char *name, uint64_t *uuid)
{
    uint64_t parent = describe_process(tracks, process)->uuid;
    struct descriptor descriptor = open_descriptor(tracks, uuid);

    pb_number(&tracks->file->packets, DESCRIPTOR_PARENT, parent);
    pftrace_text(&tracks->file->packets, DESCRIPTOR_NAME, name);
    return descriptor;
}

void pftrace_start_row(struct pftrace_tracks *tracks, uint32_t process, char *name,
                       struct pftrace_row *row)
{
    close_descriptor(tracks, open_child(tracks, process, name, &row->uuid));
    free(name);
    start_sequence(tracks, row);
}

static char *name_copies(struct pftrace_tracks *tracks, const struct track *track)
{
    const struct track *thread =
        track->launcher ? &tracks->run->tracks.items[track->launcher - 1] : NULL;
    char *name = must_format(tracks->is_rocprof ? "GPU Memory Copy to Agent [%d]" : "GPU %d copies",
                             (int)track->device);

    if (!thread)
        return name;

    char *whole = tracks->is_rocprof
                      ? must_format("%s Thread %u", name,
                                    pftrace_describe_track(tracks, track->launcher - 1)->number)
                      : must_format("%s of thread %" PRIu64, name, thread->number);
    free(name);
    return whole;
}

static char *name_slices(struct pftrace_tracks *tracks, const struct track *track)
{
    switch (track->role) {
    case ROLE_QUEUE:
        return must_format(tracks->is_rocprof ? "GPU Kernel Dispatch [%u] Queue %" PRIu64
                                              : "GPU %u queue %" PRIu64,
                           track->device, track->number);
    case ROLE_COPIES:
        return name_copies(tracks, track);
    case ROLE_MEMORY:
        return track->device == GPU_NO_DEVICE ? must_strdup("Host memory for GPUs")
                                              : must_format("GPU %u memory", track->device);
    case ROLE_RANGES:
        return must_strdup("Marker ranges");
    default:
        if (tracks->is_rocprof)
            return must_format("HIP Activity Stream %" PRIu64, track->number);
        return track->device == GPU_NO_DEVICE
                   ? must_format("Host stream %" PRIu64, track->number)
                   : must_format("GPU %u stream %" PRIu64, track->device, track->number);
    }
}

struct pftrace_row *pftrace_lane(struct pftrace_tracks *tracks, uint32_t index, uint64_t start)
{
    struct pftrace_track *known = vec_at(&tracks->tracks, index);
    const struct track *track = &tracks->run->tracks.items[index];

    vec_each (lane, &known->lanes)
        if (lane->time <= start)
            return lane;

    char *name = track->kind == TRACK_GPU_STREAM
                     ? name_slices(tracks, track)
                     : must_format("%s %" PRIu64 " waits", track->name, track->number);
    /* Naming it may have moved the tracks. */
    known = &tracks->tracks.items[index];

    struct pftrace_row *lane = vec_at(&known->lanes, known->lanes.count);
    pftrace_start_row(tracks, track->process, name, lane);
    return lane;
}

uint64_t pftrace_describe_counter(struct pftrace_tracks *tracks, uint32_t process, const char *name,
                                  const char *unit, const char *category)
{
    static const char *const built_in[] = {
        [UNIT_NS] = "ns", [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes"};
    byte_vec *out = &tracks->file->packets;
    uint64_t uuid;
    struct descriptor descriptor = open_child(tracks, process, name, &uuid);
    size_t details = pb_open(out, DESCRIPTOR_COUNTER);

    if (category)
        pftrace_text(out, COUNTER_CATEGORY, category);
    for (unsigned known = UNIT_NS; known < ARRAY_SIZE(built_in); known++)
        if (!strcmp(unit, built_in[known]))
            pb_number(out, COUNTER_UNIT, known);
    if (*unit)
        pftrace_text(out, COUNTER_UNIT_NAME, unit);
    pb_close(out, details);
    close_descriptor(tracks, descriptor);
    return uuid;
}

void pftrace_tracks_free(struct pftrace_tracks *tracks)
{
    vec_each (track, &tracks->tracks) {
        vec_free(&track->lanes);
        vec_free(&track->counters);
    }
    vec_free(&tracks->tracks);
    vec_free(&tracks->processes);
    map_free(&tracks->taken_ids);
}
