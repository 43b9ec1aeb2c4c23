/*
 * Makes a writer store totals in place of events. Those that changed are appended, and from time to
 * time the file is rewritten without the ones that they replace.
 */
#pragma once

#include "format/fold.h"
#include "format/writer.h"

/* The file is rewritten when it is this much over twice its size after the last time. */
#define FOLDING_SLACK (32 * KIB)

struct folding {
    struct fold fold;
    char *path;
    /* What a new file needs besides the fold. */
    struct record node, last_anchor, totals;
    byte_vec definitions;
    VEC(struct record) renamed_tracks;
    struct map renamings; /* by track: the index in those, plus one */
    uint64_t last_track;
    off_t size_limit, size_when_tried;
};

/* For a writer that has just been opened with the same arguments. */
void folding_start(struct writer *writer, const char *path, const struct record *node);
void folding_keep_record(struct folding *folding, const struct record *record);
/*
 * Flushes, and stores the totals as if the run were cut at `tick`. Gives the errno of a rewriting
 * that failed, after which the old file goes on, or 0.
 */
int folding_save(struct writer *writer, uint64_t tick);
void folding_free(struct folding *folding);
