#include "binary/code/layout.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/search.h"
#include "base/text.h"

#ifndef SHT_RELR
#define SHT_RELR 19
#endif

#define MAX_SEGMENTS 256
#define ADDRESS_LIMIT (1ULL << 56)
#define WORD sizeof(uint64_t)

struct eh_span layout_span(const struct code_layout *layout, uint64_t address)
{
    vec_each (segment, &layout->segments) {
        uint64_t offset = address - segment->address;

        if (offset < segment->size)
            return (struct eh_span){segment->data + offset, segment->size - offset, address};
    }
    /* Not NULL, to which C forbids adding even 0. */
    return (struct eh_span){(const uint8_t *)"", 0, 0};
}

const struct code_range *layout_code_at(const struct code_layout *layout, uint64_t address)
{
    const struct code_range *ranges = layout->code.items;
    size_t at = search_first(i, layout->code.count, ranges[i].end > address);

    return at < layout->code.count && ranges[at].start <= address ? &ranges[at] : NULL;
}

const char *layout_import_at(const struct code_layout *layout, uint64_t slot)
{
    uint32_t number = map_get(&layout->import_slots, slot);

    return number ? layout->imports.items[number - 1] : NULL;
}

uint64_t layout_table_entry(struct eh_span table, size_t entry_size, size_t index)
{
    if (index >= table.size / entry_size)
        return 0;

    struct cursor in = cursor_over(table.data + index * entry_size, entry_size);
    return entry_size == WORD ? cursor_fixed(&in, WORD)
                              : table.address + (uint64_t)cursor_fixed_signed(&in, entry_size);
}

uint64_t layout_displaced(const struct code_layout *layout, uint64_t address)
{
    return layout_table_entry(layout_span(layout, address), sizeof(int32_t), 0) + sizeof(int32_t);
}

static const char *cpu_name(const GElf_Ehdr *header)
{
    switch (header->e_machine) {
    case EM_386:
        return "32-bit x86";
    case EM_X86_64:
        return "the x32 ABI";
    case EM_ARM:
        return "32-bit Arm";
    case EM_AARCH64:
        return "AArch64";
    case EM_PPC64:
        return "POWER";
    case EM_RISCV:
        return "RISC-V";
    case EM_S390:
        return "IBM Z";
    default:
        return "an unknown one";
    }
}

static int check_header(const GElf_Ehdr *header, uint64_t file_size)
{
    if (header->e_machine != EM_X86_64 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB)
        return error_set(ENOEXEC,
                         "it is built for another CPU (%s), and only x86-64 code can be patched",
                         cpu_name(header));
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return error_set(ENOEXEC, "it is not an executable or a shared library%s",
                         header->e_type == ET_REL ? " but an object file; link it first" : "");
    if (!header->e_shoff)
        return error_set(ENOEXEC, "its section headers were removed, so its code cannot be told "
                                  "from its data; use a copy that has them");
    if (header->e_shoff > file_size ||
        header->e_shnum * sizeof(Elf64_Shdr) > file_size - header->e_shoff)
        return layout_damaged("it is cut short");
    return 0;
}

static bool is_marked_executable(const struct code_layout *layout, const GElf_Phdr *dynamic)
{
    struct eh_span span = layout_span(layout, dynamic->p_vaddr);
    struct cursor in = cursor_over(span.data, MIN(span.size, dynamic->p_filesz));

    for (uint64_t tag; (tag = cursor_fixed(&in, WORD)) != DT_NULL;)
        if ((cursor_fixed(&in, WORD) & DF_1_PIE) && tag == DT_FLAGS_1)
            return true;
    return false;
}

static int add_segment(struct code_layout *layout, Elf *elf, const GElf_Phdr *segment,
                       uint64_t file_size)
{
    uint64_t lowest = 0;

    vec_each (earlier, &layout->segments)
        lowest = earlier->address + earlier->size;
    if (segment->p_offset > file_size || segment->p_filesz > file_size - segment->p_offset)
        return layout_damaged("a segment lies beyond its end");
    layout->size += segment->p_filesz;
    if (layout->segments.count == MAX_SEGMENTS || layout->size / 2 > file_size ||
        segment->p_vaddr >= ADDRESS_LIMIT || segment->p_vaddr < lowest)
        return layout_damaged("its segments overlap");

    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_BYTE);
    if (!data || data->d_size != segment->p_filesz)
        return layout_damaged("a segment cannot be read");
    vec_push(&layout->segments, (struct eh_span){data->d_buf, data->d_size, segment->p_vaddr});
    return 0;
}

static int load_segments(struct code_layout *layout, Elf *elf, const GElf_Ehdr *header,
                         uint64_t file_size)
{
    GElf_Phdr segment, dynamic = {0};
    bool has_interpreter = false;

    for (int i = 0; i < header->e_phnum; i++) {
        if (!gelf_getphdr(elf, i, &segment))
            return layout_damaged("its program headers cannot be read");

        int status = segment.p_type == PT_LOAD && segment.p_filesz
                         ? add_segment(layout, elf, &segment, file_size)
                         : 0;
        if (status)
            return status;
        has_interpreter |= segment.p_type == PT_INTERP;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
    }
    if (!layout->segments.count)
        return layout_damaged("it has nothing to load");
    if (!has_interpreter &&
        (header->e_type == ET_EXEC || !dynamic.p_type || is_marked_executable(layout, &dynamic)))
        return error_set(ENOEXEC, "it is statically linked, so it cannot load the library that "
                                  "records its calls; link it without -static");
    layout->start = has_interpreter ? header->e_entry : 0;
    return 0;
}

struct section {
    GElf_Shdr header;
    const char *name;
    struct eh_span bytes;
};

typedef VEC(struct section) section_vec;

static int compare_sections(const void *left, const void *right)
{
    const struct section *a = left, *b = right;

    return COMPARE(a->bytes.address, b->bytes.address);
}

/* Those that are loaded, in order of address. */
static int list_sections(const struct code_layout *layout, Elf *elf, section_vec *sections)
{
    size_t names;

    if (elf_getshdrstrndx(elf, &names))
        return layout_damaged("its section headers cannot be read");
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));) {
        struct section section;
        const GElf_Shdr *header = gelf_getshdr(at, &section.header);

        if (!header || !(section.name = elf_strptr(elf, names, header->sh_name)))
            return layout_damaged("its section headers cannot be read");
        if (!(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOBITS || !header->sh_size)
            continue;
        section.bytes = layout_span(layout, header->sh_addr);
        /* patchelf leaves tables that lie across two segments. */
        if (section.bytes.size < header->sh_size && !(header->sh_flags & SHF_EXECINSTR)) {
            const Elf_Data *data = elf_rawdata(at, NULL);

            if (data && data->d_buf)
                section.bytes = (struct eh_span){data->d_buf, data->d_size, header->sh_addr};
        }
        if (section.bytes.size < header->sh_size)
            return layout_damaged("a section lies outside its segments");
        section.bytes.size = header->sh_size;
        vec_push(sections, section);
    }
    vec_sort(sections, compare_sections);
    vec_each (section, sections)
        if (section > sections->items &&
            section->bytes.address < section[-1].bytes.address + section[-1].bytes.size)
            return layout_damaged("its sections overlap");
    return 0;
}

struct pointer_search {
    struct code_layout *layout;
    Elf *elf;
    struct eh_span restartable;
};

static void add_pointer(struct pointer_search *search, uint64_t place, uint64_t value,
                        enum pointer_kind kind)
{
    if (place - search->restartable.address < search->restartable.size)
        kind = POINTER_TO_RESTARTABLE;
    if (layout_code_at(search->layout, value))
        vec_push(&search->layout->pointers, (struct code_pointer){place, value, kind});
}

static void note_relocated(struct code_layout *layout, uint64_t place, size_t size)
{
    if (layout_code_at(layout, place))
        vec_push(&layout->relocated_code, (struct code_range){place, place + size});
}

static void read_relocations(struct pointer_search *search, const struct section *section)
{
    struct code_layout *layout = search->layout;
    Elf_Scn *table = elf_getscn(search->elf, section->header.sh_link);
    Elf_Data *symbols = table ? elf_getdata(table, NULL) : NULL;
    GElf_Shdr table_header = {0};

    gelf_getshdr(table, &table_header);
    for (size_t at = 0; at + sizeof(Elf64_Rela) <= section->bytes.size; at += sizeof(Elf64_Rela)) {
        Elf64_Rela entry;
        GElf_Sym symbol = {0};

        memcpy(&entry, section->bytes.data + at, sizeof(entry));

        uint32_t type = ELF64_R_TYPE(entry.r_info), index = ELF64_R_SYM(entry.r_info);
        if (type == R_X86_64_NONE)
            continue;
        if (index && symbols)
            gelf_getsym(symbols, (int)index, &symbol);
        note_relocated(layout, entry.r_offset,
                       type == R_X86_64_PC32 || type == R_X86_64_32 ? sizeof(uint32_t) : WORD);
        if (!index || symbol.st_shndx != SHN_UNDEF)
            add_pointer(search, entry.r_offset, symbol.st_value + (uint64_t)entry.r_addend,
                        type == R_X86_64_IRELATIVE ? POINTER_TO_RESOLVER : POINTER_PLAIN);
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) {
            const char *name = elf_strptr(search->elf, table_header.sh_link, symbol.st_name);

            map_put(&layout->import_slots, entry.r_offset,
                    (uint32_t)vec_push(&layout->imports, name ? name : "") + 1);
        }
    }
}

static void add_stored_pointer(struct pointer_search *search, uint64_t place)
{
    note_relocated(search->layout, place, WORD);
    add_pointer(search, place, layout_table_entry(layout_span(search->layout, place), WORD, 0),
                POINTER_PLAIN);
}

/* An even word is a place; an odd one has a bit for each of the 63 words that come next. */
static void read_packed_relocations(struct pointer_search *search, struct eh_span words)
{
    uint64_t place = 0;

    for (size_t i = 0; i < words.size / WORD; i++) {
        uint64_t word = layout_table_entry(words, WORD, i);

        if (!(word & 1)) {
            add_stored_pointer(search, word);
            place = word + WORD;
            continue;
        }
        for (unsigned bit = 1; bit < 64; bit++, place += WORD)
            if (word >> bit & 1)
                add_stored_pointer(search, place);
    }
}

static void scan_data(struct pointer_search *search, struct eh_span data)
{
    for (size_t at = -data.address % WORD; at + WORD <= data.size; at += WORD) {
        uint64_t value;

        memcpy(&value, data.data + at, WORD);
        add_pointer(search, data.address + at, value, POINTER_PLAIN);
    }
}

static bool is_program_data(const struct section *section)
{
    uint32_t type = section->header.sh_type;

    return (type == SHT_PROGBITS || type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY ||
            type == SHT_PREINIT_ARRAY) &&
           !(section->header.sh_flags & SHF_EXECINSTR) &&
           !text_starts_with(section->name, ".eh_frame");
}

static void read_sections(struct code_layout *layout, Elf *elf, const section_vec *sections)
{
    struct pointer_search search = {layout, elf, {0}};

    vec_each (section, sections) {
        struct eh_span bytes = section->bytes;

        if ((section->header.sh_flags & SHF_EXECINSTR) &&
            !text_starts_with(section->name, ".plt") && strcmp(section->name, ".iplt") != 0)
            vec_push(&layout->code, (struct code_range){bytes.address, bytes.address + bytes.size});
        if (!strcmp(section->name, "__rseq_cs"))
            search.restartable = bytes;
        layout->has_go |=
            text_ends_with(section->name, ".gopclntab") || !strcmp(section->name, ".go.buildinfo");
    }
    vec_each (section, sections) {
        if (section->header.sh_type == SHT_RELA)
            read_relocations(&search, section);
        else if (section->header.sh_type == SHT_RELR)
            read_packed_relocations(&search, section->bytes);
        else if (layout->has_fixed_addresses && is_program_data(section))
            scan_data(&search, section->bytes);
    }
}

static bool holds_only_debug_information(const struct elf_file *file)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
            return header.sh_type == SHT_NOBITS;
    return false;
}

int layout_load(struct code_layout *layout, const struct elf_file *file)
{
    GElf_Ehdr header;
    struct stat about;
    section_vec sections = {0};
    uint64_t file_size = fstat(file->fd, &about) ? ADDRESS_LIMIT : (uint64_t)about.st_size;

    if (!gelf_getehdr(file->elf, &header))
        return layout_damaged("its header cannot be read");
    layout->has_fixed_addresses = header.e_type == ET_EXEC;

    int status = check_header(&header, file_size);
    if (!status && holds_only_debug_information(file))
        status = error_set(ENOEXEC, "it holds only debug information; name the binary itself");
    if (!status)
        status = load_segments(layout, file->elf, &header, file_size);
    if (!status)
        status = list_sections(layout, file->elf, &sections);
    if (!status)
        read_sections(layout, file->elf, &sections);
    vec_free(&sections);
    return status;
}

void layout_free(struct code_layout *layout)
{
    vec_free(&layout->segments);
    vec_free(&layout->code);
    vec_free(&layout->pointers);
    vec_free(&layout->relocated_code);
    vec_free(&layout->imports);
    map_free(&layout->table_starts);
    map_free(&layout->import_slots);
}
