/* Gives the stubs of each function a symbol, so that a debugger's stack names them. */
#include "binary/patch/rewrite_parts.h"

struct stubs {
    uint64_t start;
    uint32_t site;
};

typedef VEC(struct stubs) stubs_vec;

static int compare_stubs(const void *left, const void *right)
{
    return COMPARE(((const struct stubs *)left)->start, ((const struct stubs *)right)->start);
}

/* A function's stubs lie together, and start at the lowest that one of its patches jumps to. */
static stubs_vec find_stubs(const struct plan *plan)
{
    stubs_vec found = {0};

    vec_each (patch, &plan->patches) {
        int32_t distance;

        if (!patch->image_distance_at)
            continue;

        size_t at = patch->image_distance_at - 1U;
        memcpy(&distance, patch->bytes + at, sizeof(distance));

        uint64_t target = patch->address + at + sizeof(distance) + (uint64_t)distance;
        if (found.count && vec_last(&found)->site == patch->function)
            vec_last(&found)->start = MIN(vec_last(&found)->start, target);
        else
            vec_push(&found, (struct stubs){target, patch->function});
    }
    vec_sort(&found, compare_stubs);
    return found;
}

/* 0 if there is none that can simply grow. A new one would hide that of a separate debug file. */
static size_t find_symbol_table(const struct elf_copy *copy)
{
    size_t table = copy_section_named(copy, ".symtab");
    const Elf64_Shdr *header = &copy->sections.items[table].header;

    if (header->sh_type != SHT_SYMTAB || header->sh_size % sizeof(Elf64_Sym) ||
        header->sh_link >= copy->sections.count || copy_section_named(copy, ".symtab_shndx"))
        return 0;

    const Elf64_Shdr *strings = &copy->sections.items[header->sh_link].header;
    return strings->sh_type == SHT_STRTAB &&
                   !((header->sh_flags | strings->sh_flags) & (SHF_ALLOC | SHF_COMPRESSED))
               ? table
               : 0;
}

void rewrite_name_stubs(struct elf_copy *copy, const struct code_map *map, const struct plan *plan,
                        size_t image_section, uint64_t image_address)
{
    size_t table = find_symbol_table(copy);

    if (!table)
        return;

    const struct probe_header *header = (const void *)plan->image.items;
    const struct probe_site *sites = (const void *)(plan->image.items + header->sites.offset);
    uint64_t code_end = image_address + header->sites.offset;
    stubs_vec all = find_stubs(plan);

    vec_each (stubs, &all) {
        const struct code_function *function =
            code_map_function_at(map, sites[stubs->site].address);
        char *name =
            must_format("%s.sonde", function && function->symbol ? function->symbol : "stubs");
        /* Local symbols have to come first, which would renumber the others. */
        Elf64_Sym symbol = {
            .st_name = copy_add_string(copy, copy->sections.items[table].header.sh_link, name),
            .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
            .st_other = STV_HIDDEN,
            .st_shndx = (uint16_t)image_section,
            .st_value = stubs->start,
            .st_size = (stubs == vec_last(&all) ? code_end : stubs[1].start) - stubs->start};

        bytes_add(copy_detach(copy, table), &symbol, sizeof(symbol));
        free(name);
    }
    vec_free(&all);
}
