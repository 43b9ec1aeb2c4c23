#include "binary/functions.h"

#include <string.h>

#include "base/search.h"

/* How far back to look for a function that has smaller symbols inside it. */
#define MAX_NESTED_SYMBOLS 8

/* Of malloc, __libc_malloc and __GI___libc_malloc, people know the first. */
static unsigned preference_of(const GElf_Sym *symbol, const char *name)
{
    size_t underscores = strspn(name, "_"), size = strcspn(name, "@");
    bool is_old_version = name[size] && name[size + 1] != '@';

    return (unsigned)(symbol->st_size > 0) << 20 | (unsigned)!is_old_version << 19 |
           (unsigned)(GELF_ST_BIND(symbol->st_info) != STB_LOCAL) << 18 |
           (unsigned)(3 - MIN(underscores, 3)) << 16 | (unsigned)(0xffff - MIN(size, 0xffff));
}

static void add_table(struct functions *functions, const struct elf_file *file, const char *table)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = elf_file_section(file, table, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
        const char *name = is_code && symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS
                               ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
                               : NULL;

        /* A dot starts the assembler's labels, but also the functions that clang makes for OpenMP.
         */
        if (name && *name && (*name != '.' || type != STT_NOTYPE))
            vec_push(&functions->symbols,
                     (struct function_symbol){
                         symbol.st_value, symbol.st_size, name, preference_of(&symbol, name), type,
                         GELF_ST_BIND(symbol.st_info), GELF_ST_VISIBILITY(symbol.st_other)});
    }
}

/* The best name of an address comes last, where a search meets it first. */
static int compare_symbols(const void *left, const void *right)
{
    const struct function_symbol *a = left, *b = right;

    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->preference != b->preference ? COMPARE(a->preference, b->preference)
                                          : strcmp(b->name, a->name);
}

static struct eh_span span_of(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, name, &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

    return data ? (struct eh_span){data->d_buf, data->d_size, header.sh_addr} : (struct eh_span){0};
}

void functions_load(struct functions *functions, const struct elf_file *file,
                    const struct elf_file *debug)
{
    *functions = (struct functions){.eh_header = span_of(file, ".eh_frame_hdr"),
                                    .eh_frames = span_of(file, ".eh_frame")};
    add_table(functions, file, ".symtab");
    if (!functions->symbols.count)
        add_table(functions, debug, ".symtab");
    add_table(functions, file, ".dynsym");
    vec_sort(&functions->symbols, compare_symbols);
}

void functions_free(struct functions *functions)
{
    vec_free(&functions->symbols);
}

uint64_t functions_start_of(const struct functions *functions, uint64_t address)
{
    struct eh_entry entry;

    return eh_frame_find(functions->eh_header, functions->eh_frames, address, &entry) ? entry.start
                                                                                      : address;
}

static const struct function_symbol *symbol_at(const struct functions *functions, uint64_t address)
{
    const struct function_symbol *symbols = functions->symbols.items;
    size_t after = search_first(i, functions->symbols.count, symbols[i].start > address);

    /* Assembly often leaves a symbol's size out; then its unwind entry says how far it goes. */
    uint64_t start = functions_start_of(functions, address);
    for (size_t i = after, passed = 0; i > 0 && passed < MAX_NESTED_SYMBOLS; i--) {
        const struct function_symbol *symbol = &symbols[i - 1];

        if (symbol->size ? address - symbol->start < symbol->size : symbol->start == start)
            return symbol;
        passed += i > 1 && symbols[i - 2].start != symbol->start;
    }
    return NULL;
}

const char *functions_symbol_at(const struct functions *functions, uint64_t address)
{
    const struct function_symbol *symbol = symbol_at(functions, address);

    return symbol ? symbol->name : NULL;
}

struct function_extent functions_extent_of(const struct functions *functions, uint64_t address)
{
    const struct function_symbol *symbol = symbol_at(functions, address);
    struct eh_entry entry;

    if (symbol && symbol->size)
        return (struct function_extent){symbol->start, symbol->size};
    if (eh_frame_find(functions->eh_header, functions->eh_frames, address, &entry))
        return (struct function_extent){entry.start, entry.size};
    return (struct function_extent){address, 1};
}
