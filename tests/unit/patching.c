#include "patching.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unwind.h>

#include "unit.h"

#define PAGE 4096UL
#define MARKER 0x5a5a0000
#define EXPECTED_STEPS 100000

void __register_frame(const void *frames);
void __deregister_frame(const void *frames);
void handle_probe(uint64_t word, uint64_t handler, uintptr_t position);
long call_stepping(long argument, stepped_function *function);
extern const char probe_handlers[], after_stepped_call[];

struct seen seen;

/*
 * Five handlers, 16 bytes apart. call_stepping sets the trap flag, and marks the registers that
 * the callee must keep.
 */
__asm__(
    ".pushsection .text\n"
    ".macro save reg\n push %\\reg\n .cfi_adjust_cfa_offset 8\n .cfi_rel_offset \\reg, 0\n.endm\n"
    ".macro load reg\n pop %\\reg\n .cfi_adjust_cfa_offset -8\n .cfi_restore \\reg\n.endm\n"
    ".balign 16\nprobe_handlers:\n"
    ".irp kind, 0, 1, 2, 3, 4\n"
    "  .balign 16\n .cfi_startproc\n save rsi\n mov $\\kind, %esi\n jmp 1f\n .cfi_endproc\n"
    ".endr\n"
    "1: .cfi_startproc\n .cfi_def_cfa_offset 16\n"
    ".irp r, rax, rcx, rdx, rdi, r8, r9, r10, r11\n save \\r\n.endr\n"
    "  mov 80(%rsp), %rdi\n lea 88(%rsp), %rdx\n call handle_probe\n"
    ".irp r, r11, r10, r9, r8, rdi, rdx, rcx, rax, rsi\n load \\r\n.endr\n"
    "  ret $8\n .cfi_endproc\n"
    "call_stepping: .cfi_startproc\n"
    ".irp r, rbx, rbp, r12, r13, r14, r15, rax\n save \\r\n.endr\n"
    "  mov $0x5a5a0003, %ebx\n mov $0x5a5a0006, %ebp\n"
    ".irp n, 12, 13, 14, 15\n mov $0x5a5a0000 + \\n, %r\\n\n.endr\n"
    "  pushf\n orl $0x100, (%rsp)\n popf\n call *%rsi\n"
    "after_stepped_call:\n"
    ".irp r, rcx, r15, r14, r13, r12, rbp, rbx\n load \\r\n.endr\n"
    "  ret\n .cfi_endproc\n"
    ".popsection\n");

static struct {
    uint64_t word;
    uintptr_t position;
} open_sites[4096];

__attribute__((target("general-regs-only"), no_sanitize("address", "undefined"), used)) void
handle_probe(uint64_t word, uint64_t handler, uintptr_t position)
{
    if (!word)
        return;
    seen.counts[word - 1][handler]++;
    if (handler == PROBE_CALL || handler == PROBE_LOOP_BEGIN) {
        open_sites[seen.open % ARRAY_SIZE(open_sites)].word = word;
        open_sites[seen.open++ % ARRAY_SIZE(open_sites)].position = position;
    } else if (handler != PROBE_COUNT) {
        size_t last = --seen.open % ARRAY_SIZE(open_sites);

        seen.unmatched += open_sites[last].word != word ||
                          (handler == PROBE_RETURN && open_sites[last].position != position);
    }
}

void patched_plan(struct patched *patched, const char *library, struct probe_request wanted)
{
    struct link_map *module;

    *patched = (struct patched){.library = dlopen(library, RTLD_NOW)};
    assert_non_null(patched->library);
    assert_int_equal(dlinfo(patched->library, RTLD_DI_LINKMAP, &module), 0);
    patched->path = module->l_name;
    patched->base = (uint8_t *)module->l_addr;
    assert_int_equal(elf_file_open(&patched->file, -1, patched->path, ""), 0);
    assert_int_equal(code_map_load(&patched->map, &patched->file, &patched->debug, library), 0);
    plan_start(&patched->plan, &patched->map);
    vec_each (function, &patched->map.functions) {
        wanted.function = function;
        wanted.names.label = wanted.names.name = function->symbol ? function->symbol : "";
        if (plan_add(&patched->plan, &wanted)) {
            patched->refused++;
            patched->refused_without_obstacle += !function->obstacle;
        }
    }
    plan_finish(&patched->plan, NULL);
}

static size_t mapped_size(const struct probe_header *header)
{
    return header->data_offset + header->data_size;
}

static void protect_patches(const struct patched *patched, int protection)
{
    uintptr_t low = UINTPTR_MAX, high = 0;

    vec_each (patch, &patched->plan.patches) {
        low = MIN(low, patch->address & -PAGE);
        high = MAX(high, patch->address + PATCH_MAX_SIZE);
    }
    assert_int_equal(mprotect(patched->base + low, high - low, protection), 0);
}

void patched_unlock(struct patched *patched)
{
    protect_patches(patched, PROT_READ | PROT_WRITE | PROT_EXEC);
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
}

void patched_apply(struct patched *patched)
{
    struct plan *plan = &patched->plan;
    const struct probe_header *header = (const struct probe_header *)plan->image.items;
    uint8_t *image = mmap(patched->base - 256 * MIB, mapped_size(header), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_true(plan_place(plan, image - patched->base));
    memcpy(image, plan->image.items, plan->image.count);
    assert_int_equal(mprotect(image, header->data_offset, PROT_READ | PROT_EXEC), 0);
    patched->image = (const struct probe_header *)image;
    patched->sites = (const struct probe_site *)(image + header->sites.offset);
    patched->data = (struct probe_data *)(image + header->data_offset);
    __register_frame(image + header->eh_frames.offset);

    seen = (struct seen){must_calloc(plan->site_count, sizeof(*seen.counts)), 0, 0};
    for (size_t i = 0; i <= PROBE_COUNT; i++)
        patched->data->handlers[i] = (uintptr_t)probe_handlers + 16 * i;
    for (uint32_t i = 0; i < plan->site_count; i++)
        patched->data->words[i] = i + 1;
    patched_unlock(patched);
    vec_each (patch, &plan->patches) {
        /* This also shows that no two overlap. */
        assert_memory_equal(patched->base + patch->address, patch->original, patch->size);
        memcpy(patched->base + patch->address, patch->bytes, patch->size);
    }
    protect_patches(patched, PROT_READ | PROT_EXEC);
}

void patched_silence(struct patched *patched)
{
    for (uint32_t i = 0; i < patched->plan.site_count; i++)
        __atomic_store_n(&patched->data->words[i], 0, __ATOMIC_RELAXED);
}

/* The bytes lie in one cache line. */
static void store_at_once(uint8_t *at, const uint8_t *bytes, size_t size)
{
    size_t room = PATCH_LINE_SIZE - (uintptr_t)at % PATCH_LINE_SIZE;
    size_t lead = room < sizeof(uint64_t) ? sizeof(uint64_t) - room : 0;
    uint64_t value;

    assert_true(size <= room);
    memcpy(&value, at - lead, sizeof(value));
    memcpy((uint8_t *)&value + lead, bytes, size);
    __asm__ volatile("xchg %0, (%1)" : "+r"(value) : "r"(at - lead) : "memory");
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
}

void patched_undo(struct patched *patched, const struct patch *patch)
{
    uint8_t *at = patched->base + patch->address;
    size_t room = PATCH_LINE_SIZE - patch->address % PATCH_LINE_SIZE;

    if (patch->size <= room) {
        store_at_once(at, patch->original, patch->size);
        return;
    }
    store_at_once(at, (const uint8_t[]){0xeb, 0xfe}, 2);
    memcpy(at + 2, patch->original + 2, patch->size - 2U);
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
    store_at_once(at, patch->original, 2);
}

void patched_close(struct patched *patched)
{
    if (patched->image) {
        patched_unlock(patched);
        vec_each (patch, &patched->plan.patches)
            memcpy(patched->base + patch->address, patch->original, patch->size);
        protect_patches(patched, PROT_READ | PROT_EXEC);
        __deregister_frame((const uint8_t *)patched->image + patched->image->eh_frames.offset);
        munmap((void *)patched->image, mapped_size(patched->image));
        free(seen.counts);
    }
    plan_free(&patched->plan);
    code_map_free(&patched->map);
    elf_file_close(&patched->file);
    dlclose(patched->library);
}

void *patched_symbol(const struct patched *patched, const char *name)
{
    void *address = dlsym(patched->library, name);

    assert_non_null(address);
    return address;
}

uint64_t patched_count(const struct patched *patched, const char *name, enum probe_handler handler)
{
    uint64_t sum = 0;

    for (uint32_t i = 0; i < patched->plan.site_count; i++)
        if (!strcmp((const char *)patched->image + patched->sites[i].name, name))
            sum += seen.counts[i][handler];
    return sum;
}

bool patched_is_island(const struct patched *patched, uintptr_t address)
{
    vec_each (patch, &patched->plan.patches)
        if (patch->size == 2 &&
            (uintptr_t)patched->base + patch->address + 2 + (int8_t)patch->bytes[1] == address)
            return true;
    return false;
}

static struct {
    const struct patched *patched;
    struct steps *steps;
    uintptr_t library_size;
} stepping;

static _Unwind_Reason_Code look_for_caller(struct _Unwind_Context *context, void *is_found)
{
    static const int kept[] = {3, 6, 12, 13, 14, 15};

    if (_Unwind_GetIP(context) != (uintptr_t)after_stepped_call)
        return _URC_NO_REASON;
    *(bool *)is_found = true;
    for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
        *(bool *)is_found &= _Unwind_GetGR(context, kept[i]) == MARKER + (uint64_t)kept[i];
    return _URC_END_OF_STACK;
}

static void on_step(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = (uintptr_t)registers[REG_RIP], offset = pc - (uintptr_t)stepping.patched->base;
    const struct probe_header *image = stepping.patched->image;
    struct steps *steps = stepping.steps;
    bool is_in_image = image && pc - (uintptr_t)image < image->image_size;
    /* The handlers' first instruction shows how the probe's call unwinds. */
    bool is_in_handler = pc - (uintptr_t)probe_handlers <= 16UL * PROBE_COUNT && pc % 16 == 0;
    bool is_found = false;

    (void)number, (void)info;
    if (pc == (uintptr_t)after_stepped_call)
        registers[REG_EFL] &= ~0x100;
    if (!is_in_image && !is_in_handler && offset >= stepping.library_size)
        return;
    steps->count++;
    steps->in_image += is_in_image;
    if (!image) {
        map_put(&steps->executions, offset, map_get(&steps->executions, offset) + 1);
        return;
    }
    _Unwind_Backtrace(look_for_caller, &is_found);
    if (is_found || patched_is_island(stepping.patched, pc))
        return;
    *(is_in_image || is_in_handler ? &steps->lost_in_image : &steps->lost_outside) += 1;
    if (!steps->first_lost)
        steps->first_lost = is_in_image ? pc - (uintptr_t)image : offset;
}

long patched_step(struct patched *patched, stepped_function *function, long argument,
                  struct steps *steps)
{
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, old;

    /* The table may not grow in the handler, which can interrupt malloc. */
    for (uint64_t i = 1; !patched->image && steps->executions.capacity < EXPECTED_STEPS; i++)
        map_put(&steps->executions, -i, 1);
    stepping.patched = patched;
    stepping.steps = steps;
    stepping.library_size = vec_last(&patched->map.functions)->parts.items[0].end;
    /* Nor may libgcc sort its tables there. */
    _Unwind_Backtrace(look_for_caller, &(bool){false});
    sigaction(SIGTRAP, &action, &old);

    long result = call_stepping(argument, function);
    sigaction(SIGTRAP, &old, NULL);
    return result;
}
