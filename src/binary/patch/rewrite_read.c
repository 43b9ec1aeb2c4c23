/* Reads the image of a rewritten file, trusting nothing in it. */
#include <libdeflate.h>

#include "base/error.h"
#include "binary/patch/rewrite.h"
#include "format/probe_note.h"

/* NULL unless they are all in the file. */
static const void *bytes_at(const struct elf_file *file, uint64_t offset, size_t size)
{
    Elf_Data *data = offset > INT64_MAX
                         ? NULL
                         : elf_getdata_rawchunk(file->elf, (int64_t)offset, size, ELF_T_BYTE);

    return data && data->d_size == size ? data->d_buf : NULL;
}

static const struct probe_note *find_note(const struct elf_file *file)
{
    const struct probe_note *note = NULL;
    GElf_Phdr segment;

    for (int i = 0; !note && gelf_getphdr(file->elf, i, &segment); i++) {
        const void *bytes = segment.p_type == PT_NOTE && segment.p_filesz >= sizeof(*note)
                                ? bytes_at(file, segment.p_offset, sizeof(*note))
                                : NULL;

        note = bytes ? probe_note_in(bytes, sizeof(*note)) : NULL;
    }
    return note;
}

bool rewrite_is_rewritten(const struct elf_file *file)
{
    return find_note(file);
}

uint32_t rewrite_image_checksum(const byte_vec *image)
{
    return libdeflate_crc32(0, image->items, image->count);
}

/* The file offset of a range that one segment with this permission loads, or UINT64_MAX. */
static uint64_t offset_of(const struct elf_file *file, uint64_t address, uint64_t size,
                          unsigned permission)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t skipped = address - segment.p_vaddr;

        if (segment.p_type == PT_LOAD && (segment.p_flags & permission) &&
            skipped < segment.p_filesz && size <= segment.p_filesz - skipped)
            return segment.p_offset + skipped;
    }
    return UINT64_MAX;
}

static bool holds_table(const byte_vec *image, struct probe_table table, size_t item_size)
{
    size_t alignment = MIN(item_size, sizeof(uint64_t));

    return table.offset % alignment == 0 && table.offset <= image->count &&
           table.count <= (image->count - table.offset) / item_size;
}

static bool are_sites_sound(const byte_vec *image, const struct probe_header *header)
{
    const struct probe_site *sites = (const void *)(image->items + header->sites.offset);
    /* The version has a 0 in it, so there is one. */
    size_t last_end = (size_t)((uint8_t *)memrchr(image->items, 0, image->count) - image->items);

    for (const struct probe_site *site = sites; site < sites + header->sites.count; site++)
        if (site->kind > PROBE_SITE_COVERED_BLOCK || site->function >= header->sites.count ||
            site->label > last_end || site->name > last_end || site->file > last_end)
            return false;
    return header->settings <= last_end;
}

static bool are_origins_sound(const byte_vec *image, struct probe_table table)
{
    const struct probe_origin *origins = (const void *)(image->items + table.offset);

    for (uint32_t i = 0; i < table.count; i++)
        if (origins[i].offset > image->count || (i && origins[i].offset < origins[i - 1].offset))
            return false;
    return true;
}

static bool is_image_sound(const struct elf_file *file, const byte_vec *image, uint64_t address)
{
    const struct probe_header *header = (const void *)image->items;

    return holds_table(image, header->sites, sizeof(struct probe_site)) &&
           holds_table(image, header->origins, sizeof(struct probe_origin)) &&
           holds_table(image, header->eh_header, 1) && holds_table(image, header->eh_frames, 1) &&
           are_sites_sound(image, header) && are_origins_sound(image, header->origins) &&
           header->data_offset >= image->count && header->data_offset % sizeof(uint64_t) == 0 &&
           header->data_size >=
               sizeof(struct probe_data) + header->sites.count * sizeof(uint64_t) &&
           offset_of(file, address + header->data_offset, header->data_size, PF_W) != UINT64_MAX;
}

static const void *image_bytes(const struct elf_file *file, uint64_t address, size_t size)
{
    return size < sizeof(struct probe_header)
               ? NULL
               : bytes_at(file, offset_of(file, address, size, PF_X), size);
}

int rewrite_read_image(const struct elf_file *file, byte_vec *image, uint64_t *address)
{
    const struct probe_note *note = find_note(file);
    struct probe_header header = {0};

    *image = (byte_vec){0};
    if (!note)
        return error_set(ENOENT, "it has no probes built in");
    *address = note->image_address;

    const void *bytes = image_bytes(file, *address, sizeof(header));
    if (bytes && !memcmp(bytes, PROBE_MAGIC, sizeof(header.magic)))
        memcpy(&header, bytes, sizeof(header));
    if (header.version > PROBE_VERSION)
        return error_set(ENOTSUP, "a newer Sonde rewrote it; rewrite the original with this one");

    bytes = header.version ? image_bytes(file, *address, header.image_size) : NULL;
    if (bytes) {
        bytes_add(image, bytes, header.image_size);
        /* The file may have changed between the two reads. */
        memcpy(image->items, &header, sizeof(header));
        if (rewrite_image_checksum(image) == note->checksum &&
            is_image_sound(file, image, *address))
            return 0;
    }
    vec_free(image);
    return error_set(EINVAL, "its built-in probes are damaged; rewrite the original again");
}
