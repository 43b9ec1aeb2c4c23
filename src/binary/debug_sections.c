#include "binary/debug_sections.h"

#include <libdeflate.h>
#include <string.h>

#include "base/files.h"

/* Of deflate. A header that promises more is damaged, and must not size a buffer. */
#define BEST_RATIO 1032

static const char *const needed[] = {".debug_info", ".debug_abbrev",   ".debug_line",
                                     ".debug_str",  ".debug_line_str", ".debug_str_offsets",
                                     ".debug_addr", ".debug_ranges",   ".debug_rnglists"};
/* Where variables are, macros, unwind rules and indexes. */
static const char *const unneeded[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                       ".debug_macinfo", ".debug_frame",    ".debug_pubnames"};

/* 0 unless the section is compressed as we know it. Any other is left to libdw. */
static uint64_t inflated_size(const struct elf_file *file, const GElf_Shdr *header)
{
    Elf64_Chdr start;

    if (!(header->sh_flags & SHF_COMPRESSED) || gelf_getclass(file->elf) != ELFCLASS64 ||
        header->sh_size <= sizeof(start) || file->fd < 0 ||
        file_read_at(file->fd, &start, sizeof(start), (off_t)header->sh_offset) != sizeof(start))
        return 0;
    return start.ch_type == ELFCOMPRESS_ZLIB && start.ch_size / BEST_RATIO <= header->sh_size
               ? start.ch_size
               : 0;
}

static void *inflate_whole(const Elf_Data *packed, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    void *whole = inflater && packed->d_size > sizeof(Elf64_Chdr) ? malloc(size) : NULL;

    if (whole && libdeflate_zlib_decompress(inflater, (char *)packed->d_buf + sizeof(Elf64_Chdr),
                                            packed->d_size - sizeof(Elf64_Chdr), whole, size,
                                            NULL) != LIBDEFLATE_SUCCESS) {
        free(whole);
        whole = NULL;
    }
    libdeflate_free_decompressor(inflater);
    return whole;
}

static void inflate_section(debug_sections *changed, const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, name, &header);
    size_t size = section ? inflated_size(file, &header) : 0;
    Elf_Data *data = size ? elf_getdata(section, NULL) : NULL;
    void *whole = data ? inflate_whole(data, size) : NULL;

    if (!whole)
        return;
    vec_push(changed, (struct changed_section){section, header, data, *data});
    data->d_buf = whole;
    data->d_size = size;
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

static void hide_section(debug_sections *changed, const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, name, &header);

    if (!section)
        return;
    vec_push(changed, (struct changed_section){.section = section, .header = header});
    header.sh_type = SHT_NOBITS;
    gelf_update_shdr(section, &header);
}

debug_sections debug_sections_prepare(const struct elf_file *file)
{
    debug_sections changed = {0};

    for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
        inflate_section(&changed, file, needed[i]);
    for (size_t i = 0; i < ARRAY_SIZE(unneeded); i++)
        hide_section(&changed, file, unneeded[i]);
    return changed;
}

void debug_sections_restore(debug_sections *sections)
{
    vec_each (changed, sections) {
        gelf_update_shdr(changed->section, &changed->header);
        if (changed->data) {
            free(changed->data->d_buf);
            *changed->data = changed->packed;
        }
    }
    vec_free(sections);
}

uint64_t debug_sections_inflated_size(const struct elf_file *file)
{
    uint64_t size = 0;
    GElf_Shdr header;

    for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
        if (elf_file_section(file, needed[i], &header))
            size += inflated_size(file, &header);
    return size;
}
