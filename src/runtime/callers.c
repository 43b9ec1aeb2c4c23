#include "runtime/callers.h"

void callers_remember(struct callers *callers, struct unwinder *unwinder, struct stack_bounds stack)
{
    unwinder->frame_count = 0;
    unwinder->next_slot = callers->slots;
    unwinder->slots_end = callers->slots + CALLERS_MAX;
    cpu_registers_here(unwinder->registers);
    unwind(unwinder, stack);
    callers->count = (size_t)(unwinder->next_slot - callers->slots);
    unwinder->next_slot = unwinder->slots_end = NULL;
}

uintptr_t callers_left_up_to(const struct callers *callers, struct stack_bounds stack)
{
    for (size_t i = callers->count; i--;) {
        const struct return_slot *slot = &callers->slots[i];

        /* Any other stack may have been unmapped. */
        if (slot->position >= stack.low && slot->position < stack.top &&
            *(const volatile uintptr_t *)slot->position != slot->address)
            return slot->position + 1;
    }
    return 0;
}
