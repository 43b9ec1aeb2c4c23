/* The code map, the patch planner and the rewriter, on machine code and on whole ELF files. */
#include "binary/patch/rewrite.h"
#include "binary/symbols.h"
#include "fuzz.h"

/* What the runtime relies on when it applies them. */
static void check_patches(const struct plan *plan, const struct code_map *map)
{
    vec_each (patch, &plan->patches) {
        const uint8_t *bytes = code_map_bytes(map, patch->address, patch->size);

        require(patch->size && patch->size <= PATCH_MAX_SIZE);
        require(bytes && !memcmp(bytes, patch->original, patch->size));
        for (const struct patch *other = plan->patches.items; other < patch; other++)
            require(other->address + other->size <= patch->address ||
                    patch->address + patch->size <= other->address);
    }
}

/* The bits of `wishes` choose the kinds of probe. */
static void plan_all(struct plan *plan, const struct code_map *map, size_t wishes)
{
    plan_start(plan, map);
    vec_each (function, &map->functions) {
        struct probe_request request = {function,
                                        {.label = "name", .name = "name"},
                                        .times_calls = !(wishes & 1),
                                        .times_loops = !(wishes & 2),
                                        .coverage = (enum coverage)(wishes / 4 % 3)};

        plan_add(plan, &request);
    }
    plan_finish(plan, NULL);
    check_patches(plan, map);
}

static void patch_file(size_t wishes, bool rewrites)
{
    struct elf_file file, debug = {.fd = -1};
    struct code_map map;
    struct plan plan;
    text_vec advice = {0};
    byte_vec image = {0};

    elf_file_open(&file, -1, "in", "");
    if (file.elf && rewrite_is_rewritten(&file))
        rewrite_read_image(&file, &image, &(uint64_t){0});
    if (!code_map_load(&map, &file, &debug, "in")) {
        plan_all(&plan, &map, wishes);
        if (rewrites && !rewrite_check(&file, "in", "out"))
            rewrite_file(&map, &plan, "in", "out", &advice);
        plan_free(&plan);
    }
    code_map_free(&map);
    elf_file_close(&file);
    text_vec_free(&advice);
    vec_free(&image);
}

/* The bytes replace the code of a small library, whose symbols and unwind tables stay. */
void fuzz_code(const uint8_t *data, size_t size)
{
    byte_vec library = fuzz_read_file(SHAPES);
    struct elf_file file;
    GElf_Shdr text;

    require(!elf_file_open(&file, -1, SHAPES, "") && elf_file_section(&file, ".text", &text));
    elf_file_close(&file);
    memcpy(library.items + text.sh_offset, data, MIN(size, text.sh_size));
    fuzz_write_file("in", library.items, library.count);
    vec_free(&library);
    patch_file(size, false);
}

void fuzz_elf(const uint8_t *data, size_t size)
{
    struct symbols *symbols = NULL;

    fuzz_write_file("in", data, size);
    patch_file(size, true);
    if (symbols_open(&symbols, -1, "in", "", ""))
        return;
    for (uint64_t address = 0; address < size; address += 1 + size / 64) {
        source_frames frames = symbols_describe(symbols, address);

        require(frames.count && frames.items[0].name);
        source_frames_free(&frames);
    }
    symbols_close(symbols);
}
