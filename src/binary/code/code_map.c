#include "binary/code/code_map.h"

#include <string.h>

#include "base/error.h"
#include "base/search.h"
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
    const struct code_function *functions = map->functions.items;
    size_t at = search_first(i, map->functions.count, functions[i].entry >= entry);

    return at < map->functions.count && functions[at].entry == entry ? &functions[at] : NULL;
}

uint32_t code_index_from(const struct code_function *function, uint64_t address)
{
    return (uint32_t)search_first(i, function->instructions.count,
                                  function->instructions.items[i].address >= address);
}

const struct instruction *code_instruction_at(const struct code_function *function,
                                              uint64_t address)
{
    const struct instruction *code = function->instructions.items;
    size_t at = code_index_from(function, address);

    return at < function->instructions.count && code[at].address == address ? &code[at] : NULL;
}

/* The slot of the GOT that the stub of the PLT at that address jumps through; 0 if it is none. */
static uint64_t slot_of_stub(const struct code_layout *layout, uint64_t address)
{
    static const uint8_t endbr[] = {0xf3, 0x0f, 0x1e, 0xfa}, jump[] = {0xff, 0x25}, bnd = 0xf2;
    struct eh_span stub = layout_span(layout, address);
    size_t at = 0;

    if (stub.size < sizeof(endbr) + sizeof(bnd) + sizeof(jump) + sizeof(int32_t))
        return 0;
    if (!memcmp(stub.data, endbr, sizeof(endbr)))
        at += sizeof(endbr);
    if (stub.data[at] == bnd)
        at++;
    if (memcmp(stub.data + at, jump, sizeof(jump)) != 0)
        return 0;
    return layout_displaced(layout, address + at + sizeof(jump));
}

const char *code_map_import_of(const struct code_map *map, const struct instruction *transfer)
{
    const struct code_layout *layout = map->layout;

    return layout_import_at(layout, transfer->target ? slot_of_stub(layout, transfer->target)
                                                     : slot_used_by(layout, transfer));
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
