#include "recorder/catalog.h"

#include "base/hash.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "format/layout_id.h"
#include "recorder/procfs.h"
#include "recorder/python_names.h"

#define LOST_NAME "[name lost]"
/* Of losses, and of the rest. A build starts thousands of programs, and removes many. */
#define MAX_NOTES 200

static uint32_t add_string(struct catalog *catalog, const char *text, size_t size)
{
    size_t known = catalog->strings.texts.count;
    uint32_t id = strset_add(&catalog->strings, text, size);

    if (id > known) {
        text = strset_text(&catalog->strings, id);
        writer_add_record(catalog->writer,
                          &(struct record){RECORD_STRING, {[STRING_ID] = id}, text, strlen(text)});
    }
    return id;
}

uint32_t catalog_string(struct catalog *catalog, const char *text)
{
    return text ? add_string(catalog, text, strlen(text)) : 0;
}

static uint32_t define_label(struct catalog *catalog, uint32_t name, uint32_t category,
                             const char *unit, const char *description)
{
    uint32_t id = ++catalog->label_count;

    *vec_at(&catalog->categories, id) = category;
    *vec_at(&catalog->names, id) = name;
    WRITER_RECORD(catalog->writer, RECORD_LABEL, [LABEL_ID] = id, [LABEL_NAME] = name,
                  [LABEL_CATEGORY] = category, [LABEL_UNIT] = catalog_string(catalog, unit),
                  [LABEL_DESCRIPTION] = catalog_string(catalog, description));
    return id;
}

static uint32_t add_label(struct catalog *catalog, uint32_t name, uint32_t category,
                          const char *unit, const char *description)
{
    uint32_t id = map_get(&catalog->labels, map_pair(category, name));

    if (id)
        return id;
    id = define_label(catalog, name, category, unit, description);
    map_put(&catalog->labels, map_pair(category, name), id);
    return id;
}

uint32_t catalog_fresh_label(struct catalog *catalog, const char *text, uint32_t category)
{
    return define_label(catalog, catalog_string(catalog, text), category, NULL, NULL);
}

uint32_t catalog_label(struct catalog *catalog, const char *text, size_t size, uint32_t category,
                       const char *unit)
{
    char *plain = must_memdup(text, size);
    char *shown = category == CATEGORY_GPU_KERNEL ? demangle(plain) : NULL;
    uint32_t name = catalog_string(catalog, shown ? shown : plain);

    free(plain);
    free(shown);
    return add_label(catalog, name, category, unit, NULL);
}

uint32_t catalog_placed_label(struct catalog *catalog, uint32_t label, uint32_t stack)
{
    if (!stack || catalog->categories.items[label] != CATEGORY_OPENMP)
        return label;

    uint32_t placed = map_get(&catalog->placed_labels, map_pair(label, stack));
    if (placed)
        return placed;
    placed = define_label(catalog, catalog->names.items[label], CATEGORY_OPENMP, NULL, NULL);
    map_put(&catalog->placed_labels, map_pair(label, stack), placed);
    WRITER_RECORD(catalog->writer,
                  RECORD_LABEL_PLACE, [PLACE_LABEL] = placed, [PLACE_STACK] = stack);
    return placed;
}

uint32_t catalog_counter_label(struct catalog *catalog, const struct wire_counter *counter)
{
    return add_label(catalog, catalog_string(catalog, counter->name), CATEGORY_COUNTER,
                     counter->unit, counter->description);
}

bool catalog_has_label(struct catalog *catalog, const char *text, uint32_t category)
{
    return map_get(&catalog->labels, map_pair(category, catalog_string(catalog, text)));
}

char *catalog_read_wire_name(const struct wire_control *control, uint32_t name, uint32_t *category)
{
    if (name < WIRE_NAME_FIRST || name >= WIRE_NAME_WORDS - 1)
        return NULL;

    const volatile struct wire_name *entry = (const void *)&control->name_words[name];
    size_t size = entry->size;
    *category = entry->category;
    if (size > (WIRE_NAME_WORDS - 1 - name) * sizeof(uint64_t))
        return NULL;
    return must_memdup((const char *)entry->text, size);
}

uint32_t catalog_add_wire_label(struct catalog *catalog, uint32_t name)
{
    uint32_t category = CATEGORY_USER;
    char *text = catalog_read_wire_name(catalog->control, name, &category);

    if (!text || category >= CATEGORY_COUNT) {
        free(text);
        return catalog_label(catalog, LOST_NAME, strlen(LOST_NAME), CATEGORY_USER, NULL);
    }

    uint32_t label = catalog_label(catalog, text, strlen(text), category, NULL);
    free(text);
    return *vec_at(&catalog->by_wire_name, name) = label;
}

static uint32_t add_python_function(struct catalog *catalog, uint32_t name, const char *text)
{
    struct python_name python;

    if (!python_name_read(text, &python))
        return 0;

    uint32_t id = (uint32_t)catalog->modules.count + 1, path = catalog_string(catalog, python.file);
    vec_push(&catalog->modules,
             (struct catalog_module){id, strset_text(&catalog->strings, path), "",
                                     .python_name = catalog_string(catalog, python.function),
                                     .first_line = python.first_line});
    map_put(&catalog->module_ids, name, id);
    WRITER_RECORD(catalog->writer,
                  RECORD_MODULE, [MODULE_ID] = id, [MODULE_PATH] = path, [MODULE_IS_PYTHON] = true);
    free(python.function);
    return id;
}

static uint32_t add_module(struct catalog *catalog, uint32_t name)
{
    uint32_t category = 0;
    char *text = catalog_read_wire_name(catalog->control, name, &category),
         *space = text ? strchr(text, ' ') : NULL;
    uint32_t id = 0;

    if (name == WIRE_NAME_LOST) {
        id = add_python_function(catalog, name, "0 q " LOST_NAME "\n");
        catalog_note(catalog, false, "the names of some Python functions",
                     "the job's table of names is full", "profile fewer programs in one run");
    } else if (text && category == WIRE_CATEGORY_PYTHON) {
        id = add_python_function(catalog, name, text);
    } else if (space && category == WIRE_CATEGORY_MODULE) {
        uint32_t path = catalog_string(catalog, space + 1);
        uint32_t build_id = add_string(catalog, text, (size_t)(space - text));

        id = (uint32_t)catalog->modules.count + 1;
        vec_push(
            &catalog->modules,
            (struct catalog_module){id, strset_text(&catalog->strings, path),
                                    strset_text(&catalog->strings, build_id),
                                    .is_ours = text_starts_with(basename(space), OUR_LIBRARIES)});
        map_put(&catalog->module_ids, name, id);
        WRITER_RECORD(catalog->writer, RECORD_MODULE, [MODULE_ID] = id, [MODULE_PATH] = path,
                      [MODULE_BUILD_ID] = *text == LAYOUT_ID_MARK ? 0 : build_id);
    }
    free(text);
    return id;
}

static struct catalog_module *module_of(struct catalog *catalog, uint64_t frame)
{
    uint32_t name = (uint32_t)(frame >> WIRE_ADDRESS_BITS),
             id = map_get(&catalog->module_ids, name);

    id = id ? id : add_module(catalog, name);
    return id ? &catalog->modules.items[id - 1] : NULL;
}

static uint32_t special_location(struct catalog *catalog, enum special_frame frame)
{
    static const char *const names[] = {[FRAME_UNKNOWN] = "[generated code]",
                                        [FRAME_TRUNCATED] = "[truncated]",
                                        [FRAME_OFF_CPU] = "[off CPU]",
                                        [FRAME_PROBES] = PROBES_FRAME,
                                        [FRAME_OTHER_THREAD] = OTHER_THREAD_FRAME};

    if (!catalog->special[frame]) {
        uint32_t id = catalog->special[frame] = ++catalog->location_count;

        WRITER_RECORD(catalog->writer, RECORD_LOCATION, [LOCATION_ID] = id);
        WRITER_RECORD(catalog->writer, RECORD_SYMBOL, [SYMBOL_LOCATION] = id,
                      [SYMBOL_NAME] = catalog_string(catalog, names[frame]));
    }
    return catalog->special[frame];
}

static uint32_t location_in(struct catalog *catalog, struct catalog_module *module, uint64_t frame,
                            int pid)
{
    uint32_t id = map_get(&catalog->locations, frame);

    if (id)
        return id;
    id = ++catalog->location_count;
    map_put(&catalog->locations, frame, id);
    WRITER_RECORD(catalog->writer, RECORD_LOCATION, [LOCATION_ID] = id,
                  [LOCATION_MODULE] = module->id, [LOCATION_ADDRESS] = frame & WIRE_ADDRESS_MASK);
    if (module->python_name) {
        WRITER_RECORD(
            catalog->writer,
            RECORD_SYMBOL, [SYMBOL_LOCATION] = id, [SYMBOL_NAME] = module->python_name,
            [SYMBOL_FILE] = catalog_string(catalog, module->path),
            [SYMBOL_LINE] = frame & WIRE_ADDRESS_MASK, [SYMBOL_IDENTITY] = module->first_line);
        return id;
    }
    /* Opened now, in case the file is rebuilt or removed before its turn comes. */
    naming_ask(catalog->naming,
               (struct naming_job){
                   module->id, id, frame & WIRE_ADDRESS_MASK, module->path, module->build_id,
                   .fd = module->was_asked_for ? -1 : procfs_open_module(pid, module->path)});
    module->was_asked_for = true;
    return id;
}

static uint32_t extend_stack(struct catalog *catalog, uint32_t caller, uint32_t location)
{
    uint32_t id = map_get(&catalog->stacks, map_pair(caller, location));

    if (id)
        return id;
    id = ++catalog->stack_count;
    map_put(&catalog->stacks, map_pair(caller, location), id);
    *vec_at(&catalog->callers, id) = caller;
    WRITER_RECORD(
        catalog->writer,
        RECORD_STACK, [STACK_ID] = id, [STACK_CALLER] = caller, [STACK_LOCATION] = location);
    return id;
}

uint32_t catalog_special_stack(struct catalog *catalog, enum special_frame frame)
{
    return extend_stack(catalog, 0, special_location(catalog, frame));
}

uint32_t catalog_stack(struct catalog *catalog, const uint64_t *frames, size_t count,
                       bool truncated, int pid)
{
    uint32_t stack = truncated || !count ? catalog_special_stack(catalog, FRAME_TRUNCATED) : 0;
    bool in_unknown = false, in_probe = false;

    while (count--) {
        if (frames[count] == WIRE_FRAME_OTHER_THREAD) {
            stack = extend_stack(catalog, stack, special_location(catalog, FRAME_OTHER_THREAD));
            continue;
        }

        struct catalog_module *module = module_of(catalog, frames[count]);

        in_probe = frames[count] & WIRE_FRAME_IN_PROBE || (in_probe && module && module->is_ours);
        /* Our wrappers are left out, but time spent in our own code is shown. */
        if (module && (!module->is_ours || (count == 0 && !in_probe)))
            stack = extend_stack(
                catalog, stack,
                location_in(catalog, module, frames[count] & ~WIRE_FRAME_IN_PROBE, pid));
        else if (!module && !in_unknown)
            stack = extend_stack(catalog, stack, special_location(catalog, FRAME_UNKNOWN));
        in_unknown = !module;
    }
    return in_probe ? extend_stack(catalog, stack, special_location(catalog, FRAME_PROBES)) : stack;
}

uint32_t catalog_stack_of_call(struct catalog *catalog, const uint64_t *frames, size_t count,
                               bool truncated, int pid)
{
    for (; count; count--, frames++) {
        const struct catalog_module *module = module_of(catalog, *frames);

        if (!module || !module->is_ours)
            break;
    }
    return catalog_stack(catalog, frames, count, truncated, pid);
}

uint32_t catalog_shape(struct catalog *catalog, const struct wire_slice *slice)
{
    static const struct wire_shape none;
    const struct wire_shape *shape = &slice->shape;

    if (!slice->stream && !slice->queue && !memcmp(shape, &none, sizeof(none)))
        return 0;

    uint64_t key =
        hash_bytes(shape, sizeof(*shape), hash_word(hash_word(slice->stream) + slice->queue));
    uint32_t id = map_get(&catalog->shapes, key);
    if (id)
        return id;
    id = (uint32_t)catalog->shapes.count + 1;
    map_put(&catalog->shapes, key, id);
    WRITER_RECORD(catalog->writer, RECORD_SHAPE, id, slice->stream, slice->queue, shape->operation,
                  shape->peer, shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0],
                  shape->block[1], shape->block[2], shape->shared_bytes, shape->scratch_bytes,
                  shape->host_memory);
    return id;
}

uint32_t catalog_origin(struct catalog *catalog, uint32_t parent, enum origin_field field,
                        uint32_t value)
{
    uint64_t key = map_pair(parent, value) ^ (uint64_t)(field == ORIGIN_STACK) << 63;
    uint32_t id = map_get(&catalog->origins, key);

    if (!id) {
        id = (uint32_t)catalog->origins.count + 1;

        struct record record = {RECORD_ORIGIN,
                                .fields = {[ORIGIN_ID] = id, [ORIGIN_PARENT] = parent}};
        record.fields[field] = value;
        writer_add_record(catalog->writer, &record);
        map_put(&catalog->origins, key, id);
    }
    return id;
}

bool catalog_stack_is_inside(const struct catalog *catalog, uint32_t stack, uint32_t call)
{
    uint32_t call_site = catalog->callers.items[call];

    /* A caller's id is always the lower. */
    while (stack > call_site)
        stack = catalog->callers.items[stack];
    return stack == call_site;
}

void catalog_note(struct catalog *catalog, bool is_loss, const char *what, const char *why,
                  const char *fix)
{
    struct map *known = &catalog->notes[is_loss];
    uint64_t key = hash_bytes(what, strlen(what), hash_bytes(why, strlen(why), 0));

    if (known->count > MAX_NOTES || map_get(known, key))
        return;
    map_put(known, key, 1);
    if (known->count > MAX_NOTES) {
        what = "more of the same kinds";
        why = is_loss ? "there are too many losses to list" : "there are too many to list";
        fix = "deal with those above first";
    }
    WRITER_RECORD(catalog->writer, RECORD_NOTE, [NOTE_WHAT] = catalog_string(catalog, what),
                  [NOTE_WHY] = catalog_string(catalog, why),
                  [NOTE_FIX] = catalog_string(catalog, fix), [NOTE_IS_LOSS] = is_loss);
}

void catalog_collect_symbols(struct catalog *catalog)
{
    naming_jobs jobs = naming_take(catalog->naming);

    vec_each (job, &jobs) {
        size_t depths = catalog->keep_inlines ? job->frames.count : MIN(job->frames.count, 1);

        for (size_t depth = 0; depth < depths; depth++) {
            const struct source_frame *frame = &job->frames.items[depth];

            WRITER_RECORD(
                catalog->writer, RECORD_SYMBOL, [SYMBOL_LOCATION] = job->location,
                [SYMBOL_DEPTH] = depth, [SYMBOL_NAME] = catalog_string(catalog, frame->name),
                [SYMBOL_FILE] = catalog_string(catalog, frame->file), [SYMBOL_LINE] = frame->line,
                [SYMBOL_IDENTITY] = frame->identity, [SYMBOL_BUILD] = frame->build);
        }
        if (job->failure) {
            char *what = must_format("function names in %s", job->path);

            catalog_note(catalog, false, what, job->failure,
                         "leave it in place until the run ends");
            free(what);
        }
        source_frames_free(&job->frames);
        free(job->failure);
    }
    vec_free(&jobs);
}
