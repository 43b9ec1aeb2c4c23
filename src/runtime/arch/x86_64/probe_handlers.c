/*
 * What a probe calls; format/probes.h has the contract. The fast path is that of events.h, and all
 * else goes to probes_take. The runtime is built without AVX, so the state that fxsave holds is all
 * that its own code can change.
 */
#include <cpuid.h>

#include "runtime/probes.h"
#include "runtime/thread.h"

#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field)

AT(struct local, thread, 0);
AT(struct local, busy, 8);
AT(struct local, pause, 17);
AT(struct thread, state.events.cursor, 0);
AT(struct thread, state.events.limit, 8);
AT(struct thread, state.events.chunk, 16);
AT(struct wire_chunk, used, 0);
AT(struct wire_chunk, words, 64);
AT(struct wire_point, lanes[1].arrivals, 64);
_Static_assert(WIRE_POINT_LANES == 16, "lanes");
_Static_assert(GATE_UNKNOWN == 0 && GATE_OPEN == 1 && GATE_PAUSED == 2, "gate");
_Static_assert(THREAD_PAUSED == 1 && THREAD_RESUMED == 2, "pause");
_Static_assert(WIRE_CALL == 32 && WIRE_SITE_BITS == 24, "wire");

__asm__(".pushsection .text.hot, \"ax\", @progbits\n"
        ".macro save registers:vararg\n"
        "  .irp r, \\registers\n"
        "    push %\\r; .cfi_adjust_cfa_offset 8; .cfi_rel_offset \\r, 0\n"
        "  .endr\n"
        ".endm\n"
        ".macro restore registers:vararg\n"
        "  .irp r, \\registers\n"
        "    pop %\\r; .cfi_adjust_cfa_offset -8; .cfi_restore \\r\n"
        "  .endr\n"
        ".endm\n"
        ".macro function name\n"
        "  .globl \\name; .hidden \\name; .type \\name, @function\n"
        "  \\name: .cfi_startproc\n"
        ".endm\n"
        ".macro end_function name\n"
        "  .cfi_endproc; .size \\name, . - \\name\n"
        ".endm\n"

        /* With four registers saved, the word is at 40(%rsp) and the position is 48(%rsp). */
        ".macro handlers name, kind, is_sent_in_pause\n"
        "  .p2align 6\n"
        "  function cpu_probe_\\name\n"
        "  endbr64\n"
        "  save rax, rdx\n"
        /* Before the thread is busy, so that the events that are put off for this one are later. */
        "  rdtsc\n"
        "  save rcx, rsi\n"
        "  mov local@gottpoff(%rip), %rcx\n"
        "  cmpl $1, gate(%rip); jne 4f\n"
        "  cmpb $1, %fs:17(%rcx); je 5f\n"
        "1:cmpq $0, %fs:8(%rcx); jne 3f\n"
        "  mov %rsp, %fs:8(%rcx)\n"
        "  mov %fs:0(%rcx), %rsi\n"
        "  test %rsi, %rsi; jz 6f\n"
        "  shl $40, %rdx; shl $8, %rax; lea \\kind(%rax, %rdx), %rax\n"
        "  mov (%rsi), %rdx; add $16, %rdx\n"
        "  cmp 8(%rsi), %rdx; ja 6f\n"
        "  prefetchw 512(%rdx)\n"
        "  mov %rax, -16(%rdx)\n"
        "  lea 48(%rsp), %rax; shl $24, %rax; or 40(%rsp), %rax\n"
        "  mov %rax, -8(%rdx)\n"
        "  mov %rdx, (%rsi)\n"
        "  mov 16(%rsi), %rsi; sub %rsi, %rdx; shr $3, %edx; sub $8, %edx\n"
        "  mov %edx, (%rsi)\n"
        "  movq $0, %fs:8(%rcx)\n"
        "2:.cfi_remember_state\n"
        "  restore rsi, rcx, rdx, rax\n"
        "  ret $8\n"
        "  .cfi_restore_state\n"
        "4:cmpl $0, gate(%rip); je 3f\n"
        "  cmpl $2, gate(%rip); jne 2b\n"
        "  cmpb $2, %fs:17(%rcx); je 1b\n"
        "5:.if \\is_sent_in_pause; jmp 1b; .else; jmp 2b; .endif\n"
        "6:movq $0, %fs:8(%rcx)\n"
        "3:mov $\\kind, %eax; jmp cpu_probe_slowly\n"
        "  end_function cpu_probe_\\name\n"

        "  function cpu_slow_probe_\\name\n"
        "  endbr64\n"
        "  save rax, rdx, rcx, rsi\n"
        "  mov $\\kind, %eax; jmp cpu_probe_slowly\n"
        "  end_function cpu_slow_probe_\\name\n"
        ".endm\n"

        "handlers call, 32, 0\n"
        "handlers return, 33, 1\n"
        "handlers loop_begin, 34, 0\n"
        "handlers loop_end, 35, 1\n"
        "handlers count, 36, 0\n"

        "function cpu_probe_slowly\n"
        "  .cfi_def_cfa_offset 40\n"
        "  .cfi_offset rax, -16; .cfi_offset rdx, -24; .cfi_offset rcx, -32; .cfi_offset rsi, -40\n"
        "  lea 48(%rsp), %rsi; shl $24, %rsi; or 40(%rsp), %rsi\n"
        "  save rdi, r8, r9, r10, r11, rbp\n"
        "  pushfq; .cfi_adjust_cfa_offset 8\n"
        "  mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
        "  sub $528, %rsp; and $-16, %rsp\n"
        "  fxsave64 (%rsp)\n"
        "  cld; fninit; movl $0x1f80, 512(%rsp); ldmxcsr 512(%rsp)\n"
        "  mov %eax, %edi; call probes_take\n"
        "  fxrstor64 (%rsp)\n"
        "  mov %rbp, %rsp; .cfi_def_cfa_register rsp\n"
        "  popfq; .cfi_adjust_cfa_offset -8\n"
        "  restore rbp, r11, r10, r9, r8, rdi, rsi, rcx, rdx, rax\n"
        "  ret $8\n"
        "end_function cpu_probe_slowly\n"

        /* The lane goes by the stack, which most threads have 8 MB of. */
        "function cpu_probe_progress\n"
        "  endbr64\n"
        "  save rax\n"
        "  mov %rsp, %rax; shr $23, %rax; and $15, %eax; shl $6, %eax\n"
        "  add 16(%rsp), %rax\n"
        "  lock incq (%rax)\n"
        "  restore rax\n"
        "  ret $8\n"
        "end_function cpu_probe_progress\n"

        /* An empty function with both probes, and the jumps to a stub and back. */
        ".macro probe handler\n"
        "  jmp 1f; .p2align 5\n"
        "1:cmpq $0, 64(%rdi); je 2f\n"
        "  pushq 64(%rdi); .cfi_adjust_cfa_offset 8\n"
        "  call *8 * \\handler(%rdi); .cfi_adjust_cfa_offset -8\n"
        "2:\n"
        ".endm\n"
        "function cpu_probe_trial\n"
        "  probe 0\n"
        "  jmp 3f; .p2align 5\n"
        "3:probe 1\n"
        "  ret\n"
        "end_function cpu_probe_trial\n"
        ".popsection");

#define HANDLERS(X) X(call) X(return ) X(loop_begin) X(loop_end) X(count)
#define DECLARE(name) \
    __attribute__((visibility("hidden"))) void cpu_probe_##name(void), cpu_slow_probe_##name(void);
HANDLERS(DECLARE)

void cpu_probe_set_handlers(struct probe_data *data, bool are_plain)
{
    size_t index = 0;

#define SET(name) \
    data->handlers[index++] = (uintptr_t)(are_plain ? cpu_probe_##name : cpu_slow_probe_##name);
    HANDLERS(SET)
}

/* x87, SSE, AVX and AVX-512, which fit in a page. No library function changes AMX's tiles. */
#define VECTOR_STATE 0xff

bool cpu_call_keeping_vectors(void (*function)(void))
{
    unsigned a, b, features = 0, d;
    bool has_xsave = __get_cpuid(1, &a, &b, &features, &d) && (features & bit_OSXSAVE);
    void *area = sys_allocate(CPU_PAGE_SIZE);

    if (!area)
        return false;
    if (has_xsave)
        __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(VECTOR_STATE), "d"(0) : "memory");
    function();
    if (has_xsave)
        __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(VECTOR_STATE), "d"(0) : "memory");
    SYS(SYS_munmap, area, CPU_PAGE_SIZE);
    return true;
}
