#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "format/layout_id.h"

static char *hex_of(const void *bytes, size_t size)
{
    char *text = must_calloc(size + 1, 2);

    for (size_t i = 0; i < size; i++)
        sprintf(text + 2 * i, "%02x", ((const uint8_t *)bytes)[i]);
    return text;
}

static char *build_id_of(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

    return hex_of(bytes, (size_t)MAX(size, 0));
}

static char *layout_id_of(Elf *elf)
{
    const Elf64_Phdr *segments = elf64_getphdr(elf);
    const Elf_Data *table = NULL;
    size_t count = 0;

    if (!segments || elf_getphdrnum(elf, &count))
        return must_strdup("");
    for (const Elf64_Phdr *at = segments; !table && at < segments + count; at++)
        if (at->p_type == PT_GNU_EH_FRAME)
            table = elf_getdata_rawchunk(elf, (int64_t)at->p_offset,
                                         MIN(at->p_memsz, LAYOUT_ID_TABLE_SIZE), ELF_T_BYTE);

    uint64_t id = layout_id(segments, count, table ? table->d_buf : "", table ? table->d_size : 0);
    return hex_of(&id, sizeof(id));
}

static bool has_id(Elf *elf, const char *id)
{
    bool is_of_layout = *id == LAYOUT_ID_MARK;
    char *found = is_of_layout ? layout_id_of(elf) : build_id_of(elf);
    bool is_same = !strcmp(found, id + is_of_layout);

    free(found);
    return is_same;
}

/* Every process on a kernel has the same one, so ours will do. */
static Elf *open_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    if (!header)
        return NULL;

    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    file->image = must_memdup(header, size);
    return elf_memory(file->image, size);
}

static const char *why_not_elf(int fd)
{
    char start[SELFMAG] = {0};

    file_read_at(fd, start, sizeof(start), 0);
    if (!memcmp(start, "#!", 2))
        return "it is a script, not machine code; name its interpreter instead";
    return memcmp(start, ELFMAG, SELFMAG) ? "it is not an ELF executable or library"
                                          : "it is a damaged ELF file; build or copy it again";
}

int elf_file_open(struct elf_file *file, int fd, const char *path, const char *build_id)
{
    bool is_vdso = !strcmp(path, ELF_VDSO_PATH);

    file->elf = NULL;
    file->image = NULL;
    file->fd = fd >= 0 || is_vdso ? fd : file_open_regular(path);
    if (file->fd < 0 && !is_vdso)
        return error_set(-file->fd, "it cannot be read (%s)", strerror(-file->fd));
    elf_version(EV_CURRENT);
    file->elf = is_vdso ? open_vdso(file) : elf_begin(file->fd, ELF_C_READ, NULL);
    if (elf_kind(file->elf) == ELF_K_ELF && (!*build_id || has_id(file->elf, build_id)))
        return 0;

    int status = *build_id ? error_set(ESTALE, "it was replaced after the program loaded it")
                           : error_set(ENOEXEC, "%s", why_not_elf(file->fd));
    elf_file_close(file);
    return status;
}

static bool has_checksum(int fd, uint32_t wanted)
{
    char buffer[64 * KIB];
    uint32_t crc = 0;
    size_t got;

    for (off_t at = 0; (got = file_read_at(fd, buffer, sizeof(buffer), at)); at += (off_t)got)
        crc = libdeflate_crc32(crc, buffer, got);
    return crc == wanted;
}

static text_vec debug_candidates(const char *path, const char *build_id, const char *link,
                                 const char *debug_folders)
{
    text_vec roots = text_split(debug_folders, ":"), paths = {0};
    char *real = realpath(path, NULL), *folder = real ? real : must_strdup(path);

    *(strrchr(folder, '/') ? strrchr(folder, '/') : folder) = '\0';
    if (*build_id)
        vec_each (root, &roots)
            vec_push(&paths,
                     must_format("%s/.build-id/%.2s/%s.debug", *root, build_id, build_id + 2));
    if (link) {
        vec_push(&paths, must_format("%s/%s", folder, link));
        vec_push(&paths, must_format("%s/.debug/%s", folder, link));
        vec_each (root, &roots) {
            vec_push(&paths, must_format("%s%s/%s", *root, folder, link));
            vec_push(&paths, must_format("%s/%s", *root, link));
        }
    }
    free(folder);
    text_vec_free(&roots);
    return paths;
}

bool elf_file_open_debug(struct elf_file *debug, const struct elf_file *file, const char *path,
                         const char *debug_folders)
{
    GElf_Word crc = 0;
    GElf_Shdr header;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);
    char *build_id = build_id_of(file->elf);
    text_vec paths = debug_candidates(path, build_id, link, debug_folders);

    *debug = (struct elf_file){.fd = -1};
    vec_each (candidate, &paths) {
        if (elf_file_open(debug, -1, *candidate, build_id))
            continue;
        /* A link may have the name of the stripped file itself. */
        if ((elf_file_section(debug, ".symtab", &header) ||
             elf_file_section(debug, ".debug_info", &header)) &&
            (*build_id || has_checksum(debug->fd, crc)))
            break;
        elf_file_close(debug);
    }
    text_vec_free(&paths);
    free(build_id);
    return debug->elf;
}

void elf_file_release_descriptor(struct elf_file *file)
{
    if (file->fd < 0)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
}

void elf_file_close(struct elf_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    elf_end(file->elf);
    free(file->image);
    *file = (struct elf_file){.fd = -1};
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (!file->elf || elf_getshdrstrndx(file->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;

        if (found && !strcmp(found, name) && header->sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

bool elf_file_is_program(const struct elf_file *file)
{
    GElf_Ehdr start;
    GElf_Shdr header;
    GElf_Dyn entry;
    Elf_Scn *section = elf_file_section(file, ".dynamic", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    /* Older linkers set no flag, but only a program has the entry for a debugger. */
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_DEBUG || (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE))
            return true;
    return gelf_getehdr(file->elf, &start) && start.e_type == ET_EXEC;
}
