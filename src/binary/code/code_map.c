#include "binary/code/code_map.h"

#include "base/error.h"
#include "binary/code/operands.h"
#include "binary/code/survey.h"

#define BASE_STEPS ((int64_t)1 << 28)
#define STEPS_PER_BYTE 64

static void survey_free(struct survey *survey)
{
    vec_each (piece, &survey->pieces) {
        vec_free(&piece->instructions);
        vec_free(&piece->references);
        vec_free(&piece->landings);
    }
    vec_free(&survey->pieces);
    vec_free(&survey->pieces_by_unwind_order);
    vec_free(&survey->inner_symbols);
    vec_free(&survey->unwind_entries);
    functions_free(&survey->names);
}

static void find_functions(struct survey *survey)
{
    survey_decode(survey);
    survey_mark(survey);
    survey_join(survey);
    survey_find_final_calls(survey);
    vec_each (piece, &survey->pieces)
        if (piece->owner == piece)
            survey_settle_flow(survey, piece);
    survey_check_conventions(survey);
    vec_each (function, &survey->map->functions) {
        /* Where control is not understood, a neighbour must not borrow what looks like padding. */
        unsigned dropped = SURVEY_FLAGS | (function->obstacle ? IS_PADDING : 0);

        vec_each (instruction, &function->instructions)
            instruction->flags &= ~dropped;
    }
}

static int survey_file(struct code_map *map, const struct elf_file *debug)
{
    struct survey survey = {.map = map,
                            .layout = map->layout,
                            .steps_left = BASE_STEPS + STEPS_PER_BYTE * (int64_t)map->layout->size};

    functions_load(&survey.names, map->file, debug ? debug : &(struct elf_file){.fd = -1});
    map->eh_header = survey.names.eh_header;
    map->eh_frames = survey.names.eh_frames;

    int status = survey_find_pieces(&survey);
    if (!status)
        find_functions(&survey);
    if (!status && survey.steps_left < 0)
        status = layout_damaged("its tables refer to one another without end");
    survey_free(&survey);
    return status;
}

static int explain_unopened(const char *path)
{
    struct elf_file file;
    int status = elf_file_open(&file, -1, path, "");

    if (status)
        return status;
    elf_file_close(&file);
    return error_set(ESTALE, "it was replaced while it was being read");
}

int code_map_load(struct code_map *map, const struct elf_file *file, const struct elf_file *debug,
                  const char *path)
{
    *map = (struct code_map){.file = file, .layout = must_calloc(1, sizeof(*map->layout))};

    int status = file->elf ? layout_load(map->layout, file) : explain_unopened(path);
    if (!status)
        status = survey_file(map, debug);
    if (!status)
        return 0;
    code_map_free(map);
    return error_set(-status, "cannot instrument %s: %s", path, error_message());
}

void code_map_free(struct code_map *map)
{
    vec_each (function, &map->functions) {
        vec_free(&function->parts);
        vec_free(&function->instructions);
        vec_free(&function->landings);
    }
    vec_free(&map->functions);
    if (map->layout)
        layout_free(map->layout);
    free(map->layout);
    *map = (struct code_map){0};
}

const uint8_t *code_map_bytes(const struct code_map *map, uint64_t address, size_t size)
{
    struct eh_span span = layout_span(map->layout, address);

    return span.size >= size ? span.data : NULL;
}

const struct code_function *code_map_function_at(const struct code_map *map, uint64_t entry)
{
    size_t low = 0, high = map->functions.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct code_function *function = &map->functions.items[middle];

        if (function->entry == entry)
            return function;
        if (function->entry < entry)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

const struct instruction *code_instruction_at(const struct code_function *function,
                                              uint64_t address)
{
    size_t low = 0, high = function->instructions.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct instruction *instruction = &function->instructions.items[middle];

        if (instruction->address == address)
            return instruction;
        if (instruction->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

char *code_map_disassemble(const struct code_map *map, const struct instruction *instruction)
{
    struct full_instruction full;
    ZydisFormatter formatter;
    char text[256];

    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    if (!decode_in_full(map, instruction, &full) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &full.is, full.operands,
                                                      full.is.operand_count_visible, text,
                                                      sizeof(text), instruction->address, NULL)))
        return must_strdup("(bad)");
    return must_strdup(text);
}
