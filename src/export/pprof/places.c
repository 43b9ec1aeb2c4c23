#include "export/pprof/places.h"

#include "base/text.h"

/* A run keeps no addresses. Mappings get made-up ones, far apart so that pprof merges none. */
#define MAPPING_SHIFT 32
#define MAPPING_SIZE 4096

static uint32_t text_id(struct pprof_file *file, const char *text)
{
    return strset_add(&file->texts, text, strlen(text));
}

void pprof_text(struct pprof_file *file, unsigned field, const char *text)
{
    pb_number(&file->bytes, field, text_id(file, text));
}

/* Ids count from 1. Gives whether this one is new. */
static bool take_id(struct map *ids, uint64_t key, uint32_t *id)
{
    if ((*id = map_get(ids, key)))
        return false;
    map_put(ids, key, *id = 1 + (uint32_t)ids->count);
    return true;
}

/* It says that it has all its names, so that pprof looks for no binary. */
static uint32_t mapping_of(struct pprof_file *file, const char *module)
{
    uint32_t id;

    if (!take_id(&file->mapping_ids, text_id(file, module), &id))
        return id;

    size_t mapping = pb_open(&file->bytes, PROFILE_MAPPING);
    pb_number(&file->bytes, MAPPING_FIELD_ID, id);
    pb_number(&file->bytes, MAPPING_FIELD_START, (uint64_t)id << MAPPING_SHIFT);
    pb_number(&file->bytes, MAPPING_FIELD_LIMIT, ((uint64_t)id << MAPPING_SHIFT) + MAPPING_SIZE);
    pprof_text(file, MAPPING_FIELD_FILE, module);
    for (unsigned has = MAPPING_FIELD_HAS_FUNCTIONS; has <= MAPPING_FIELD_HAS_INLINED; has++)
        pb_number(&file->bytes, has, 1);
    pb_close(&file->bytes, mapping);
    return id;
}

/* With no system name, pprof leaves the name as it is. */
static void add_line(struct pprof_file *file, const char *name, const char *source, uint32_t number)
{
    uint32_t name_id = text_id(file, name), source_id = text_id(file, source), id;

    if (take_id(&file->function_ids, map_pair(name_id, source_id), &id)) {
        size_t function = pb_open(&file->bytes, PROFILE_FUNCTION);

        pb_number(&file->bytes, FUNCTION_FIELD_ID, id);
        pb_number(&file->bytes, FUNCTION_FIELD_NAME, name_id);
        pb_number(&file->bytes, FUNCTION_FIELD_FILE, source_id);
        pb_close(&file->bytes, function);
    }
    vec_push(&file->lines, (struct pprof_line){id, number});
}

/* Takes the lines that have been added: a function, after those that are inlined in it. */
static uint32_t location_of_lines(struct pprof_file *file, const char *module)
{
    uint32_t mapping = mapping_of(file, module), chain = 0, id;

    vec_each (line, &file->lines) {
        take_id(&file->line_ids, map_pair(line->function, line->number), &id);
        take_id(&file->chain_ids, map_pair(chain, id), &chain);
    }
    if (take_id(&file->location_ids, map_pair(mapping, chain), &id)) {
        size_t location = pb_open(&file->bytes, PROFILE_LOCATION);

        pb_number(&file->bytes, LOCATION_FIELD_ID, id);
        pb_number(&file->bytes, LOCATION_FIELD_MAPPING, mapping);
        vec_each (line, &file->lines) {
            size_t opened = pb_open(&file->bytes, LOCATION_FIELD_LINE);

            pb_number(&file->bytes, LINE_FIELD_FUNCTION, line->function);
            pb_number(&file->bytes, LINE_FIELD_NUMBER, line->number);
            pb_close(&file->bytes, opened);
        }
        pb_close(&file->bytes, location);
    }
    file->lines.count = 0;
    return id;
}

static uint32_t innermost_location(struct pprof_file *file, const struct stack *stack)
{
    const struct run *run = file->run;
    uint32_t outside = stack->caller ? run->stacks.items[stack->caller].path : 0, at = stack->path;
    uint32_t level = 0;
    const struct function *function;

    do {
        uint32_t index = run->paths.items[at].function;
        const char *usual = *vec_at(&file->files, index);
        struct inlining place = stack_line_at(run, stack, level++);

        function = &run->functions.items[index];
        add_line(file, function->name, place.line ? place.file : usual ? usual : "", place.line);
        at = run->paths.items[at].caller;
    } while (at && at != outside);
    return location_of_lines(file, function->is_python ? "[Python]"
                                   : *function->module ? function->module
                                                       : "[no file]");
}

const id_vec *pprof_locations(struct pprof_file *file, uint32_t stack, uint32_t work)
{
    const struct run *run = file->run;

    file->locations.count = 0;
    if (work) {
        add_line(file, run->labels.items[work].name, "", 0);
        vec_push(&file->locations, location_of_lines(file, "[GPU]"));
    }
    for (; stack || !file->locations.count; stack = run->stacks.items[stack].caller) {
        uint32_t *id = vec_at(&file->stack_locations, stack);

        if (!*id)
            *id = innermost_location(file, &run->stacks.items[stack]);
        vec_push(&file->locations, *id);
    }
    return &file->locations;
}

/* pprof takes the first mapping for the program's. */
static void put_program(struct pprof_file *file)
{
    const struct run *run = file->run;

    vec_each (process, &run->processes) {
        if (process->is_launcher)
            continue;

        const char *program = run_executable_of(process);
        vec_each (function, &run->functions)
            if (!strcmp(basename(function->module), program))
                program = function->module;
        mapping_of(file, program);
        return;
    }
}

void pprof_open(struct pprof_file *file, const struct run *run)
{
    *file = (struct pprof_file){.run = run};
    vec_each (stack, &run->stacks) {
        if (stack->own_line)
            *vec_at(&file->files, run->paths.items[stack->own_path].function) = stack->own_file;
        if (stack->line)
            *vec_at(&file->files, run->paths.items[stack->path].function) = stack->file;
    }
    put_program(file);
}

/* pprof prints them as they are, so they must be harmless on a terminal. */
void pprof_put_texts(struct pprof_file *file)
{
    pb_bytes(&file->bytes, PROFILE_TEXT, "", 0);
    vec_each (text, &file->texts.texts) {
        char *shown = text_for_terminal(*text);

        pb_bytes(&file->bytes, PROFILE_TEXT, shown, strlen(shown));
        free(shown);
    }
}

void pprof_free(struct pprof_file *file)
{
    vec_free(&file->bytes);
    strset_free(&file->texts);
    map_free(&file->mapping_ids);
    map_free(&file->function_ids);
    map_free(&file->line_ids);
    map_free(&file->chain_ids);
    map_free(&file->location_ids);
    vec_free(&file->files);
    vec_free(&file->stack_locations);
    vec_free(&file->lines);
    vec_free(&file->locations);
}
