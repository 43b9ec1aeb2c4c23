#include "runtime/unwind/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

#include "format/layout_id.h"
#include "runtime/names.h"
#include "runtime/next.h"
#include "runtime/probed_modules.h"
#include "runtime/probes.h"
#include "runtime/real.h"
#include "runtime/unwind/images.h"

#define MAX_BUILD_ID_SIZE 64
#define MAX_LINK_MAPS 65536

/* struct dl_find_object, which the headers of older glibcs lack. */
struct found_object {
    unsigned long long flags;
    uintptr_t start, end;
    const struct link_map *map;
    void *eh_frame;
    unsigned long long reserved[7];
};

_Atomic uint32_t modules_epoch;

static int (*find_object)(uintptr_t address, struct found_object *found);
static struct segments program_segments;
static char program_path[PATH_MAX];
static uintptr_t vdso_start;

/* Another library's unwinder may need this before we have started, or though we never do. */
static void prepare_finding(void)
{
    static _Atomic bool is_prepared;

    if (likely(is_prepared))
        return;
    find_object = next_definition("_dl_find_object", NULL);
    program_segments = (struct segments){(const Elf64_Phdr *)getauxval(AT_PHDR),
                                         getauxval(AT_PHNUM), _r_debug.r_map->l_addr};
    vdso_start = getauxval(AT_SYSINFO_EHDR);
    is_prepared = true;
}

void modules_prepare(const char *argv0)
{
    prepare_finding();

    /* When the loader is run as a command, /proc names the loader. */
    if (!getauxval(AT_BASE) || SYS(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program_path,
                                   sizeof(program_path) - 1) <= 0)
        memcpy(program_path, argv0 ? argv0 : "", argv0 ? strnlen(argv0, PATH_MAX - 1) : 0);
}

const char *modules_program_path(void)
{
    return program_path;
}

/* While the loader is changing its list, an entry may have been freed. */
static bool is_safe_to_read(uintptr_t address)
{
    return *(volatile typeof(_r_debug.r_state) *)&_r_debug.r_state == RT_CONSISTENT ||
           sys_is_readable(address);
}

/* For glibc before 2.35: the entry that starts closest below the address. */
static bool search_link_maps(uintptr_t address, struct found_object *found)
{
    const struct link_map *map = _r_debug.r_map;

    found->map = NULL;
    for (int i = 0; map && i < MAX_LINK_MAPS && is_safe_to_read((uintptr_t)map); i++) {
        if (map->l_addr <= address && (!found->map || map->l_addr > found->start)) {
            found->map = map;
            found->start = map->l_addr;
        }
        map = map->l_next;
    }
    return found->map && (found->map == _r_debug.r_map || sys_is_readable(found->start));
}

static bool find_segments(const struct found_object *found, struct segments *segments)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)found->start;

    if (found->map == _r_debug.r_map) {
        *segments = program_segments;
        return true;
    }
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    *segments = (struct segments){(const Elf64_Phdr *)(found->start + header->e_phoff),
                                  header->e_phnum, found->map->l_addr};

    /* patchelf may have moved the table to where its offset is not its address. */
    size_t end = header->e_phoff + segments->count * sizeof(Elf64_Phdr);
    return end <= CPU_PAGE_SIZE ||
           (sys_is_readable((uintptr_t)segments->items) && sys_is_readable(found->start + end - 1));
}

struct eh_span modules_span_holding(struct segments segments, uintptr_t address, unsigned flags)
{
    for (const Elf64_Phdr *at = segments.items; at < segments.items + segments.count; at++) {
        uintptr_t start = segments.bias + at->p_vaddr;

        if (at->p_type == PT_LOAD && (at->p_flags & flags) && address - start < at->p_memsz)
            return (struct eh_span){(const uint8_t *)start, at->p_memsz, start};
    }
    return (struct eh_span){0};
}

struct eh_span modules_contents_of(struct segments segments, const Elf64_Phdr *segment)
{
    uintptr_t start = segments.bias + segment->p_vaddr;
    struct eh_span holder = modules_span_holding(segments, start, PF_R);

    if (!holder.size || segment->p_memsz > holder.address + holder.size - start)
        return (struct eh_span){0};
    return (struct eh_span){(const uint8_t *)start, segment->p_memsz, start};
}

static struct cursor find_build_id(struct segments segments)
{
    for (const Elf64_Phdr *at = segments.items; at < segments.items + segments.count; at++) {
        struct eh_span notes =
            at->p_type == PT_NOTE ? modules_contents_of(segments, at) : (struct eh_span){0};
        struct cursor in = cursor_over(notes.data, notes.size);
        uint64_t alignment = at->p_align == 8 ? 8 : 4;

        while (cursor_left(&in)) {
            uint64_t name_size = cursor_fixed(&in, 4), size = cursor_fixed(&in, 4);
            uint64_t type = cursor_fixed(&in, 4);
            struct cursor name = cursor_take(&in, name_size);

            cursor_take(&in, -(uintptr_t)in.at % alignment);

            struct cursor contents = cursor_take(&in, size);
            if (!in.failed && type == NT_GNU_BUILD_ID && name_size == 4 &&
                !memcmp(name.at, "GNU", 4))
                return contents;
            cursor_take(&in, -(uintptr_t)in.at % alignment);
        }
    }
    return cursor_over(NULL, 0);
}

static struct eh_span eh_header_of(struct segments segments)
{
    for (const Elf64_Phdr *at = segments.items; at < segments.items + segments.count; at++)
        if (at->p_type == PT_GNU_EH_FRAME)
            return modules_contents_of(segments, at);
    return (struct eh_span){0};
}

static size_t put_hex(char *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < 2 * size; i++)
        out[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return 2 * size;
}

static size_t put_build_id(char *out, struct segments segments)
{
    struct cursor id = find_build_id(segments);

    if (cursor_left(&id) && cursor_left(&id) <= MAX_BUILD_ID_SIZE)
        return put_hex(out, id.at, cursor_left(&id));

    struct eh_span table = eh_header_of(segments);
    uint64_t layout = layout_id(segments.items, segments.count, table.data, table.size);
    *out = LAYOUT_ID_MARK;
    return 1 + put_hex(out + 1, (const uint8_t *)&layout, sizeof(layout));
}

static size_t put_path(char *out, const struct found_object *found)
{
    const char *path = found->map == _r_debug.r_map ? program_path
                       : found->start == vdso_start ? "[vdso]"
                                                    : found->map->l_name;
    long folder_size = *path == '/' || *path == '[' ? 0 : SYS(SYS_getcwd, out, PATH_MAX);
    size_t size = (size_t)MAX(folder_size, 0);

    if (size)
        out[size - 1] = '/';
    for (; *path && size < PATH_MAX; path++)
        out[size++] = *path;
    return size;
}

static bool find(uintptr_t address, struct found_object *found, struct segments *segments)
{
    return (find_object ? find_object(address, found) == 0 : search_link_maps(address, found)) &&
           find_segments(found, segments);
}

static uint32_t name_of(const struct found_object *found, struct segments segments,
                        struct module_scratch *scratch)
{
    size_t size = put_build_id(scratch->text, segments);

    scratch->text[size++] = ' ';
    size += put_path(scratch->text + size, found);
    return names_intern(scratch->text, size, WIRE_CATEGORY_MODULE);
}

bool modules_find(uintptr_t address, struct module *module, struct module_scratch *scratch)
{
    struct found_object found;
    struct segments segments;

    if (images_find(address, module))
        return true;
    if (!find(address, &found, &segments))
        return false;

    struct eh_span code = modules_span_holding(segments, address, PF_X);
    if (!code.size)
        return false;
    *module = (struct module){code.address, code.size, segments.bias,
                              .eh_header = eh_header_of(segments)};
    module->eh_frames = modules_span_holding(segments, eh_frame_address(module->eh_header), PF_R);
    module->name = name_of(&found, segments, scratch);
    return true;
}

bool modules_segments_of(const struct link_map *map, struct segments *segments)
{
    struct found_object found;

    return find((uintptr_t)map->l_ld, &found, segments) && found.map == map;
}

uint32_t modules_name_of(const struct link_map *map, struct module_scratch *scratch)
{
    struct found_object found;
    struct segments segments;

    return find((uintptr_t)map->l_ld, &found, &segments) ? name_of(&found, segments, scratch) : 0;
}

bool modules_is_loaded(const struct link_map *map, const void *dynamic)
{
    struct found_object found;

    return find_object ? find_object((uintptr_t)dynamic, &found) == 0 && found.map == map
                       : sys_is_readable((uintptr_t)dynamic);
}

/* For an older glibc, where a program that looks for the function would find only ours. */
static int stand_in_for_find_object(uintptr_t address, struct found_object *found)
{
    struct segments segments;

    if (!find(address, found, &segments) || !modules_span_holding(segments, address, ~0U).size)
        return -1;
    *found = (struct found_object){
        0, UINTPTR_MAX, 0, found->map, (void *)eh_header_of(segments).data, {0}};
    for (const Elf64_Phdr *at = segments.items; at < segments.items + segments.count; at++) {
        if (at->p_type == PT_LOAD) {
            found->start = MIN(found->start, segments.bias + at->p_vaddr);
            found->end = MAX(found->end, segments.bias + at->p_vaddr + at->p_memsz);
        }
    }
    return 0;
}

/* How libgcc's unwinder finds tables: so it sees our stubs, and we see that it is at work. */
EXPORT int wrap_find_object(uintptr_t address,
                            struct found_object *found) __asm__("_dl_find_object");
EXPORT int wrap_find_object(uintptr_t address, struct found_object *found)
{
    struct module stubs;

    prepare_finding();
    probes_hint(WIRE_LEAVING, 0);

    int status =
        find_object ? find_object(address, found) : stand_in_for_find_object(address, found);
    if (!status || !images_find(address, &stubs))
        return status;
    /* Callers may follow the pointer to a link map, and the stubs have none. */
    *found = (struct found_object){0,
                                   stubs.code_start,
                                   stubs.code_start + stubs.code_size,
                                   _r_debug.r_map,
                                   (void *)stubs.eh_header.data,
                                   {0}};
    return 0;
}

/* dlopen is left alone: it searches by who calls it, and a wrapper would change that. */
EXPORT int dlclose(void *handle)
{
    modules_epoch++;
    probed_modules_before_close();

    int status = REAL(dlclose)(handle);
    probed_modules_after_close();
    modules_epoch++;
    return status;
}
