#include "binary/patch/rewrite_copy.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"

#define USER_ADDRESS_LIMIT ((uint64_t)1 << 47)
/* Leaves room for ours, below the counts that need extended numbering. */
#define MAX_HEADERS (SHN_LORESERVE - 16)

/* The entries of the dynamic table that hold the address of a table. */
static const struct {
    int64_t tag, size_tag;
    uint32_t section_type;
} dynamic_tables[] = {
    {DT_HASH, 0, SHT_HASH},
    {DT_GNU_HASH, 0, SHT_GNU_HASH},
    {DT_SYMTAB, 0, SHT_DYNSYM},
    {DT_STRTAB, DT_STRSZ, SHT_STRTAB},
    {DT_VERSYM, 0, SHT_GNU_versym},
    {DT_VERDEF, 0, SHT_GNU_verdef},
    {DT_VERNEED, 0, SHT_GNU_verneed},
    {DT_RELA, DT_RELASZ, SHT_RELA},
    {DT_JMPREL, DT_PLTRELSZ, SHT_RELA},
};

int copy_damaged(const struct elf_copy *copy, const char *part)
{
    return error_set(EINVAL, "cannot rewrite %s: %s are damaged; build or install it again",
                     copy->path, part);
}

/* Checks a range of the file that a header names, and counts it as described. */
static bool claim(struct elf_copy *copy, uint64_t offset, uint64_t size)
{
    if (size && (offset > copy->bytes.count || size > copy->bytes.count - offset))
        return false;
    if (size)
        copy->described_size = MAX(copy->described_size, offset + size);
    return true;
}

static bool is_load_sound(const Elf64_Phdr *load, const Elf64_Phdr *before)
{
    return load->p_vaddr < USER_ADDRESS_LIMIT && load->p_memsz < USER_ADDRESS_LIMIT &&
           load->p_filesz <= load->p_memsz && load->p_vaddr >= before->p_vaddr &&
           (load->p_vaddr - load->p_offset) % COPY_PAGE_SIZE == 0;
}

static bool read_segments(struct elf_copy *copy)
{
    const Elf64_Ehdr *header = &copy->header;
    Elf64_Phdr segment;

    if (header->e_phentsize != sizeof(segment) || header->e_phnum > MAX_HEADERS ||
        !claim(copy, header->e_phoff, header->e_phnum * sizeof(segment)))
        return false;
    for (size_t i = 0; i < header->e_phnum; i++) {
        memcpy(&segment, copy->bytes.items + header->e_phoff + i * sizeof(segment),
               sizeof(segment));
        if (!claim(copy, segment.p_offset, segment.p_filesz))
            return false;
        vec_push(&copy->segments, segment);
        if (segment.p_type != PT_LOAD)
            continue;
        if (!is_load_sound(&segment, &copy->last_load))
            return false;
        if (copy->first_load.p_type != PT_LOAD)
            copy->first_load = segment;
        copy->last_load = segment;
        copy->memory_end = MAX(copy->memory_end, segment.p_vaddr + segment.p_memsz);
    }
    return copy->first_load.p_filesz > 0;
}

static bool has_bytes(const Elf64_Shdr *header)
{
    return header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL && header->sh_size;
}

static bool read_sections(struct elf_copy *copy)
{
    const Elf64_Ehdr *header = &copy->header;
    Elf64_Shdr section;

    if (header->e_shentsize != sizeof(section) || header->e_shnum > MAX_HEADERS ||
        !header->e_shstrndx || header->e_shstrndx >= header->e_shnum ||
        !claim(copy, header->e_shoff, header->e_shnum * sizeof(section)))
        return false;
    for (size_t i = 0; i < header->e_shnum; i++) {
        memcpy(&section, copy->bytes.items + header->e_shoff + i * sizeof(section),
               sizeof(section));
        if (has_bytes(&section) && !claim(copy, section.sh_offset, section.sh_size))
            return false;
        vec_push(&copy->sections, (struct copy_section){.header = section});
    }

    const Elf64_Shdr *names = &copy->sections.items[header->e_shstrndx].header;
    return names->sh_type == SHT_STRTAB && !(names->sh_flags & SHF_ALLOC);
}

static bool find_dynamic_strings(struct elf_copy *copy)
{
    const Elf64_Dyn *address = copy_dynamic(copy, DT_STRTAB), *size = copy_dynamic(copy, DT_STRSZ);
    size_t left;
    const uint8_t *bytes = address ? copy_bytes_from(copy, address->d_un.d_ptr, &left) : NULL;

    /* After patchelf it may run on into the next segment. */
    if (!bytes || !size)
        return false;

    for (size_t i = 1; i < copy->sections.count; i++) {
        const Elf64_Shdr *found = &copy->sections.items[i].header;

        if (found->sh_type == SHT_STRTAB && (found->sh_flags & SHF_ALLOC) &&
            found->sh_addr == address->d_un.d_ptr &&
            found->sh_offset == (uint64_t)(bytes - copy->bytes.items) &&
            found->sh_size >= size->d_un.d_val)
            copy->dynamic_strings = i;
    }
    return copy->dynamic_strings;
}

static bool read_dynamic(struct elf_copy *copy)
{
    const Elf64_Phdr *segment = copy_segment(copy, PT_DYNAMIC);
    size_t left;
    const uint8_t *bytes = segment ? copy_bytes_from(copy, segment->p_vaddr, &left) : NULL;
    Elf64_Dyn entry;

    if (!bytes)
        return false;
    copy->dynamic_offset = (uint64_t)(bytes - copy->bytes.items);
    for (size_t at = 0; at + sizeof(entry) <= left; at += sizeof(entry)) {
        memcpy(&entry, bytes + at, sizeof(entry));
        if (entry.d_tag == DT_NULL)
            return find_dynamic_strings(copy);
        vec_push(&copy->dynamic, entry);
    }
    return false;
}

int copy_read(struct elf_copy *copy, int fd, const char *path)
{
    struct stat status;

    *copy = (struct elf_copy){.path = path, .described_size = sizeof(copy->header)};
    if (fstat(fd, &status))
        return error_set(errno, "cannot read %s: %s", path, strerror(errno));

    size_t size = (size_t)status.st_size;
    copy->bytes.items = must_calloc(size + 1, 1);
    copy->bytes.count = copy->bytes.capacity = file_read_at(fd, copy->bytes.items, size, 0);
    if (copy->bytes.count != size || size < sizeof(copy->header))
        return error_set(EIO, "cannot read all of %s; try again when nothing is writing it", path);
    memcpy(&copy->header, copy->bytes.items, sizeof(copy->header));
    if (!read_segments(copy))
        return copy_damaged(copy, "its program headers");
    if (!read_sections(copy))
        return copy_damaged(copy, "its section headers");
    return read_dynamic(copy) ? 0 : copy_damaged(copy, "its tables for the loader");
}

void copy_free(struct elf_copy *copy)
{
    vec_each (section, &copy->sections)
        vec_free(&section->contents);
    vec_free(&copy->sections);
    vec_free(&copy->segments);
    vec_free(&copy->dynamic);
    vec_free(&copy->bytes);
}

uint8_t *copy_bytes_from(const struct elf_copy *copy, uint64_t address, size_t *left)
{
    vec_each (segment, &copy->segments) {
        uint64_t skipped = address - segment->p_vaddr;

        /* The segments that we add may lie past the bytes. */
        if (segment->p_type == PT_LOAD && skipped < segment->p_filesz &&
            segment->p_offset + segment->p_filesz <= copy->bytes.count) {
            *left = segment->p_filesz - skipped;
            return copy->bytes.items + segment->p_offset + skipped;
        }
    }
    *left = 0;
    return NULL;
}

Elf64_Phdr *copy_segment(const struct elf_copy *copy, uint32_t type)
{
    vec_each (segment, &copy->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

Elf64_Dyn *copy_dynamic(const struct elf_copy *copy, int64_t tag)
{
    vec_each (entry, &copy->dynamic)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

uint8_t *copy_section_bytes(const struct elf_copy *copy, size_t index, size_t *size)
{
    const struct copy_section *section = &copy->sections.items[index];

    if (section->is_detached) {
        *size = section->contents.count;
        return section->contents.items;
    }
    *size = has_bytes(&section->header) ? section->header.sh_size : 0;
    return *size ? copy->bytes.items + section->header.sh_offset : NULL;
}

const char *copy_string(const struct elf_copy *copy, size_t section, uint64_t offset)
{
    size_t size = 0;
    const uint8_t *bytes =
        section < copy->sections.count ? copy_section_bytes(copy, section, &size) : NULL;

    return offset < size && memchr(bytes + offset, 0, size - offset) ? (const char *)bytes + offset
                                                                     : "";
}

uint32_t copy_add_string(struct elf_copy *copy, size_t section, const char *text)
{
    byte_vec *strings = copy_detach(copy, section);
    size_t offset = strings->count;

    bytes_add(strings, text, strlen(text) + 1);
    if (section == copy->dynamic_strings)
        copy_dynamic(copy, DT_STRSZ)->d_un.d_val = strings->count;
    return (uint32_t)offset;
}

const char *copy_section_name(const struct elf_copy *copy, size_t section)
{
    return copy_string(copy, copy->header.e_shstrndx, copy->sections.items[section].header.sh_name);
}

size_t copy_section_named(const struct elf_copy *copy, const char *name)
{
    for (size_t i = 1; i < copy->sections.count; i++)
        if (!strcmp(copy_section_name(copy, i), name))
            return i;
    return 0;
}

byte_vec *copy_detach(struct elf_copy *copy, size_t index)
{
    struct copy_section *section = &copy->sections.items[index];
    size_t size;
    const uint8_t *bytes = copy_section_bytes(copy, index, &size);

    if (!section->is_detached)
        bytes_add(&section->contents, bytes, size);
    section->is_detached = true;
    return &section->contents;
}

void copy_rename_section(struct elf_copy *copy, size_t section, const char *name)
{
    copy->sections.items[section].header.sh_name =
        copy_add_string(copy, copy->header.e_shstrndx, name);
}

size_t copy_add_section(struct elf_copy *copy, const char *name, Elf64_Shdr header)
{
    size_t section =
        vec_push(&copy->sections, (struct copy_section){.header = header, .is_detached = true});

    copy_rename_section(copy, section, name);
    return section;
}

/* The entry that points to the section, if the table that it means is no larger than that. */
static Elf64_Dyn *entry_of_table(const struct elf_copy *copy, size_t section)
{
    const Elf64_Shdr *header = &copy->sections.items[section].header;
    size_t size;

    copy_section_bytes(copy, section, &size);
    for (size_t i = 0; i < ARRAY_SIZE(dynamic_tables); i++) {
        Elf64_Dyn *entry = copy_dynamic(copy, dynamic_tables[i].tag);
        const Elf64_Dyn *extent = copy_dynamic(copy, dynamic_tables[i].size_tag);

        if (entry && entry->d_un.d_ptr == header->sh_addr &&
            dynamic_tables[i].section_type == header->sh_type &&
            (!extent || (extent->d_un.d_val && extent->d_un.d_val <= size)))
            return entry;
    }
    return NULL;
}

bool copy_is_dynamic_table(const struct elf_copy *copy, size_t section)
{
    return entry_of_table(copy, section);
}

static void move_symbols(struct elf_copy *copy, size_t table, size_t section, uint64_t address)
{
    const Elf64_Shdr *from = &copy->sections.items[section].header;
    size_t size;
    uint8_t *bytes = copy_section_bytes(copy, table, &size);
    Elf64_Sym symbol;

    for (size_t at = 0; at + sizeof(symbol) <= size; at += sizeof(symbol)) {
        memcpy(&symbol, bytes + at, sizeof(symbol));
        /* Some, such as __ehdr_start, only borrow the index of the first section. */
        if (symbol.st_shndx == section && symbol.st_value - from->sh_addr <= from->sh_size) {
            symbol.st_value += address - from->sh_addr;
            memcpy(bytes + at, &symbol, sizeof(symbol));
        }
    }
}

void copy_move_section(struct elf_copy *copy, size_t section, uint64_t address, uint64_t offset)
{
    Elf64_Shdr *header = &copy->sections.items[section].header;

    /* DT_RELA and DT_JMPREL may mean the same table. */
    for (Elf64_Dyn *entry; address != header->sh_addr && (entry = entry_of_table(copy, section));)
        entry->d_un.d_ptr = address;
    for (size_t i = 1; header->sh_addr && i < copy->sections.count; i++) {
        uint32_t type = copy->sections.items[i].header.sh_type;

        if (type == SHT_SYMTAB || type == SHT_DYNSYM)
            move_symbols(copy, i, section, address);
    }
    header->sh_addr = address;
    header->sh_offset = offset;
}
