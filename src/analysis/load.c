#include "analysis/load.h"

#include <inttypes.h>

#include "analysis/counter_sets.h"
#include "analysis/experiments.h"
#include "analysis/gpus.h"
#include "analysis/ranks.h"
#include "analysis/sites.h"
#include "base/hash.h"
#include "base/text.h"
#include "binary/symbols.h"

/* Far more than a recorder writes. Many outputs grow with the square of a stack's depth. */
#define MOST_FRAMES 32768
#define MOST_INLINED 256

struct module {
    uint32_t path, build_id; /* strings of the run */
    struct symbols *symbols;
    bool was_opened, is_python;
};

struct symbol {
    uint32_t name, file, line, identity;
    enum code_build build;
};

struct location {
    uint32_t module;
    uint64_t address;
    VEC(struct symbol) symbols;
    uint32_t inlinings; /* plus one, once the run has them */
};

struct call {
    uint32_t caller, location, depth;
};

/* The tables that are needed only until the stacks have been resolved, by the part's ids. */
struct loader {
    struct run *run;
    struct part *part;
    id_vec strings, launches;
    struct map launches_with_process;
    VEC(struct module) modules;
    VEC(struct location) locations;
    VEC(struct call) calls;
    struct site_index sites;
    VEC(struct record) places;
    device_records devices;
    busy_records busy;
    struct experiments_loader experiments;
    uint64_t final_dropped; /* plus one */
};

static uint32_t string_of(const struct loader *loader, uint64_t id)
{
    return part_lookup(&loader->strings, id);
}

static const char *text_of(const struct loader *loader, uint64_t id)
{
    return strset_text(&loader->run->strings, string_of(loader, id));
}

/* A checksum does not show that the numbers under it make sense. Gives `is_sound`. */
static bool is_kept(const struct loader *loader, bool is_sound, const char *why_not)
{
    if (!is_sound)
        run_add_note(loader->run, true, "a part of a damaged recording", why_not,
                     "record the run again");
    return is_sound;
}

static void split_command(text_vec *words, const struct record *record)
{
    if (!record->text_size)
        return;
    text_vec_free(words);
    for (size_t at = 0, size; at < record->text_size; at += size + 1) {
        size = strnlen(record->text + at, record->text_size - at);
        vec_push(words, must_memdup(record->text + at, size));
    }
}

/* The label with that name and category. If it is new, it has the rest from `like`. */
static uint32_t label_named(struct run *run, uint32_t name, struct label like)
{
    uint32_t label = map_get(&run->label_ids, map_pair(like.category, name));

    if (!label) {
        like.name = strset_text(&run->strings, name);
        label = (uint32_t)vec_push(&run->labels, like);
        map_put(&run->label_ids, map_pair(like.category, name), label);
    }
    return label;
}

static void load_label(struct loader *loader, const uint64_t *fields)
{
    uint32_t name = string_of(loader, fields[LABEL_NAME]);
    struct label like = {.unit = text_of(loader, fields[LABEL_UNIT]),
                         .category = (enum category)MIN(fields[LABEL_CATEGORY], CATEGORY_COUNT),
                         .description = text_of(loader, fields[LABEL_DESCRIPTION])};

    if (name || !fields[LABEL_NAME])
        *vec_at(&loader->part->labels, fields[LABEL_ID]) = label_named(loader->run, name, like);
}

static void load_site(struct loader *loader, const uint64_t *fields)
{
    uint32_t named = part_lookup(&loader->part->labels, fields[SITE_LABEL]);
    struct site site = {.kind = (enum probe_site_kind)MIN(fields[SITE_KIND], INT32_MAX),
                        .module = text_of(loader, fields[SITE_MODULE]),
                        .function = text_of(loader, fields[SITE_FUNCTION]),
                        .file = text_of(loader, fields[SITE_FILE]),
                        .address = fields[SITE_ADDRESS],
                        .line = (uint32_t)fields[SITE_LINE]};

    if (named)
        loader->part->labels.items[fields[SITE_LABEL]] =
            sites_add(loader->run, &loader->sites, named, site);
}

static struct launch *launch_of(struct loader *loader, uint64_t id)
{
    struct run *run = loader->run;
    uint32_t *link = vec_at(&loader->launches, id);

    if (!*link)
        *link = 1 + (uint32_t)vec_push(
                        &run->launches,
                        (struct launch){.rank = -1,
                                        .code = -1,
                                        .part = (uint32_t)(loader->part - run->parts.items)});
    return &run->launches.items[*link - 1];
}

/* A count of ranks, or a rank plus one. 0 is unknown. */
static int checked_ranks(const struct loader *loader, uint64_t field)
{
    bool is_sound = field <= EXCHANGE_MAX_RANKS;

    return is_kept(loader, is_sound, "it has more than 16,777,216 ranks") ? (int)field : 0;
}

static void expect_ranks(const struct loader *loader, uint64_t count)
{
    uint32_t checked = (uint32_t)checked_ranks(loader, count);

    loader->run->rank_count = MAX(loader->run->rank_count, checked);
}

static void load_launch(struct loader *loader, const struct record *record)
{
    const uint64_t *fields = record->fields;
    struct launch *launch = launch_of(loader, fields[LAUNCH_ID]);

    if (record->kind == RECORD_LAUNCH) {
        launch->start = fields[LAUNCH_TICK];
        launch->rank = checked_ranks(loader, fields[LAUNCH_RANK]) - 1;
        expect_ranks(loader, fields[LAUNCH_RANK_COUNT]);
        split_command(&launch->command, record);
        return;
    }
    launch->has_ended = true;
    launch->end = fields[LAUNCH_END_TICK];
    launch->code = (int)(uint32_t)(fields[LAUNCH_END_CODE] - 1);
    launch->signal = (int)(fields[LAUNCH_END_SIGNAL] & 0xff);
    launch->user_ns = fields[LAUNCH_END_USER_NS];
    launch->system_ns = fields[LAUNCH_END_SYSTEM_NS];
}

static void load_process(struct loader *loader, const struct record *record)
{
    uint32_t index = run_process_of(loader->run, loader->part, record->fields[PROCESS_ID]);
    struct run_process *process = &loader->run->processes.items[index];

    if (record->kind == RECORD_PROCESS_END) {
        memcpy(process->usage, &record->fields[PROCESS_END_USAGE], sizeof(process->usage));
        process->end = record->fields[PROCESS_END_TICK];
        return;
    }

    uint32_t launch = part_lookup(&loader->launches, record->fields[PROCESS_LAUNCH]);
    process->pid = (int)(record->fields[PROCESS_PID] & INT32_MAX);
    process->parent_pid = (int)(record->fields[PROCESS_PARENT_PID] & INT32_MAX);
    /* A process is defined anew when it execs. */
    process->start = process->start ? process->start : record->fields[PROCESS_TICK];
    process->was_launched |=
        !map_get(&loader->launches_with_process, record->fields[PROCESS_LAUNCH]);
    map_put(&loader->launches_with_process, record->fields[PROCESS_LAUNCH], 1);
    int rank = launch ? loader->run->launches.items[launch - 1].rank : -1;

    if (rank < 0)
        expect_ranks(loader, record->fields[PROCESS_RANK_COUNT]);
    if (record->fields[PROCESS_RANK])
        rank = checked_ranks(loader, record->fields[PROCESS_RANK]) - 1;
    if (!process->rank_count)
        process->rank = rank;
    split_command(&process->command, record);
}

static void load_track(struct loader *loader, const uint64_t *fields)
{
    struct run *run = loader->run;
    uint32_t *link = vec_at(&loader->part->tracks, fields[TRACK_ID]);
    struct track track = {(enum track_kind)MIN(fields[TRACK_KIND], INT32_MAX),
                          run_process_of(run, loader->part, fields[TRACK_PROCESS]),
                          (uint32_t)fields[TRACK_DEVICE],
                          fields[TRACK_NUMBER],
                          .name = text_of(loader, fields[TRACK_NAME]),
                          .role =
                              fields[TRACK_ROLE] < ROLE_COUNT ? fields[TRACK_ROLE] : ROLE_STREAM};

    if (track.role == ROLE_COPIES)
        track.launcher = part_lookup(&loader->part->tracks, track.number);
    if (*link) {
        run->tracks.items[*link - 1].name = track.name;
        return;
    }
    *link = 1 + (uint32_t)vec_push(&run->tracks, track);
    run->processes.items[track.process].threads += track.kind == TRACK_THREAD;
}

static void load_device(struct loader *loader, const uint64_t *fields)
{
    uint32_t process = part_lookup(&loader->part->processes, fields[DEVICE_PROCESS]);

    if (process || !fields[DEVICE_PROCESS])
        vec_push(&loader->devices,
                 (struct device_record){fields[DEVICE_PROCESS] ? process : 0,
                                        (uint32_t)fields[DEVICE_ORDINAL], fields[DEVICE_PCI],
                                        text_of(loader, fields[DEVICE_NAME]),
                                        text_of(loader, fields[DEVICE_VENDOR])});
}

static void load_shape(struct loader *loader, const uint64_t *fields)
{
    struct shape shape = {
        .size = {.shared_bytes = (uint32_t)fields[SHAPE_SHARED_BYTES],
                 .scratch_bytes = (uint32_t)fields[SHAPE_SCRATCH_BYTES]},
        .operation = fields[SHAPE_OPERATION] < GPU_OPERATION_COUNT ? fields[SHAPE_OPERATION] : 0,
        .peer = (uint32_t)fields[SHAPE_PEER],
        .stream = fields[SHAPE_STREAM],
        .queue = fields[SHAPE_QUEUE],
        .host_memory =
            fields[SHAPE_HOST_MEMORY] <= GPU_HOST_PINNED ? fields[SHAPE_HOST_MEMORY] : 0};

    for (size_t i = 0; i < 3; i++) {
        shape.size.grid[i] = (uint32_t)fields[SHAPE_GRID + i];
        shape.size.block[i] = (uint32_t)fields[SHAPE_BLOCK + i];
    }
    if (fields[SHAPE_ID] && fields[SHAPE_ID] <= loader->part->most_ids)
        *vec_at(&loader->part->shapes, fields[SHAPE_ID]) =
            (uint32_t)vec_push(&loader->run->shapes, shape);
}

/* Its stack keeps the part's id until the stacks have been resolved. */
static void load_origin(struct loader *loader, const uint64_t *fields)
{
    struct part *part = loader->part;
    uint32_t parent = part_lookup(&part->origins, fields[ORIGIN_PARENT]);
    struct work_origin origin = loader->run->origins.items[parent];

    origin.parent = parent;
    origin.stack = (uint32_t)fields[ORIGIN_STACK];
    if (fields[ORIGIN_TRACK])
        origin.track = part_lookup(&part->tracks, fields[ORIGIN_TRACK]);
    if (fields[ORIGIN_LABEL])
        origin.label = part_lookup(&part->labels, fields[ORIGIN_LABEL]);
    if (fields[ORIGIN_ID] && fields[ORIGIN_ID] <= part->most_ids)
        *vec_at(&part->origins, fields[ORIGIN_ID]) =
            (uint32_t)vec_push(&loader->run->origins, origin);
}

static void load_fact(struct loader *loader, const struct record *record)
{
    const uint64_t *fields = record->fields;
    struct part *part = loader->part;
    struct run *run = loader->run;

    switch (record->kind) {
    case RECORD_NODE:
        part->host =
            strset_text(&run->strings, strset_add(&run->strings, record->text, record->text_size));
        run->sample_period_ns = MAX(run->sample_period_ns, fields[NODE_SAMPLE_PERIOD_NS]);
        run->has_waits |= fields[NODE_SAMPLES_WAITS] != 0;
        part->is_folded = fields[NODE_IS_FOLDED];
        break;
    case RECORD_ANCHOR:
        if (!part->first_anchor.kind ||
            fields[ANCHOR_TICK] < part->first_anchor.fields[ANCHOR_TICK])
            part->first_anchor = *record;
        if (fields[ANCHOR_TICK] >= part->last_anchor.fields[ANCHOR_TICK])
            part->last_anchor = *record;
        break;
    case RECORD_NOTE:
        if (*text_of(loader, fields[NOTE_WHAT]))
            run_add_note(run, fields[NOTE_IS_LOSS], text_of(loader, fields[NOTE_WHAT]),
                         text_of(loader, fields[NOTE_WHY]), text_of(loader, fields[NOTE_FIX]));
        break;
    case RECORD_THREAD_AMOUNT: {
        uint32_t track = run_track_of(run, part, fields[THREAD_AMOUNT_TRACK]);

        amounts_add(&run->tracks.items[track].amounts,
                    part_amount(part, &fields[THREAD_AMOUNT_LABEL]));
        break;
    }
    case RECORD_DEVICE:
        load_device(loader, fields);
        break;
    case RECORD_GPU_BUSY:
        vec_push(&loader->busy, *record);
        break;
    case RECORD_COUNTER_SET:
    case RECORD_COLUMN:
    case RECORD_SET_UNAVAILABLE:
        counter_sets_load(run, part, &loader->strings, record);
        break;
    case RECORD_COMMUNICATOR:
    case RECORD_RANK:
    case RECORD_AFFINITY:
        ranks_load(run, part, &loader->strings, record);
        break;
    case RECORD_CANDIDATE:
    case RECORD_EXPERIMENT:
    case RECORD_EXPERIMENT_POINT:
    case RECORD_CAUSAL_RUN:
        experiments_load(&loader->experiments, run, part, &loader->strings, record);
        break;
    case RECORD_POINT_TOTAL:
        if (part_lookup(&part->labels, fields[POINT_TOTAL_LABEL]))
            run->labels.items[part_lookup(&part->labels, fields[POINT_TOTAL_LABEL])].visits +=
                fields[POINT_TOTAL_COUNT];
        break;
    case RECORD_LABEL_PLACE:
        vec_push(&loader->places, *record);
        break;
    case RECORD_SHAPE:
        load_shape(loader, fields);
        break;
    case RECORD_ORIGIN:
        load_origin(loader, fields);
        break;
    case RECORD_SITE:
        load_site(loader, fields);
        break;
    case RECORD_SWITCHED_OFF:
        vec_push(&part->switchings,
                 (struct switching_off){part_lookup(&part->labels, fields[SWITCHED_OFF_LABEL]),
                                        fields[SWITCHED_OFF_TICK]});
        break;
    case RECORD_PAUSE: {
        uint32_t link = part_lookup(&part->processes, fields[PAUSE_PROCESS]);

        if (link)
            vec_push(&run->processes.items[link - 1].pauses,
                     (struct pause_ticks){fields[PAUSE_START_TICK], fields[PAUSE_END_TICK]});
        break;
    }
    case RECORD_PROBE_COST:
        part->probe_cost = *record;
        break;
    case RECORD_TOTALS:
        for (size_t i = 0; i < RECORDING_MAX_FIELDS; i++)
            part->totals.fields[i] = MAX(part->totals.fields[i], fields[i]);
        /* This one can fall: an end that was dropped counts as lost only until it is supplied. */
        if (fields[TOTALS_FINISHED])
            loader->final_dropped = fields[TOTALS_DROPPED] + 1;
        break;
    default:
        break;
    }
}

static void load_symbol(struct loader *loader, const uint64_t *fields)
{
    struct location *location = vec_at(&loader->locations, fields[SYMBOL_LOCATION]);
    struct symbol symbol = {
        string_of(loader, fields[SYMBOL_NAME]), string_of(loader, fields[SYMBOL_FILE]),
        (uint32_t)fields[SYMBOL_LINE], (uint32_t)fields[SYMBOL_IDENTITY],
        fields[SYMBOL_BUILD] < BUILD_COUNT ? fields[SYMBOL_BUILD] : BUILD_UNKNOWN};

    if (!symbol.name || !is_kept(loader, fields[SYMBOL_DEPTH] < MOST_INLINED,
                                 "it has more than 256 functions inlined at one address"))
        return;
    /* A fuller description may follow the first. */
    if (!fields[SYMBOL_DEPTH])
        location->symbols.count = 0;
    if (fields[SYMBOL_DEPTH] == location->symbols.count)
        vec_push(&location->symbols, symbol);
}

/* The first record of an id stands, so that the depths of its callees stay true. */
static void load_call(struct loader *loader, const uint64_t *fields)
{
    uint64_t id = fields[STACK_ID], caller = fields[STACK_CALLER];

    if (!is_kept(loader, caller < id, "it has a stack that comes before its caller") ||
        vec_at(&loader->calls, id)->location)
        return;

    uint32_t depth = loader->calls.items[caller].depth + 1;
    if (is_kept(loader, depth <= MOST_FRAMES, "it has a stack of more than 32,768 frames"))
        loader->calls.items[id] =
            (struct call){(uint32_t)caller, (uint32_t)fields[STACK_LOCATION], depth};
}

static void load_record(struct loader *loader, const struct record *record)
{
    const uint64_t *fields = record->fields;
    uint64_t id = fields[0];

    /* Every definition has its id first. */
    if (record->kind < RECORD_STRING || record->kind > RECORD_TRACK) {
        load_fact(loader, record);
        return;
    }
    if (!id || !is_kept(loader, id <= loader->part->most_ids,
                        "it has an id that is too large for a file of its size"))
        return;
    switch (record->kind) {
    case RECORD_STRING:
        *vec_at(&loader->strings, id) =
            strset_add(&loader->run->strings, record->text, record->text_size);
        break;
    case RECORD_LABEL:
        load_label(loader, fields);
        break;
    case RECORD_MODULE:
        *vec_at(&loader->modules, id) =
            (struct module){.path = string_of(loader, fields[MODULE_PATH]),
                            .build_id = string_of(loader, fields[MODULE_BUILD_ID]),
                            .is_python = fields[MODULE_IS_PYTHON] != 0};
        break;
    case RECORD_LOCATION:
        vec_at(&loader->locations, id)->module = (uint32_t)fields[LOCATION_MODULE];
        vec_at(&loader->locations, id)->address = fields[LOCATION_ADDRESS];
        break;
    case RECORD_SYMBOL:
        load_symbol(loader, fields);
        break;
    case RECORD_STACK:
        load_call(loader, fields);
        break;
    case RECORD_LAUNCH:
    case RECORD_LAUNCH_END:
        load_launch(loader, record);
        break;
    case RECORD_PROCESS:
    case RECORD_PROCESS_END:
        load_process(loader, record);
        break;
    default:
        load_track(loader, fields);
    }
}

static uint32_t add_string(struct run *run, const char *text)
{
    return text ? strset_add(&run->strings, text, strlen(text)) : 0;
}

/* The recorder was killed before it named this address. The file may still be here, and the same.
 */
static void name_late(struct run *run, struct module *module, struct location *location)
{
    const char *path = strset_text(&run->strings, module->path);

    if (!module->was_opened && module->build_id)
        symbols_open(&module->symbols, -1, path, strset_text(&run->strings, module->build_id),
                     SYMBOLS_DEFAULT_DEBUG_FOLDERS);
    module->was_opened = true;

    source_frames frames = {0};
    if (module->symbols)
        frames = symbols_describe(module->symbols, location->address);
    else
        vec_push(&frames,
                 (struct source_frame){.name = symbols_name_by_address(path, location->address)});
    vec_each (frame, &frames)
        vec_push(&location->symbols,
                 (struct symbol){add_string(run, frame->name), add_string(run, frame->file),
                                 frame->line, frame->identity, frame->build});
    source_frames_free(&frames);
}

static uint32_t function_of(struct run *run, const struct symbol *symbol,
                            const struct module *module)
{
    uint64_t key = map_pair(module->path, symbol->name) + hash_word(symbol->identity);
    uint32_t function = map_get(&run->function_ids, key);

    if (!function) {
        function = (uint32_t)vec_push(&run->functions,
                                      (struct function){strset_text(&run->strings, symbol->name),
                                                        strset_text(&run->strings, module->path),
                                                        module->is_python});
        map_put(&run->function_ids, key, function);
    }
    return function;
}

static bool is_system_header(const char *path)
{
    return strstr(path, "/usr/include/") || (strstr(path, "/include/") && strstr(path, "/c++/"));
}

/* All the stacks that end at one address share them. */
static uint32_t inlinings_of(struct run *run, struct location *location)
{
    if (!location->inlinings) {
        location->inlinings = 1 + (uint32_t)run->inlinings.count;
        for (size_t depth = location->symbols.count; depth > 1; depth--) {
            const struct symbol *caller = &location->symbols.items[depth - 2];

            vec_push(&run->inlinings,
                     (struct inlining){strset_text(&run->strings, caller->file), caller->line});
        }
    }
    return location->inlinings - 1;
}

static struct stack resolve_call(struct loader *loader, struct call call)
{
    struct run *run = loader->run;
    struct stack stack = {.file = "", .caller = part_lookup(&loader->part->stacks, call.caller)};

    if (call.caller)
        stack.path = run->stacks.items[stack.caller].path;

    struct location *location =
        vec_at(&loader->locations, call.location < loader->locations.count ? call.location : 0);
    struct module *module =
        vec_at(&loader->modules, location->module < loader->modules.count ? location->module : 0);
    if (!location->symbols.count && module->path)
        name_late(run, module, location);
    if (!location->symbols.count)
        stack.path = run_extend_path(run, stack.path, 0);
    else
        stack.site = sites_find(run, &loader->sites, strset_text(&run->strings, module->path),
                                strset_text(&run->strings, location->symbols.items[0].name),
                                location->address);
    vec_each (symbol, &location->symbols) {
        stack.path = run_extend_path(run, stack.path, function_of(run, symbol, module));
        stack.build = location->symbols.items[0].build;
        stack.line = symbol->line;
        stack.file = strset_text(&run->strings, symbol->file);
        if (!is_system_header(stack.file)) {
            stack.own_path = stack.path;
            stack.own_line = stack.line;
            stack.own_file = stack.file;
        }
    }
    stack.first_inlining = inlinings_of(run, location);
    stack.inlining_count = (uint32_t)MAX(location->symbols.count, 1) - 1;
    return stack;
}

/* Makes a label `NAME FILE:LINE`, or with no line `NAME FUNCTION@ADDRESS`. */
static void name_by_place(struct loader *loader, const uint64_t *fields)
{
    struct run *run = loader->run;
    uint32_t plain = part_lookup(&loader->part->labels, fields[PLACE_LABEL]);
    uint32_t index = part_lookup(&loader->part->stacks, fields[PLACE_STACK]);

    if (!plain || !index || run->labels.items[plain].site)
        return;

    struct label label = run->labels.items[plain];
    const struct stack *stack = &run->stacks.items[index];
    const char *function = run->functions.items[run->paths.items[stack->path].function].name;
    uint32_t location = loader->calls.items[fields[PLACE_STACK]].location;
    uint64_t address =
        location < loader->locations.count ? loader->locations.items[location].address : 0;
    char *name = stack->line
                     ? must_format("%s %s:%u", label.name, basename(stack->file), stack->line)
                     : must_format("%s %s@%#" PRIx64, label.name, function, address);
    loader->part->labels.items[fields[PLACE_LABEL]] =
        label_named(run, add_string(run, name), label);
    free(name);
}

static void free_loader(struct loader *loader)
{
    vec_each (module, &loader->modules)
        symbols_close(module->symbols);
    vec_each (location, &loader->locations)
        vec_free(&location->symbols);
    vec_free(&loader->strings);
    vec_free(&loader->launches);
    map_free(&loader->launches_with_process);
    vec_free(&loader->modules);
    vec_free(&loader->locations);
    vec_free(&loader->calls);
    vec_free(&loader->devices);
    vec_free(&loader->busy);
    vec_free(&loader->places);
    site_index_free(&loader->sites);
}

void load_part(struct run *run, struct part *part)
{
    struct loader loader = {.run = run, .part = part};
    struct cursor payload;
    struct record record;
    size_t first_origin = run->origins.count;

    while (reader_next_block(&part->reader, BLOCK_RECORDS, &payload))
        while (reader_next_record(&payload, &record))
            load_record(&loader, &record);
    part->damaged_blocks = part->reader.blocks_corrupt;
    /* The record that says so may be lost. */
    part->is_folded |= part->reader.has_seen_folded;
    run->is_folded |= part->is_folded;
    if (loader.final_dropped)
        part->totals.fields[TOTALS_DROPPED] = loader.final_dropped - 1;

    for (size_t id = 1; id < loader.calls.count; id++) {
        if (!loader.calls.items[id].location)
            continue;

        struct stack stack = resolve_call(&loader, loader.calls.items[id]);
        *vec_at(&part->stacks, id) = (uint32_t)vec_push(&run->stacks, stack);
    }
    vec_each (place, &loader.places)
        name_by_place(&loader, place->fields);
    for (size_t i = first_origin; i < run->origins.count; i++)
        run->origins.items[i].stack = part_lookup(&part->stacks, run->origins.items[i].stack);
    gpus_resolve(run, part, &loader.devices, &loader.busy);
    experiments_finish_part(&loader.experiments, run);
    free_loader(&loader);
}
