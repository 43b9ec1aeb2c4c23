/*
 * Tells the recorder when functions are left without a return. Each wrapper ends in a tail call,
 * since a context must not hold a frame of ours. They have other names in C, where glibc's headers
 * rename some and the compiler makes no tail call to the others.
 */
#include <ucontext.h>

#include "runtime/probes.h"
#include "runtime/real.h"
#include "runtime/sys.h"

#define WRAP_JUMP(name) \
    EXPORT void wrap_##name(void *buffer, int value) __asm__(#name); \
    EXPORT void wrap_##name(void *buffer, int value) \
    { \
        probes_hint(WIRE_JUMP, wire_place(cpu_jump_buffer_stack_pointer(buffer) - 1, 0)); \
        ((void (*)(void *, int))real_function(REAL_##name))(buffer, value); \
    }

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)

static void before_switch(const ucontext_t *to)
{
    if (!probes_are_active || !to)
        return;

    uintptr_t sp = cpu_context_stack_pointer(to), low = (uintptr_t)to->uc_stack.ss_sp;
    probes_hint(WIRE_JUMP, wire_place(cpu_stack_pointer(), 0));
    /* Only makecontext needs this field, so it may hold anything. */
    if (sp - low < to->uc_stack.ss_size)
        probes_hint(WIRE_COROUTINE_STACK, wire_stack(low, to->uc_stack.ss_size));
    probes_hint(WIRE_SWITCH, wire_place(sp - 1, 0));
}

EXPORT int wrap_swapcontext(ucontext_t *from, const ucontext_t *to) __asm__("swapcontext");
EXPORT int wrap_swapcontext(ucontext_t *from, const ucontext_t *to)
{
    before_switch(to);
    return ((int (*)(ucontext_t *, const ucontext_t *))real_function(REAL_swapcontext))(from, to);
}

EXPORT int wrap_setcontext(const ucontext_t *to) __asm__("setcontext");
EXPORT int wrap_setcontext(const ucontext_t *to)
{
    before_switch(to);
    return ((int (*)(const ucontext_t *))real_function(REAL_setcontext))(to);
}
