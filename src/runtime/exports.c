#include "runtime/exports.h"

struct tables {
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash, *old_hash;
};

static struct tables tables_of(const struct link_map *map)
{
    struct tables tables = {0};

    for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader has added the bias, unless the section is read-only. */
        uintptr_t address = entry->d_un.d_ptr;
        const void *table = (const void *)(address < map->l_addr ? address + map->l_addr : address);

        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = table;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = table;
        else if (entry->d_tag == DT_HASH)
            tables.old_hash = table;
    }
    return tables;
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
    const char *other = tables->names + tables->symbols[index].st_name;

    for (; *name && *name == *other; name++)
        other++;
    return *name == *other && tables->symbols[index].st_shndx != SHN_UNDEF;
}

static uint32_t search_gnu_hash(const struct tables *tables, const char *name)
{
    const uint32_t *header = tables->gnu_hash;
    uint32_t bucket_count = header[0], first_symbol = header[1], hash = 5381;
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2], *chain = buckets + bucket_count;

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t word = chain[index - first_symbol];

        if ((word | 1) == (hash | 1) && defines(tables, index, name))
            return index;
        if (word & 1)
            break;
    }
    return STN_UNDEF;
}

static uint32_t search_old_hash(const struct tables *tables, const char *name)
{
    uint32_t bucket_count = tables->old_hash[0], hash = 0;
    const uint32_t *buckets = tables->old_hash + 2, *chain = buckets + bucket_count;

    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (uint8_t)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }

    uint32_t index = bucket_count ? buckets[hash % bucket_count] : STN_UNDEF;
    while (index && !defines(tables, index, name))
        index = chain[index];
    return index;
}

struct exported exports_find(const struct link_map *map, const char *name)
{
    struct tables tables = tables_of(map);
    uint32_t index = !tables.symbols || !tables.names ? STN_UNDEF
                     : tables.gnu_hash                ? search_gnu_hash(&tables, name)
                     : tables.old_hash                ? search_old_hash(&tables, name)
                                                      : STN_UNDEF;

    if (!index)
        return (struct exported){0};
    return (struct exported){map->l_addr + tables.symbols[index].st_value,
                             tables.symbols[index].st_size};
}
