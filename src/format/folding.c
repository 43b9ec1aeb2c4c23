#include "format/folding.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/open_files.h"

/* Damage costs a whole block, and nothing else in the file has what it holds. */
#define SMALL_BLOCK_SIZE (16 * KIB)

void folding_start(struct writer *writer, const char *path, const struct record *node)
{
    struct folding *folding = writer->folding = must_calloc(1, sizeof(*folding));

    folding->path = must_strdup(path);
    folding->node = *node;
    folding->node.text = must_memdup(node->text ? node->text : "", node->text_size);
    folding->size_limit = FOLDING_SLACK;
}

/* Gives false for a track's first record, which must keep its place among the definitions. */
static bool keep_renaming(struct folding *folding, const struct record *track)
{
    uint64_t id = track->fields[TRACK_ID];

    if (id > folding->last_track) {
        folding->last_track = id;
        return false;
    }
    if (!map_get(&folding->renamings, id))
        map_put(&folding->renamings, id, 1 + (uint32_t)folding->renamed_tracks.count);
    *vec_at(&folding->renamed_tracks, map_get(&folding->renamings, id) - 1) = *track;
    return true;
}

void folding_keep_record(struct folding *folding, const struct record *record)
{
    if (record->kind == RECORD_TOTALS) {
        folding->totals = *record;
    } else if (record->kind == RECORD_ANCHOR) {
        /* Times come from the first and the last. */
        if (!folding->last_anchor.kind)
            writer_encode_record(&folding->definitions, record);
        folding->last_anchor = *record;
    } else if (record->kind != RECORD_TRACK || !keep_renaming(folding, record)) {
        writer_encode_record(&folding->definitions, record);
    }
}

static bool append_all(struct writer *writer, enum block_kind kind, const byte_vec *records)
{
    return writer_append_records(writer, kind, records, SMALL_BLOCK_SIZE) == records->count;
}

static bool append_nodes(struct writer *writer, const struct fold *fold, bool only_changed,
                         uint64_t tick)
{
    size_t count = only_changed ? fold->changed.count : fold->nodes.count;
    byte_vec encoded = {0};
    bool is_written = true;

    for (size_t i = 0; i < count && is_written; i++) {
        struct record record =
            fold_record(fold, only_changed ? fold->changed.items[i] : (uint32_t)i, tick);

        if (record.kind)
            writer_encode_record(&encoded, &record);
        if (encoded.count >= SMALL_BLOCK_SIZE || i + 1 == count) {
            is_written = append_all(writer, BLOCK_FOLDED, &encoded);
            encoded.count = 0;
        }
    }
    vec_free(&encoded);
    return is_written;
}

/* 0 or an errno. */
static int fill_copy(struct writer *copy, const struct folding *folding, uint64_t tick)
{
    if (!append_all(copy, BLOCK_RECORDS, &folding->definitions))
        return copy->failure;
    vec_each (track, &folding->renamed_tracks)
        writer_add_record(copy, track);
    if (folding->last_anchor.kind)
        writer_add_record(copy, &folding->last_anchor);
    writer_flush(copy);
    if (append_nodes(copy, &folding->fold, false, tick) && folding->totals.kind)
        writer_add_record(copy, &folding->totals);
    writer_flush(copy);
    if (copy->failure)
        return copy->failure;
    /* Else a crash of the machine, or NFS finding its disk full, could leave neither file. */
    return fdatasync(copy->fd) && errno != EINVAL ? errno : 0;
}

/* Whoever has the old file open reads on in it. 0 or an errno. */
static int rewrite(struct writer *writer, uint64_t tick)
{
    struct folding *folding = writer->folding;
    char *path = must_format("%s.part", folding->path);
    struct writer copy;
    int nameless = nameless_file_create(folding->path);
    int failure = nameless >= 0 ? -writer_start(&copy, nameless, &folding->node)
                                : -writer_open(&copy, path, &folding->node);

    if (failure) {
        free(path);
        return failure;
    }
    copy.events_flushed = writer->events_flushed;
    failure = fill_copy(&copy, folding, tick);
    if (!failure && nameless >= 0)
        failure = -nameless_file_name(nameless, folding->path);
    else if (!failure && rename(path, folding->path))
        failure = errno;
    if (failure) {
        unlink(path);
    } else {
        struct writer old = *writer;

        *writer = copy;
        writer->folding = folding;
        copy = old;
        copy.folding = NULL;
    }
    writer_close(&copy);
    free(path);
    return failure;
}

int folding_save(struct writer *writer, uint64_t tick)
{
    struct folding *folding = writer->folding;
    int failure = 0;

    writer_flush(writer);

    bool is_saved = !writer->records.count && append_nodes(writer, &folding->fold, true, tick);
    /* Totals make up for all that a full disk refused earlier. */
    if (is_saved)
        writer_forget_failure(writer);
    /* Where this file may not grow, a smaller one may still fit. */
    if (is_saved ? writer->size > folding->size_limit : writer->size != folding->size_when_tried) {
        failure = rewrite(writer, tick);
        is_saved |= !failure;
        folding->size_limit = 2 * writer->size + (off_t)FOLDING_SLACK;
        folding->size_when_tried = failure ? writer->size : 0;
    }
    if (is_saved)
        fold_forget_changes(&folding->fold);
    /* If it was not, the writer's own failure says more. */
    return is_saved ? failure : 0;
}

void folding_free(struct folding *folding)
{
    if (!folding)
        return;
    fold_free(&folding->fold);
    free(folding->path);
    free((char *)folding->node.text);
    vec_free(&folding->definitions);
    vec_free(&folding->renamed_tracks);
    map_free(&folding->renamings);
    free(folding);
}
