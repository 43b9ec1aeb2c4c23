#include "recorder/exchanges.h"

#include "base/hash.h"
#include "recorder/regions.h"

struct call_site exchanges_call_site(struct session *session, const struct thread *thread,
                                     uint32_t name, uint32_t label, struct wire_caller caller)
{
    const struct stream_reader *reader = &thread->streams[WIRE_EVENTS];
    struct catalog *catalog = &session->catalog;
    struct call_site *known = catalog_call_site(catalog, name, caller.frame);
    struct call_site site = {caller.frame, name, label, 0};
    int pid = thread->process->visible_pid;

    if (!label || !gpu_filter_allows(&session->collection.gpu, label))
        return (struct call_site){0};
    if (!caller.has_stack && known->label && known->name == name && known->frame == caller.frame)
        return *known;
    if (caller.has_stack)
        site.stack = catalog_stack_of_call(catalog, reader->pieces.items, reader->pieces.count,
                                           (caller.has_stack - 1) & SAMPLE_TRUNCATED, pid);
    else if (caller.frame)
        site.stack = catalog_stack(catalog, &caller.frame, 1, false, pid);
    site.label = catalog_placed_label(catalog, label, site.stack);
    if (!caller.has_stack && name >= WIRE_NAME_FIRST)
        *known = site;
    return site;
}

bool exchanges_take_repeat(struct session *session, struct thread *thread, struct call_site site,
                           const struct repeated_calls *calls)
{
    uint64_t tick = thread->last_tick, span = tick - MIN(calls->first_tick, tick);
    const uint64_t fields[] = {[REPEAT_LABEL] = site.label,
                               [REPEAT_STACK] = site.stack,
                               [REPEAT_COUNT] = calls->count,
                               [REPEAT_SPAN] = span,
                               [REPEAT_TICKS] = calls->ticks,
                               [REPEAT_LEAST_TICKS] = calls->least_ticks,
                               [REPEAT_MOST_TICKS] = calls->most_ticks};

    if (!calls->count)
        return false;
    if (site.label && regions_is_wanted(session, thread, site.label, tick)) {
        writer_ready_track(&session->writer, thread->track);
        writer_put_event(&session->writer, EVENT_REPEAT, tick, fields, ARRAY_SIZE(fields));
    }
    return true;
}

static bool encode_runs(byte_vec *out, const void *runs, size_t size)
{
    struct rank_run ranks;

    for (size_t at = 0; at + sizeof(ranks) <= size; at += sizeof(ranks)) {
        memcpy(&ranks, (const char *)runs + at, sizeof(ranks));
        if (!rank_run_is_sound(ranks))
            return false;
        bytes_add_varint(out, ranks.first);
        bytes_add_varint(out, ranks.count);
        bytes_add_varint(out, signed_to_field(ranks.step));
    }
    return size % sizeof(ranks) == 0;
}

bool exchanges_take_communicator(struct session *session, uint64_t group, uint32_t name_label,
                                 const void *runs, size_t size)
{
    struct catalog *catalog = &session->catalog;
    uint32_t name = catalog->names.items[name_label];
    uint64_t key = hash_word(group) + name;
    byte_vec text = {0};

    /* Every member tells of it. */
    if (map_get(&catalog->communicators, key))
        return true;

    bool is_sound = group && encode_runs(&text, runs, size);
    if (is_sound) {
        map_put(&catalog->communicators, key, 1);
        writer_add_record(
            &session->writer,
            &(struct record){RECORD_COMMUNICATOR,
                             {[COMMUNICATOR_GROUP] = group, [COMMUNICATOR_NAME] = name},
                             (const char *)text.items,
                             text.count});
    }
    vec_free(&text);
    return is_sound;
}

bool exchanges_take_rank(struct session *session, struct process *process, uint64_t rank,
                         uint64_t rank_count)
{
    if (rank >= rank_count || rank_count > EXCHANGE_MAX_RANKS)
        return false;
    WRITER_RECORD(
        &session->writer,
        RECORD_RANK, [RANK_PROCESS] = process->id, [RANK_NUMBER] = rank, [RANK_COUNT] = rank_count);
    return true;
}
