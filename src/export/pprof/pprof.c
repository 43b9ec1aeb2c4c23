/* Adds up samples and GPU work by stack, thread name and rank, as the samples of a pprof file. */
#include "export/pprof/pprof.h"

#include <libdeflate.h>

#include "base/text.h"
#include "export/export.h"
#include "export/pprof/places.h"

#define GZIP_LEVEL 6

enum value { VALUE_SAMPLES, VALUE_CPU, VALUE_WAIT, VALUE_WALL, VALUE_GPU, VALUE_COUNT };

struct row {
    uint32_t track; /* the first with its rank and name */
    uint32_t stack;
    uint32_t work; /* the label of a kernel or a copy, or 0 */
    uint64_t values[VALUE_COUNT];
};

struct rows {
    const struct run *run;
    VEC(struct row) all;
    id_vec first_alike; /* by track; plus one */
    struct strset names;
    struct map links, track_links, place_ids;
    bool has[VALUE_COUNT];
};

static int rank_of(const struct run *run, uint32_t track)
{
    return run->processes.items[run->tracks.items[track].process].rank;
}

/* A pool's threads share their rows, so that the file does not grow with them. */
static uint32_t first_alike(struct rows *rows, uint32_t track)
{
    uint32_t *first = vec_at(&rows->first_alike, track);

    if (!*first) {
        const char *name = rows->run->tracks.items[track].name;
        uint64_t key = map_pair((uint32_t)rank_of(rows->run, track),
                                strset_add(&rows->names, name, strlen(name)));

        if (!map_get(&rows->track_links, key))
            map_put(&rows->track_links, key, track + 1);
        *first = map_get(&rows->track_links, key);
    }
    return *first - 1;
}

static void add(struct rows *rows, struct row place, enum value value, uint64_t amount)
{
    uint64_t key = map_pair(place.stack, place.work);

    if (!map_get(&rows->place_ids, key))
        map_put(&rows->place_ids, key, 1 + (uint32_t)rows->place_ids.count);
    place.track = first_alike(rows, place.track);
    key = map_pair(place.track, map_get(&rows->place_ids, key));
    if (!map_get(&rows->links, key))
        map_put(&rows->links, key, 1 + (uint32_t)vec_push(&rows->all, place));
    vec_at(&rows->all, map_get(&rows->links, key) - 1)->values[value] += amount;
    rows->has[value] = true;
}

static void add_samples(struct rows *rows, const struct sample *like, uint64_t count)
{
    struct row place = {like->track, .stack = like->stack};

    add(rows, place, VALUE_SAMPLES, count);
    add(rows, place, like->flags & SAMPLE_WAITING ? VALUE_WAIT : VALUE_CPU, like->weight_ns);
    add(rows, place, VALUE_WALL, like->weight_ns);
}

static void on_sample(void *context, const struct sample *sample)
{
    add_samples(context, sample, 1);
}

static void on_folded_samples(void *context, const struct folded_samples *samples)
{
    if (!samples->label)
        add_samples(context,
                    &(struct sample){samples->track, samples->stack, samples->flags,
                                     .weight_ns = (uint64_t)samples->weights.sum},
                    samples->weights.count);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct rows *rows = context;
    const struct work_origin *origin = &rows->run->origins.items[slice->origin];
    enum category category = rows->run->labels.items[slice->label].category;

    if (category == CATEGORY_GPU_KERNEL || category == CATEGORY_GPU_COPY)
        add(rows,
            (struct row){origin->track ? origin->track - 1 : slice->track, origin->stack,
                         .work = slice->label},
            VALUE_GPU, slice->end - slice->start);
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    if (calls->is_slice)
        on_slice(context,
                 &(struct slice){calls->track, calls->label, .end = (uint64_t)calls->total.sum,
                                 .origin = calls->origin});
}

static void put_type(struct pprof_file *file, unsigned field, enum value value)
{
    static const char *const names[] = {[VALUE_SAMPLES] = "samples",
                                        [VALUE_CPU] = "cpu",
                                        [VALUE_WAIT] = "wait",
                                        [VALUE_WALL] = "wall",
                                        [VALUE_GPU] = "gpu"};
    size_t type = pb_open(&file->bytes, field);

    pprof_text(file, TYPE_NAME, names[value]);
    pprof_text(file, TYPE_UNIT, value == VALUE_SAMPLES ? "count" : "nanoseconds");
    pb_close(&file->bytes, type);
}

static void put_label(struct pprof_file *file, const char *key, const char *text)
{
    size_t label = pb_open(&file->bytes, SAMPLE_FIELD_LABEL);

    pprof_text(file, LABEL_FIELD_KEY, key);
    pprof_text(file, LABEL_FIELD_TEXT, text);
    pb_close(&file->bytes, label);
}

static void put_row(struct pprof_file *file, const struct rows *rows, const struct row *row)
{
    const char *thread = rows->run->tracks.items[row->track].name;
    const id_vec *locations = pprof_locations(file, row->stack, row->work);
    size_t sample = pb_open(&file->bytes, PROFILE_SAMPLE);
    size_t packed = pb_open(&file->bytes, SAMPLE_FIELD_LOCATION);
    int rank = rank_of(rows->run, row->track);

    vec_each (id, locations)
        bytes_add_varint(&file->bytes, *id);
    pb_close(&file->bytes, packed);
    for (size_t value = 0; value < VALUE_COUNT; value++)
        if (rows->has[value])
            pb_number(&file->bytes, SAMPLE_FIELD_VALUE, row->values[value]);
    if (*thread)
        put_label(file, "thread", thread);
    if (rank >= 0) {
        /* As text, since pprof takes the number 0 for no label. */
        char number[16];

        snprintf(number, sizeof(number), "%d", rank);
        put_label(file, "rank", number);
    }
    pb_close(&file->bytes, sample);
}

static void put_facts(struct pprof_file *file, const struct profile *profile,
                      const struct selection *selection)
{
    const struct run *run = profile->run;

    pb_number(&file->bytes, PROFILE_TIME, run->start_realtime_ns + selection->from);
    pb_number(&file->bytes, PROFILE_DURATION, profile->wall_ns);
    put_type(file, PROFILE_PERIOD_TYPE, VALUE_CPU);
    pb_number(&file->bytes, PROFILE_PERIOD, run->sample_period_ns);
    pprof_text(file, PROFILE_DEFAULT_TYPE,
               !profile->sampled_cpu_ns && profile->gpu.kernels.count ? "gpu" : "cpu");
    if (!profile->health.is_complete)
        pprof_text(file, PROFILE_COMMENT,
                   "This run is incomplete; sonde report says what is missing.");
}

static void write_gzip(const byte_vec *bytes, FILE *out)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);

    if (!compressor)
        out_of_memory();

    size_t most = libdeflate_gzip_compress_bound(compressor, bytes->count);
    void *room = must_calloc(most, 1);
    fwrite(room, 1, libdeflate_gzip_compress(compressor, bytes->items, bytes->count, room, most),
           out);
    free(room);
    libdeflate_free_compressor(compressor);
}

void pprof_write(const struct profile *profile, FILE *out)
{
    static const struct visitor visitor = {.sample = on_sample,
                                           .slice = on_slice,
                                           .folded_samples = on_folded_samples,
                                           .folded_calls = on_folded_calls};
    struct rows rows = {profile->run, .has = {[VALUE_SAMPLES] = true, [VALUE_CPU] = true}};
    struct pprof_file file;

    replay(profile->run, &profile->selection, &visitor, &rows, "adding up the stacks");
    rows.has[VALUE_WALL] = rows.has[VALUE_WAIT] |= profile->run->has_waits;
    pprof_open(&file, profile->run);
    for (size_t value = 0; value < VALUE_COUNT; value++)
        if (rows.has[value])
            put_type(&file, PROFILE_SAMPLE_TYPE, (enum value)value);
    vec_each (row, &rows.all)
        put_row(&file, &rows, row);
    put_facts(&file, profile, &profile->selection);
    pprof_put_texts(&file);
    write_gzip(&file.bytes, out);
    pprof_free(&file);
    vec_free(&rows.all);
    vec_free(&rows.first_alike);
    strset_free(&rows.names);
    map_free(&rows.links);
    map_free(&rows.track_links);
    map_free(&rows.place_ids);
}
