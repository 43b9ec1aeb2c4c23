/*
 * Lays out and writes the copy. It gains three segments, one after the other: the image, its data,
 * and read-only tables. They follow the .bss, so the heap starts after them, and are all in the
 * file, since kernels before 6.7 zero memory reliably only for a last segment that is writable.
 */
#include "binary/patch/rewrite.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "binary/patch/rewrite_parts.h"
#include "format/probe_note.h"

/* The highest vm.mmap_min_addr that distributions set. */
#define LOWEST_ADDRESS 0x10000
#define MAX_GAP (16 * MIB)
#define ADDED_LOADS 3
#define TABLE_ALIGNMENT 8

struct rewriter {
    struct elf_copy copy;
    const struct code_map *map;
    struct plan *plan;
    struct probe_header probes;
    size_t header_count;
    bool is_below;      /* the new segments come before the file's own */
    bool moves_headers; /* the program headers go among the new tables */
    uint64_t image_address, image_offset;
    uint64_t end; /* the address after what has been added */
    uint64_t kept_size, file_size;
    size_t image_section;
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int rewrite_check(const struct elf_file *file, const char *input_path, const char *output_path)
{
    struct stat input, output;

    if (rewrite_is_rewritten(file))
        return error_set(EEXIST,
                         "%s has probes built in already; rewrite the original file instead, with "
                         "all the options that you want",
                         input_path);
    if (stat(output_path, &output))
        return 0;
    if ((!stat(input_path, &input) && is_same_file(&input, &output)) ||
        (!fstat(file->fd, &input) && is_same_file(&input, &output)))
        return error_set(EINVAL,
                         "the output %s is the input %s, which is never changed; choose another "
                         "name with -o",
                         output_path, input_path);
    if (!S_ISREG(output.st_mode))
        return error_set(EINVAL, "the output %s is %s; name a file with -o", output_path,
                         S_ISDIR(output.st_mode) ? "a folder" : "not a regular file");
    return 0;
}

static int cannot_write(const char *path, int code)
{
    bool is_full = code == ENOSPC || code == EDQUOT || code == EFBIG;

    return error_set(code, "cannot write %s: %s; %schoose another place with -o", path,
                     strerror(code), is_full ? "free some space, or " : "");
}

/* Creates its folder. A link to a file is followed, and one to nothing is refused. */
static int resolve_output(const char *path, char **resolved)
{
    const char *name = basename(path);
    char *folder = must_format("%.*s.", (int)(name - path), path);
    int status = *name ? folder_create(folder) : -EISDIR;
    char *real_folder = status ? NULL : realpath(folder, NULL);
    struct stat link;

    if (real_folder && lstat(path, &link))
        *resolved = must_format("%s/%s", real_folder[1] ? real_folder : "", name);
    else
        *resolved = real_folder ? realpath(path, NULL) : NULL;
    if (!*resolved)
        status = cannot_write(path, status ? -status : errno);
    free(real_folder);
    free(folder);
    return status;
}

static int too_far(const struct elf_copy *copy)
{
    return error_set(ERANGE,
                     "cannot rewrite %s: it takes so much memory that no room for the probes is "
                     "within 2 GB of its code; leave out -o to instrument it as it runs%s",
                     copy->path,
                     copy->header.e_type == ET_DYN && copy_segment(copy, PT_INTERP)
                         ? ", or link it with -no-pie"
                         : "");
}

/* The end of what stays in place. What a packager has appended may be found from either end. */
static uint64_t size_to_keep(const struct elf_copy *copy)
{
    uint64_t end = 0;

    if (copy->described_size < copy->bytes.count)
        return copy->bytes.count;
    vec_each (segment, &copy->segments)
        if (segment->p_filesz)
            end = MAX(end, segment->p_offset + segment->p_filesz);
    for (size_t i = 1; i < copy->sections.count; i++) {
        size_t size;

        if (!copy->sections.items[i].is_detached && copy_section_bytes(copy, i, &size))
            end = MAX(end, copy->sections.items[i].header.sh_offset + size);
    }
    return end;
}

/* eu-elflint takes a relocation to write as many bytes as its symbol has, so we keep that far off.
 */
static uint64_t largest_dynamic_symbol(const struct elf_copy *copy)
{
    size_t size;
    const uint8_t *bytes = copy_section_bytes(copy, copy_section_named(copy, ".dynsym"), &size);
    uint64_t largest = 0;
    Elf64_Sym symbol;

    for (size_t at = 0; at + sizeof(symbol) <= size; at += sizeof(symbol)) {
        memcpy(&symbol, bytes + at, sizeof(symbol));
        largest = MAX(largest, symbol.st_size);
    }
    return largest;
}

static void choose_address(struct rewriter *rewriter)
{
    struct elf_copy *copy = &rewriter->copy;
    uint64_t base = copy->first_load.p_vaddr - copy->first_load.p_offset;
    uint64_t largest = largest_dynamic_symbol(copy);
    uint64_t above = copy_align(copy->memory_end + MIN(largest, MAX_GAP), COPY_PAGE_SIZE);
    uint64_t image_size = (uint64_t)rewriter->probes.data_offset + rewriter->probes.data_size;
    /* The tables are smaller than the image and the file together. */
    uint64_t most_added = 2 * image_size + copy->last_load.p_offset;
    bool has_stubs = rewriter->plan->patches.count;

    rewriter->header_count = copy->segments.count + ADDED_LOADS + 1 +
                             (has_stubs && !copy_segment(copy, PT_GNU_EH_FRAME));
    rewriter->is_below = has_stubs && copy->header.e_type == ET_EXEC &&
                         above + most_added - copy->first_load.p_vaddr > INT32_MAX;
    /*
     * Before 5.18, the kernel takes the headers to be as far from their offset as the first segment
     * is from its own.
     */
    rewriter->moves_headers =
        rewriter->is_below || !rewrite_make_header_room(copy, rewriter->header_count);
    if (rewriter->is_below)
        rewriter->image_address = LOWEST_ADDRESS;
    else if (rewriter->moves_headers)
        rewriter->image_address = MAX(above, base + copy_align(copy->bytes.count, COPY_PAGE_SIZE));
    else
        rewriter->image_address = above;
}

static void choose_offset(struct rewriter *rewriter)
{
    const Elf64_Phdr *first = &rewriter->copy.first_load;

    rewriter->kept_size = size_to_keep(&rewriter->copy);
    rewriter->image_offset = rewriter->moves_headers && !rewriter->is_below
                                 ? rewriter->image_address - first->p_vaddr + first->p_offset
                                 : copy_align(rewriter->kept_size, COPY_PAGE_SIZE);
}

static uint64_t offset_of(const struct rewriter *rewriter, uint64_t address)
{
    return rewriter->image_offset + (address - rewriter->image_address);
}

static int apply_patches(struct elf_copy *copy, const struct plan *plan)
{
    vec_each (patch, &plan->patches) {
        size_t left;
        uint8_t *bytes = copy_bytes_from(copy, patch->address, &left);

        if (!bytes || left < patch->size || memcmp(bytes, patch->original, patch->size) != 0)
            return error_set(ESTALE, "%s changed while it was read; try again", copy->path);
        memcpy(bytes, patch->bytes, patch->size);
    }
    return 0;
}

/* Puts a detached section after what has been added. */
static void place_section(struct rewriter *rewriter, size_t index, uint64_t alignment)
{
    struct copy_section *section = &rewriter->copy.sections.items[index];
    uint64_t address = copy_align(rewriter->end, alignment);

    copy_move_section(&rewriter->copy, index, address, offset_of(rewriter, address));
    section->header.sh_size = section->contents.count;
    rewriter->end = address + section->contents.count;
}

/* Gives its address. */
static uint64_t add_section(struct rewriter *rewriter, const char *name, uint32_t type,
                            uint64_t flags, uint64_t alignment, const void *bytes, size_t size)
{
    Elf64_Shdr header = {.sh_type = type, .sh_flags = SHF_ALLOC | flags, .sh_addralign = alignment};
    size_t section = copy_add_section(&rewriter->copy, name, header);

    bytes_add(copy_detach(&rewriter->copy, section), bytes, size);
    place_section(rewriter, section, alignment);
    return rewriter->end - size;
}

/* From `start` to the end of what has been added. */
static Elf64_Phdr segment_since(const struct rewriter *rewriter, uint64_t start, uint32_t type,
                                uint32_t flags, uint64_t alignment)
{
    uint64_t size = rewriter->end - start;

    return (Elf64_Phdr){type, flags,    offset_of(rewriter, start), start, start, size,
                        size, alignment};
}

/* Loads must be in order of address, and come after PT_PHDR and PT_INTERP. */
static void insert_load(struct rewriter *rewriter, uint64_t start, uint32_t flags)
{
    struct elf_copy *copy = &rewriter->copy;
    Elf64_Phdr load = segment_since(rewriter, start, PT_LOAD, flags, COPY_PAGE_SIZE);
    size_t at = (size_t)(copy_segment(copy, PT_LOAD) - copy->segments.items);

    for (size_t i = at; i < copy->segments.count; i++)
        if (copy->segments.items[i].p_type == PT_LOAD && copy->segments.items[i].p_vaddr < start)
            at = i + 1;
    vec_push(&copy->segments, load);
    memmove(copy->segments.items + at + 1, copy->segments.items + at,
            (copy->segments.count - 1 - at) * sizeof(load));
    copy->segments.items[at] = load;
}

/* The old tables stay under other names, as the program may refer to them. */
static void retire_section(struct elf_copy *copy, const char *name)
{
    size_t section = copy_section_named(copy, name);
    char *retired = must_format(".sonde.old%s", name);

    if (section)
        copy_rename_section(copy, section, retired);
    free(retired);
}

static int add_unwind_tables(struct rewriter *rewriter)
{
    struct elf_copy *copy = &rewriter->copy;
    byte_vec frames = {0}, header = {0};
    int status = rewrite_merge_unwind(copy, rewriter->plan, rewriter->image_address,
                                      copy_align(rewriter->end, TABLE_ALIGNMENT), &frames, &header);

    retire_section(copy, ".eh_frame");
    retire_section(copy, ".eh_frame_hdr");
    add_section(rewriter, ".eh_frame", SHT_PROGBITS, 0, TABLE_ALIGNMENT, frames.items,
                frames.count);

    uint64_t start =
        add_section(rewriter, ".eh_frame_hdr", SHT_PROGBITS, 0, 4, header.items, header.count);
    Elf64_Phdr segment = segment_since(rewriter, start, PT_GNU_EH_FRAME, PF_R, 4);
    Elf64_Phdr *old = copy_segment(copy, PT_GNU_EH_FRAME);
    if (old)
        *old = segment;
    else
        vec_push(&copy->segments, segment);
    vec_free(&frames);
    vec_free(&header);
    return status;
}

static void place_program_headers(struct rewriter *rewriter)
{
    struct elf_copy *copy = &rewriter->copy;
    uint64_t size = rewriter->header_count * sizeof(Elf64_Phdr);
    uint64_t address = copy->first_load.p_vaddr + sizeof(Elf64_Ehdr);
    Elf64_Phdr *segment = copy_segment(copy, PT_PHDR);

    copy->header.e_phoff = sizeof(Elf64_Ehdr);
    if (rewriter->moves_headers) {
        address = rewriter->end;
        copy->header.e_phoff = offset_of(rewriter, address);
        rewriter->end += size;
    }
    if (segment)
        *segment =
            (Elf64_Phdr){PT_PHDR, PF_R, copy->header.e_phoff, address, address, size, size, 8};
}

static int add_tables(struct rewriter *rewriter)
{
    struct elf_copy *copy = &rewriter->copy;
    struct probe_note note = {PROBE_NOTE_START,
                              .checksum = rewrite_image_checksum(&rewriter->plan->image),
                              .image_address = rewriter->image_address};
    uint64_t start = rewriter->end = copy_align(rewriter->end, COPY_PAGE_SIZE);

    place_program_headers(rewriter);
    for (size_t i = 1; i < rewriter->image_section; i++) {
        const Elf64_Shdr *header = &copy->sections.items[i].header;

        if (copy->sections.items[i].is_detached && (header->sh_flags & SHF_ALLOC))
            place_section(rewriter, i, MIN(MAX(header->sh_addralign, 1), COPY_PAGE_SIZE));
    }

    uint64_t note_address =
        add_section(rewriter, ".note.sonde", SHT_NOTE, 0, 4, &note, sizeof(note));
    vec_push(&copy->segments, segment_since(rewriter, note_address, PT_NOTE, PF_R, 4));

    int status = rewriter->plan->patches.count ? add_unwind_tables(rewriter) : 0;
    insert_load(rewriter, start, PF_R);
    return status;
}

static int add_segments(struct rewriter *rewriter)
{
    const byte_vec *image = &rewriter->plan->image;
    uint64_t data_address = rewriter->image_address + rewriter->probes.data_offset;
    void *zeroes = must_calloc(rewriter->probes.data_size, 1);

    bytes_add(copy_detach(&rewriter->copy, rewriter->image_section), image->items, image->count);
    rewriter->end = rewriter->image_address;
    place_section(rewriter, rewriter->image_section, 1);
    insert_load(rewriter, rewriter->image_address, PF_R | PF_X);

    rewriter->end = data_address;
    add_section(rewriter, ".sonde.data", SHT_PROGBITS, SHF_WRITE, TABLE_ALIGNMENT, zeroes,
                rewriter->probes.data_size);
    insert_load(rewriter, data_address, PF_R | PF_W);
    free(zeroes);
    return add_tables(rewriter);
}

/* The sections that are not loaded and have grown come last, and then the section headers. */
static void finish_headers(struct rewriter *rewriter)
{
    struct elf_copy *copy = &rewriter->copy;
    uint64_t end = offset_of(rewriter, rewriter->end);

    vec_each (section, &copy->sections) {
        if (!section->is_detached || (section->header.sh_flags & SHF_ALLOC))
            continue;
        section->header.sh_offset = copy_align(end, TABLE_ALIGNMENT);
        section->header.sh_size = section->contents.count;
        end = section->header.sh_offset + section->contents.count;
    }
    copy->header.e_phnum = (uint16_t)copy->segments.count;
    copy->header.e_shoff = copy_align(end, TABLE_ALIGNMENT);
    copy->header.e_shnum = (uint16_t)copy->sections.count;
    rewriter->file_size = copy->header.e_shoff + copy->sections.count * sizeof(Elf64_Shdr);
}

static int lay_out(struct rewriter *rewriter)
{
    struct elf_copy *copy = &rewriter->copy;

    choose_address(rewriter);
    if (!plan_place(rewriter->plan, (int64_t)rewriter->image_address))
        return too_far(copy);

    int status = apply_patches(copy, rewriter->plan);
    if (status)
        return status;
    rewriter->image_section = copy_add_section(copy, ".sonde.text",
                                               (Elf64_Shdr){.sh_type = SHT_PROGBITS,
                                                            .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                                            .sh_addralign = 64});
    rewrite_name_stubs(copy, rewriter->map, rewriter->plan, rewriter->image_section,
                       rewriter->image_address);
    choose_offset(rewriter);
    status = add_segments(rewriter);
    if (rewriter->is_below &&
        rewriter->end > copy->first_load.p_vaddr - copy->first_load.p_vaddr % COPY_PAGE_SIZE)
        return too_far(copy);
    finish_headers(rewriter);
    return status;
}

/* Does nothing once a write has failed. Gaps are left as holes. */
static void put(int *status, int fd, const void *bytes, size_t size, uint64_t offset)
{
    if (!*status)
        *status = file_write_at(fd, bytes, size, (off_t)offset);
}

/* 0, or -errno with no message. */
static int write_contents(const struct rewriter *rewriter, int fd)
{
    const struct elf_copy *copy = &rewriter->copy;
    int status = 0;

    put(&status, fd, copy->bytes.items, rewriter->kept_size, 0);
    put(&status, fd, &copy->header, sizeof(copy->header), 0);
    put(&status, fd, copy->segments.items, copy->segments.count * sizeof(Elf64_Phdr),
        copy->header.e_phoff);
    put(&status, fd, copy->dynamic.items, copy->dynamic.count * sizeof(Elf64_Dyn),
        copy->dynamic_offset);
    for (size_t i = 0; i < copy->sections.count; i++) {
        const struct copy_section *section = &copy->sections.items[i];

        if (section->is_detached)
            put(&status, fd, section->contents.items, section->contents.count,
                section->header.sh_offset);
        put(&status, fd, &section->header, sizeof(section->header),
            copy->header.e_shoff + i * sizeof(section->header));
    }
    put(&status, fd, copy->bytes.items + copy->described_size,
        copy->bytes.count - copy->described_size, rewriter->file_size);
    return status;
}

static int write_output(const struct rewriter *rewriter, const char *path, text_vec *advice)
{
    struct stat input;
    struct output output;

    if (fstat(rewriter->map->file->fd, &input))
        return error_set(errno, "cannot read %s: %s", rewriter->copy.path, strerror(errno));
    if (input.st_mode & (S_ISUID | S_ISGID))
        vec_push(advice, must_strdup("The original is setuid or setgid, and the copy is not."));

    int status = output_open(&output, path);
    if (status)
        return status;

    int fd = fileno(output.stream);
    /* Some file systems have no modes, and their files run all the same. */
    (void)fchmod(fd, (input.st_mode & (ACCESSPERMS & ~(S_IWGRP | S_IWOTH))) | S_IRUSR | S_IWUSR);
    status = write_contents(rewriter, fd);
    return output_close(&output, status ? cannot_write(path, -status) : 0);
}

int rewrite_file(const struct code_map *map, struct plan *plan, const char *input_path,
                 const char *output_path, text_vec *advice)
{
    struct rewriter rewriter = {.map = map, .plan = plan};
    char *path = NULL;
    int status = rewrite_check(map->file, input_path, output_path);

    memcpy(&rewriter.probes, plan->image.items, sizeof(rewriter.probes));
    if (!status)
        status = copy_read(&rewriter.copy, map->file->fd, input_path);
    if (!status)
        status = resolve_output(output_path, &path);
    /* A path such as new/../input leads somewhere only now that its folders exist. */
    if (!status)
        status = rewrite_check(map->file, input_path, output_path);
    if (!status) {
        rewrite_keep_origin(&rewriter.copy, path, advice);
        rewrite_advise_on_library(&rewriter.copy, path, advice);
        status = lay_out(&rewriter);
    }
    if (!status)
        status = write_output(&rewriter, path, advice);
    copy_free(&rewriter.copy);
    free(path);
    return status;
}
