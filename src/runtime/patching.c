#include "runtime/patching.h"

#include <string.h>
#include <sys/shm.h>

#include "runtime/sys.h"

/* A little less than a 32-bit distance reaches. */
#define REACH ((uintptr_t)INT32_MAX - MIB)
#define SEARCH_STEP MIB
#define LOWEST_ADDRESS MIB

static uintptr_t page_below(uintptr_t address)
{
    return address & ~(CPU_PAGE_SIZE - 1);
}

static uintptr_t page_above(uintptr_t address)
{
    return page_below(address + CPU_PAGE_SIZE - 1);
}

static size_t mapped_size(const struct probe_header *image)
{
    return page_above((size_t)image->data_offset + image->data_size);
}

#define for_each_patch(patch, plan) \
    for (const struct wire_patch *(patch) = (plan)->patches; \
         (patch) < (plan)->patches + (plan)->patch_count; (patch)++)

static uint8_t *code_of(const struct patching *patching, const struct wire_patch *patch)
{
    return (uint8_t *)(patching->segments.bias + patch->address);
}

static bool is_original(const struct patching *patching, const struct wire_patch *patch)
{
    return !memcmp(code_of(patching, patch), patch->original, patch->size);
}

static bool is_as_planned(const struct patching *patching)
{
    for_each_patch (patch, patching->plan) {
        uintptr_t address = (uintptr_t)code_of(patching, patch);
        struct eh_span code = modules_span_holding(patching->segments, address, PF_X);

        if (address + patch->size > code.address + code.size || !is_original(patching, patch))
            return false;
    }
    return true;
}

/* Without MAP_FIXED, the kernel takes the address if it is free and another if it is not. */
static char *map_between(uintptr_t wish, size_t size, uintptr_t least, uintptr_t most)
{
    char *memory = sys_address(
        SYS(SYS_mmap, wish, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

    if (memory && ((uintptr_t)memory < least || (uintptr_t)memory > most)) {
        SYS(SYS_munmap, memory, size);
        return NULL;
    }
    return memory;
}

/* Below the module if can be, and else far above: the heap grows upwards from an executable. */
static char *map_near(struct segments segments, size_t size)
{
    uintptr_t start = UINTPTR_MAX, end = 0;

    for (const Elf64_Phdr *at = segments.items; at < segments.items + segments.count; at++) {
        if (at->p_type == PT_LOAD) {
            start = MIN(start, page_below(segments.bias + at->p_vaddr));
            end = MAX(end, page_above(segments.bias + at->p_vaddr + at->p_memsz));
        }
    }
    if (end - start + size > REACH)
        return NULL;

    uintptr_t least = MAX(end, REACH + LOWEST_ADDRESS) - REACH;
    uintptr_t most = page_below(start + REACH - size);
    char *memory = map_between(0, size, least, most);
    for (uintptr_t at = start; !memory && at >= least + size; at -= SEARCH_STEP)
        memory = map_between(at - size, size, least, most);
    /* What lies above the libraries is the stack's room to grow. */
    most = MIN(most, page_below((uintptr_t)&_r_debug) - size);
    for (uintptr_t at = most; !memory && at >= end; at -= SEARCH_STEP)
        memory = map_between(at, size, least, most);
    return memory;
}

static void add_to_distance(void *place, uintptr_t amount)
{
    uint32_t distance;

    memcpy(&distance, place, sizeof(distance));
    distance += (uint32_t)amount;
    memcpy(place, &distance, sizeof(distance));
}

static enum wire_outcome map_image(struct patching *patching)
{
    const struct wire_plan *plan = patching->plan;
    const uint32_t *distances = (const void *)(plan->patches + plan->patch_count);
    const struct probe_header *planned = (const void *)(distances + plan->distance_count);
    char *image = map_near(patching->segments, mapped_size(planned));

    if (!image)
        return WIRE_NO_ROOM;
    memcpy(image, planned, planned->image_size);
    patching->image = (const void *)image;
    for (size_t i = 0; i < plan->distance_count; i++)
        add_to_distance(image + distances[i], patching->segments.bias - (uintptr_t)image);
    return SYS(SYS_mprotect, image, planned->data_offset, PROT_READ | PROT_EXEC)
               ? WIRE_CODE_PROTECTED
               : WIRE_PROBED;
}

enum wire_outcome patching_prepare(struct patching *patching, const struct wire_answer *answer)
{
    struct shmid_ds status = {0};

    if (!SYS(SYS_shmctl, answer->segment, IPC_STAT, &status) &&
        status.shm_segsz == answer->segment_size)
        patching->plan = sys_address(SYS(SYS_shmat, answer->segment, NULL, SHM_RDONLY));
    if (!patching->plan)
        return WIRE_PLAN_UNREACHABLE;

    enum wire_outcome outcome = is_as_planned(patching) ? map_image(patching) : WIRE_CODE_DIFFERS;
    if (outcome != WIRE_PROBED)
        patching_release(patching);
    return outcome;
}

/* The pages stay executable: threads may be in them, and a refusal must leave them as they were. */
static bool set_writable(struct segments segments, bool is_writable)
{
    bool is_done = true;

    for (const Elf64_Phdr *at = segments.items; at < segments.items + segments.count; at++) {
        uintptr_t start = page_below(segments.bias + at->p_vaddr);
        uintptr_t end = page_above(segments.bias + at->p_vaddr + at->p_memsz);
        int write = is_writable || (at->p_flags & PF_W) ? PROT_WRITE : 0;

        if (at->p_type == PT_LOAD && (at->p_flags & PF_X) &&
            SYS(SYS_mprotect, start, end - start, PROT_READ | PROT_EXEC | write))
            is_done = false;
    }
    return is_done;
}

static bool is_silent(const struct patching *patching, uint32_t function)
{
    const struct probe_header *image = patching->image;
    const struct probe_site *sites = (const void *)((const char *)image + image->sites.offset);

    for (uint32_t i = function; i < image->sites.count && sites[i].function == function; i++)
        if (patching_data(image)->words[i])
            return false;
    return true;
}

enum wire_outcome patching_apply(const struct patching *patching)
{
    bool is_allowed = set_writable(patching->segments, true), is_wanted = false;
    uint32_t function = UINT32_MAX;

    for_each_patch (patch, patching->plan) {
        uint8_t *code = code_of(patching, patch);

        if (patch->function != function)
            is_wanted = is_allowed && !is_silent(patching, function = patch->function);
        if (!is_wanted)
            continue;
        memcpy(code, patch->bytes, patch->size);
        if (patch->image_distance_at)
            add_to_distance(code + patch->image_distance_at - 1,
                            (uintptr_t)patching->image - patching->segments.bias);
    }
    set_writable(patching->segments, false);
    return is_allowed ? WIRE_PROBED : WIRE_CODE_PROTECTED;
}

void patching_undo_silent(const struct patching *patching)
{
    bool is_open = false, is_due = false;
    uint32_t function = UINT32_MAX;

    for_each_patch (patch, patching->plan) {
        if (patch->function != function)
            is_due = is_silent(patching, function = patch->function);
        if (!is_due || !patch->is_undone || is_original(patching, patch) ||
            !cpu_can_change_code_at_once(code_of(patching, patch), patch->size))
            continue;
        if (!is_open) {
            is_open = true;
            if (!set_writable(patching->segments, true))
                break;
        }
        cpu_change_code_at_once(code_of(patching, patch), patch->original, patch->size);
    }
    if (is_open)
        set_writable(patching->segments, false);
}

bool patching_is_in_place(const struct patching *patching)
{
    for_each_patch (patch, patching->plan)
        if (!is_silent(patching, patch->function) &&
            memcmp(patch->bytes, patch->original, patch->size) != 0)
            return sys_is_readable((uintptr_t)code_of(patching, patch)) &&
                   !is_original(patching, patch);
    return true;
}

void patching_release(struct patching *patching)
{
    if (patching->image)
        SYS(SYS_munmap, patching->image, mapped_size(patching->image));
    SYS(SYS_shmdt, patching->plan);
    patching->image = NULL;
    patching->plan = NULL;
}
