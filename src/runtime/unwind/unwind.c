#include "runtime/unwind/unwind.h"

#include <string.h>

#include "runtime/arch/x86_64/start_files.h"
#include "runtime/unwind/expression.h"
#include "runtime/unwind/images.h"

#define CACHE_SIZE 8192
#define WORD ((int64_t)sizeof(uint64_t))
/* The loader calls constructors from just below where the kernel started it. */
#define LOADER_FRAME_SIZE 64

enum plan_kind {
    PLAN_SIMPLE,  /* the CFA is a register plus an offset, and all else is saved just below it */
    PLAN_GENERAL, /* the rules must be run again each time */
    PLAN_ROOT,
    PLAN_GUESS, /* there is no unwind entry */
};

/* How to step out of one address. */
union plan {
    struct {
        int32_t cfa_offset;
        uint8_t kind, cfa_register;
        int8_t saved_at[CPU_CALLEE_SAVED]; /* in words from the CFA; 0 if unchanged */
        uint32_t epoch;
    };
    uint64_t words[2];
};

/* Threads share the cache without a lock: a half-written entry fails its check, and is a miss. */
static _Alignas(64) struct cached {
    _Atomic uint64_t check, frame, words[2];
} cache[CACHE_SIZE];

enum step { STEP_FAILED, STEP_TO_CALLER, STEP_TO_INTERRUPTED, STEP_AT_ROOT };

static inline uint64_t check_of(uintptr_t address, uint64_t frame, union plan plan)
{
    return address + frame * 0x9e3779b97f4a7c15ULL + plan.words[0] * 0xd6e8feb86659fd93ULL +
           plan.words[1] * 0xc2b2ae3d27d4eb4fULL;
}

static inline uint16_t cache_index(uintptr_t address)
{
    return (uint16_t)((address ^ address >> 13) % CACHE_SIZE);
}

static bool find_module(struct unwinder *unwinder, uintptr_t address)
{
    return address - unwinder->module.code_start < unwinder->module.code_size ||
           modules_find(address, &unwinder->module, &unwinder->scratch);
}

static uint64_t frame_in(const struct module *module, uintptr_t address)
{
    const struct probe_origin *origin =
        module->image ? images_origin(module->image, address) : NULL;
    uint64_t in_file = address - module->bias;

    if (origin)
        in_file = origin->address;
    return (uint64_t)module->name << WIRE_ADDRESS_BITS | (in_file & WIRE_ADDRESS_MASK) |
           (origin && origin->is_probe ? WIRE_FRAME_IN_PROBE : 0);
}

static bool find_rules(struct unwinder *unwinder, uintptr_t address)
{
    const struct module *module = &unwinder->module;

    return find_module(unwinder, address) &&
           eh_frame_find(module->eh_header, module->eh_frames, address, &unwinder->entry) &&
           cfi_run(&unwinder->cfi, &unwinder->entry, address);
}

static void simplify(const struct unwinder *unwinder, union plan *plan)
{
    const struct cfi_row *row = &unwinder->cfi.row;
    const struct cfi_rule *pc = &row->registers[CPU_PC];

    plan->kind = pc->how == CFI_UNDEFINED ? PLAN_ROOT : PLAN_GENERAL;
    if (unwinder->entry.is_signal_frame || pc->how != CFI_AT_OFFSET || pc->value != -WORD ||
        row->registers[CPU_SP].how != CFI_SAME || row->cfa.how != CFI_IN_REGISTER ||
        row->cfa.detail >= CPU_REGISTERS || row->cfa.value != (int32_t)row->cfa.value)
        return;
    for (size_t i = 0; i < CPU_CALLEE_SAVED; i++) {
        const struct cfi_rule *rule = &row->registers[cpu_callee_saved[i]];

        if (rule->how == CFI_SAME || rule->how == CFI_UNDEFINED)
            continue;
        plan->saved_at[i] = (int8_t)(rule->value / WORD);
        if (rule->how != CFI_AT_OFFSET || !rule->value || plan->saved_at[i] * WORD != rule->value)
            return;
    }
    plan->kind = PLAN_SIMPLE;
    plan->cfa_register = (uint8_t)row->cfa.detail;
    plan->cfa_offset = (int32_t)row->cfa.value;
}

static __attribute__((noinline)) union plan make_plan(struct unwinder *unwinder, uintptr_t address,
                                                      uint32_t epoch, struct cached *cached,
                                                      uint64_t *frame)
{
    union plan plan = {.kind = PLAN_GUESS, .epoch = epoch};

    /* Generated code is not cached: a library may be loaded in its place. */
    *frame = 0;
    if (!find_module(unwinder, address))
        return plan;
    *frame = frame_in(&unwinder->module, address);
    if (find_rules(unwinder, address))
        simplify(unwinder, &plan);
    atomic_store_explicit(&cached->frame, *frame, memory_order_relaxed);
    atomic_store_explicit(&cached->words[0], plan.words[0], memory_order_relaxed);
    atomic_store_explicit(&cached->words[1], plan.words[1], memory_order_relaxed);
    atomic_store_explicit(&cached->check, check_of(address, *frame, plan), memory_order_relaxed);
    return plan;
}

static inline union plan plan_for(struct unwinder *unwinder, uintptr_t address, uint64_t *frame)
{
    struct cached *cached = &cache[cache_index(address)];
    uint32_t epoch = atomic_load_explicit(&modules_epoch, memory_order_relaxed);
    union plan plan = {.words = {atomic_load_explicit(&cached->words[0], memory_order_relaxed),
                                 atomic_load_explicit(&cached->words[1], memory_order_relaxed)}};

    *frame = atomic_load_explicit(&cached->frame, memory_order_relaxed);
    if (likely(plan.epoch == epoch && *frame &&
               atomic_load_explicit(&cached->check, memory_order_relaxed) ==
                   check_of(address, *frame, plan)))
        return plan;
    return make_plan(unwinder, address, epoch, cached, frame);
}

static inline enum step step_simple(struct unwinder *unwinder, union plan plan)
{
    uint64_t *registers = unwinder->registers;
    uintptr_t cfa = registers[plan.cfa_register] + (uint64_t)(int64_t)plan.cfa_offset;

    if (!stack_read(&unwinder->memory, cfa - WORD, &registers[CPU_PC]))
        return STEP_FAILED;
    for (size_t i = 0; i < CPU_CALLEE_SAVED; i++)
        if (plan.saved_at[i] &&
            !stack_read(&unwinder->memory, cfa + (uint64_t)(plan.saved_at[i] * WORD),
                        &registers[cpu_callee_saved[i]]))
            return STEP_FAILED;
    registers[CPU_SP] = cfa;
    return STEP_TO_CALLER;
}

/* `cfa` is NULL when the rule is the CFA's own. */
static bool follow_rule(struct unwinder *unwinder, const struct cfi_rule *rule, const uint64_t *cfa,
                        uint64_t *value)
{
    if (rule->how == CFI_IN_REGISTER) {
        *value = unwinder->registers[rule->detail % CPU_REGISTERS] + (uint64_t)rule->value;
        return rule->detail < CPU_REGISTERS;
    }
    if (rule->how == CFI_AT_EXPRESSION || rule->how == CFI_IS_EXPRESSION) {
        if (!expression_evaluate(cursor_over((const void *)rule->value, rule->detail),
                                 unwinder->registers, &unwinder->memory, cfa, value))
            return false;
    } else if (cfa && (rule->how == CFI_AT_OFFSET || rule->how == CFI_IS_OFFSET)) {
        *value = *cfa + (uint64_t)rule->value;
    }
    return (rule->how != CFI_AT_OFFSET && rule->how != CFI_AT_EXPRESSION) ||
           stack_read(&unwinder->memory, *value, value);
}

static enum step step_general(struct unwinder *unwinder, uintptr_t address)
{
    const struct cfi_row *row = &unwinder->cfi.row;
    uint64_t cfa = 0;

    if (!find_rules(unwinder, address) || !follow_rule(unwinder, &row->cfa, NULL, &cfa) ||
        row->registers[CPU_PC].how == CFI_SAME)
        return STEP_FAILED;
    for (size_t i = 0; i < CPU_REGISTERS; i++) {
        unwinder->caller[i] = i == CPU_SP ? cfa : unwinder->registers[i];
        /* In an epilogue, gcc's rule for a register can outlive the frame pointer that it uses. */
        if (!follow_rule(unwinder, &row->registers[i], &cfa, &unwinder->caller[i]) && i == CPU_PC)
            return STEP_FAILED;
    }
    memcpy(unwinder->registers, unwinder->caller, sizeof(unwinder->registers));
    return unwinder->entry.is_signal_frame ? STEP_TO_INTERRUPTED : STEP_TO_CALLER;
}

static bool is_return_address(struct unwinder *unwinder, uintptr_t address)
{
    return find_module(unwinder, address - CPU_LONGEST_CALL) &&
           address - unwinder->module.code_start <= unwinder->module.code_size &&
           sys_is_readable(address - 1) && cpu_follows_call((const uint8_t *)address);
}

static size_t start_code_frame_size(uintptr_t pc)
{
    size_t size = MIN(CPU_START_CODE_SIZE, CPU_PAGE_SIZE - pc % CPU_PAGE_SIZE);

    if (size < CPU_START_CODE_SIZE && sys_is_readable(pc + size))
        size = CPU_START_CODE_SIZE;
    return sys_is_readable(pc) ? cpu_start_code_frame_size((const uint8_t *)pc, size) : 0;
}

/* For stubs, hand-written code, Go and most generated code: a bare call, or a frame pointer. */
static enum step step_by_guess(struct unwinder *unwinder, bool is_leaf, bool is_in_module,
                               bool follows_guess)
{
    uint64_t *registers = unwinder->registers, fp = registers[CPU_FP], top;
    size_t frame_size =
        is_in_module && (is_leaf || !follows_guess) ? start_code_frame_size(registers[CPU_PC]) : 0;
    uintptr_t slot = registers[CPU_SP] + frame_size;

    if ((is_leaf || frame_size) && stack_read_guess(&unwinder->memory, slot, &top) &&
        is_return_address(unwinder, top)) {
        registers[CPU_PC] = top;
        registers[CPU_SP] = slot + WORD;
        return STEP_TO_CALLER;
    }
    /* Go ends each chain of frame pointers with a zero. */
    if (!fp && follows_guess && is_in_module)
        return STEP_AT_ROOT;
    if (fp < registers[CPU_SP] ||
        !stack_read_guess(&unwinder->memory, fp + WORD, &registers[CPU_PC]) ||
        !stack_read_guess(&unwinder->memory, fp, &registers[CPU_FP]))
        return STEP_FAILED;
    registers[CPU_SP] = fp + 2 * WORD;
    return STEP_TO_CALLER;
}

/* A patch's jump may lie in padding, which has no unwind entry, or another function's. */
void unwind_skip_patch(struct unwinder *unwinder)
{
    uintptr_t pc = unwinder->registers[CPU_PC];

    unwinder->module.code_size = 0;
    /* Code need not be readable, and the jump's last bytes may be on another page. */
    if (!sys_is_readable(pc) || !cpu_is_jump((const uint8_t *)pc) ||
        !sys_is_readable(pc + CPU_JUMP_SIZE - 1))
        return;

    uintptr_t target = cpu_jump_target((const uint8_t *)pc);
    if (images_find(target, &unwinder->module))
        unwinder->registers[CPU_PC] = target;
}

static void keep_slot(struct unwinder *unwinder)
{
    struct return_slot slot = {unwinder->registers[CPU_SP] - WORD, 0};

    if (stack_read(&unwinder->memory, slot.position, &slot.address) &&
        slot.address == unwinder->registers[CPU_PC])
        *unwinder->next_slot++ = slot;
}

HOT bool unwind(struct unwinder *unwinder, struct stack_bounds bounds)
{
    uint64_t *registers = unwinder->registers;
    enum step step = STEP_TO_INTERRUPTED;
    bool guessed = false;

    unwinder->module.code_size = 0;
    unwinder->memory = (struct stack_memory){0};
    /* Each step needs the one before, so misses would come one by one. Most frames are the last
     * walk's. */
    for (size_t i = 0; i < ARRAY_SIZE(unwinder->last_walk); i++)
        __builtin_prefetch(&cache[unwinder->last_walk[i]]);
    for (size_t line = 0; line < 32; line++)
        __builtin_prefetch((const char *)registers[CPU_SP] + 64 * line);
    while (unwinder->frame_count < WIRE_MAX_FRAMES) {
        /* A return address may lie past the end of the function that made the call. */
        bool is_leaf = step == STEP_TO_INTERRUPTED;
        uintptr_t address = registers[CPU_PC] - !is_leaf, sp = registers[CPU_SP];
        uint64_t *frame = &unwinder->frames[unwinder->frame_count++];
        union plan plan = plan_for(unwinder, address, frame);

        unwinder->last_walk[unwinder->frame_count % ARRAY_SIZE(unwinder->last_walk)] =
            cache_index(address);
        if (is_leaf)
            stack_trust(&unwinder->memory, bounds, sp);
        if (likely(plan.kind == PLAN_SIMPLE))
            step = step_simple(unwinder, plan);
        else if (plan.kind == PLAN_GENERAL)
            step = step_general(unwinder, address);
        else if (plan.kind == PLAN_ROOT ||
                 (bounds.is_first && bounds.top - sp <= LOADER_FRAME_SIZE))
            return true;
        else
            step = step_by_guess(unwinder, is_leaf, *frame != 0, guessed);
        guessed = plan.kind == PLAN_GUESS;
        if (unlikely(unwinder->next_slot != unwinder->slots_end) && step == STEP_TO_CALLER)
            keep_slot(unwinder);

        if (step == STEP_AT_ROOT || step == STEP_FAILED)
            return step == STEP_AT_ROOT;
        if (registers[CPU_PC] < CPU_PAGE_SIZE || (!is_leaf && registers[CPU_SP] == sp))
            return false;
    }
    return false;
}

uint64_t unwind_frame_of(struct unwinder *unwinder, uintptr_t address)
{
    uint64_t frame;

    unwinder->module.code_size = 0;
    plan_for(unwinder, address, &frame);
    return frame;
}
