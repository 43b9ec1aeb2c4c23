#include "export/pftrace/merging.h"

#include "export/pftrace/groups.h"
#include "export/pftrace/pftrace.h"

/* An open region. Its begin is held back until it is known to be long. */
struct level {
    struct region region;
    struct extras extras;
    struct slice_group inside;
};

struct merged_track {
    VEC(struct level) levels; /* the first stands for the track itself */
    size_t open, written;     /* of those after the first */
    struct slice_group in_lane;
};

struct pftrace_merger {
    struct summary_pool pool;
    VEC(struct merged_track) tracks;
};

static inline struct merged_track *track_of(struct pftrace_exporter *exporter, uint32_t index)
{
    if (unlikely(!exporter->merger))
        exporter->merger = must_calloc(1, sizeof(*exporter->merger));
    return vec_at(&exporter->merger->tracks, index);
}

static void draw_regions(struct pftrace_exporter *exporter, uint32_t track,
                         struct slice_group *group)
{
    if (group->first)
        group_draw(&exporter->merger->pool, group, exporter,
                   pftrace_regions(&exporter->tracks, track));
}

static void draw_lane(struct pftrace_exporter *exporter, uint32_t track, struct slice_group *group)
{
    bool is_of_waits = exporter->run->tracks.items[track].kind == TRACK_THREAD;

    if (group->first)
        group_draw(&exporter->merger->pool, group, exporter,
                   pftrace_lane(&exporter->tracks, track, is_of_waits ? UINT64_MAX : group->start));
}

static void hold_extras(struct extras *held, const struct extras *extras)
{
    held->arguments.count = held->amounts.count = 0;
    vec_each (argument, &extras->arguments)
        vec_push(&held->arguments, *argument);
    vec_each (amount, &extras->amounts)
        vec_push(&held->amounts, *amount);
}

void pftrace_merge_begin(struct pftrace_exporter *exporter, const struct region *region)
{
    struct merged_track *track = track_of(exporter, region->track);
    struct level *level = vec_at(&track->levels, ++track->open);

    level->region = *region;
    if (unlikely(region->extras))
        hold_extras(&level->extras, region->extras);
}

/* Writes the begins of the open regions that have lasted long enough by `time`, or of all. */
static inline void write_begins(struct pftrace_exporter *exporter, struct merged_track *track,
                                uint64_t time, uint64_t grain)
{
    for (; track->written < track->open; track->written++) {
        struct level *level = &track->levels.items[track->written + 1];

        if (time - level->region.start < grain)
            return;
        draw_regions(exporter, level->region.track, &level[-1].inside);
        if (level->region.extras)
            level->region.extras = &level->extras;
        pftrace_put_begin(exporter, &level->region);
    }
}

bool pftrace_merge_end(struct pftrace_exporter *exporter, const struct region *region)
{
    struct merged_track *track = track_of(exporter, region->track);
    struct level *level = &track->levels.items[track->open];
    uint64_t grain = exporter->detail.grain[DETAIL_SLICES];

    /* A region that did not close must be able to say so. */
    write_begins(exporter, track, region->end, region->how == REGION_CLOSED ? grain : 0);
    if (track->written == track->open--) {
        track->written--;
        draw_regions(exporter, region->track, &level->inside);
        return false;
    }
    /* Only a group in a long region can have grown so old. */
    if (region->start - level[-1].inside.start >= grain)
        draw_regions(exporter, region->track, &level[-1].inside);
    group_add(&exporter->merger->pool, &level[-1].inside, region->label, region->start, region->end,
              &level->inside);
    return true;
}

bool pftrace_merge_slice(struct pftrace_exporter *exporter, uint32_t track, uint32_t title,
                         uint64_t start, uint64_t end)
{
    struct slice_group *group = &track_of(exporter, track)->in_lane;
    uint64_t grain = exporter->detail.grain[DETAIL_SLICES];
    bool is_short = end - start < grain;

    if (!is_short || start - group->start >= grain)
        draw_lane(exporter, track, group);
    if (is_short)
        group_add(&exporter->merger->pool, group, title, start, end, NULL);
    return is_short;
}

void pftrace_finish_merging(struct pftrace_exporter *exporter)
{
    struct pftrace_merger *merger = exporter->merger;

    if (!merger)
        return;
    for (uint32_t index = 0; index < merger->tracks.count; index++) {
        struct merged_track *track = &merger->tracks.items[index];

        draw_lane(exporter, index, &track->in_lane);
        vec_each (level, &track->levels) {
            draw_regions(exporter, index, &level->inside);
            vec_free(&level->extras.arguments);
            vec_free(&level->extras.amounts);
        }
        vec_free(&track->levels);
    }
    vec_free(&merger->tracks);
    summary_pool_free(&merger->pool);
    free(merger);
    exporter->merger = NULL;
}
