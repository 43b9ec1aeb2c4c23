/* All that the runtime needs to know about x86-64. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "base/common.h"

#define CPU_ELF_MACHINE EM_X86_64
#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64
#define CPU_PAGE_SIZE ((size_t)4096)
#define CPU_RED_ZONE 128
/* The oldest version of glibc's symbols on this CPU. */
#define CPU_GLIBC_BASE "GLIBC_2.2.5"

/* Registers, by their DWARF numbers. */
enum { CPU_FP = 6, CPU_SP = 7, CPU_PC = 16, CPU_REGISTERS = 17, CPU_CALLEE_SAVED = 6 };

static const uint8_t cpu_callee_saved[CPU_CALLEE_SAVED] = {3, CPU_FP, 12, 13, 14, 15};

static inline uint64_t cpu_cycle_counter(void)
{
    return __builtin_ia32_rdtsc();
}

static inline __attribute__((always_inline)) uintptr_t cpu_stack_pointer(void)
{
    uintptr_t sp;

    __asm__ volatile("mov %%rsp, %0" : "=r"(sp));
    return sp;
}

static inline void cpu_prefetch_for_write(const void *address)
{
    __asm__("prefetchw (%0)" : : "r"(address));
}

/* Gives -errno and leaves errno alone. No other library can intercept it. */
static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Calls `function` in a new task, which then ends. Gives the task's id, or -errno. */
static inline long cpu_clone_and_call(long flags, uintptr_t stack_top, void (*function)(void *),
                                      void *argument)
{
    long result = SYS_clone;

    __asm__ volatile(
        "syscall; test %%rax, %%rax; jnz 1f;"
        "mov %[argument], %%rdi; call *%[function];"
        "mov %[exit], %%eax; xor %%edi, %%edi; syscall; 1:"
        : "+a"(result)
        : "D"(flags),
          "S"(stack_top), [function] "b"(function), [argument] "d"(argument), [exit] "i"(SYS_exit)
        : "rcx", "r11", "memory", "cc");
    return result;
}

static inline void cpu_registers_of_context(const ucontext_t *context, uint64_t *registers)
{
    static const uint8_t order[CPU_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

    for (size_t i = 0; i < CPU_REGISTERS; i++)
        registers[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
}

/* The registers that unwinding from the calling function needs. */
static inline __attribute__((always_inline)) void cpu_registers_here(uint64_t *registers)
{
    __asm__ volatile("mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0);"
                     "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0); mov %%r14, 14*8(%0);"
                     "mov %%r15, 15*8(%0); lea 0(%%rip), %%rax; mov %%rax, 16*8(%0)"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

/*
 * Whether the thread may be on its way back from a system call or a fault. `syscall` leaves its
 * return address in rcx (a restart backs up over the instruction); a fault sets the resume flag.
 */
static inline bool cpu_context_left_kernel(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs, resume_flag = 1 << 16;

    return saved[REG_RCX] == saved[REG_RIP] || saved[REG_RCX] == saved[REG_RIP] + 2 ||
           (saved[REG_EFL] & resume_flag);
}

static inline uintptr_t cpu_context_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* glibc hides it with a value of the thread's. */
static inline uintptr_t cpu_jump_buffer_stack_pointer(const void *buffer)
{
    uintptr_t hidden = ((const uintptr_t *)buffer)[6], guard;

    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (hidden >> 17 | hidden << 47) ^ guard;
}

#define CPU_CACHE_LINE 64

/* Another thread fetches a change inside one cache line whole, or not at all. */
static inline bool cpu_can_change_code_at_once(const uint8_t *code, size_t size)
{
    return (uintptr_t)code % CPU_CACHE_LINE + size <= CPU_CACHE_LINE;
}

static inline void cpu_change_code_at_once(uint8_t *code, const uint8_t *bytes, size_t size)
{
    size_t in_line = (uintptr_t)code % CPU_CACHE_LINE;
    size_t skip = in_line - MIN(in_line, CPU_CACHE_LINE - sizeof(uint64_t));
    uint8_t *start = code - skip, word[sizeof(uint64_t)];
    uint64_t value;

    for (size_t i = 0; i < sizeof(word); i++)
        word[i] = i - skip < size ? bytes[i - skip] : start[i];
    __builtin_memcpy(&value, word, sizeof(value));
    __asm__ volatile("xchg %0, (%1)" : "+r"(value) : "r"(start) : "memory");
}

#define CPU_JUMP_SIZE 5

/* Whether it is a jump of that size. */
static inline bool cpu_is_jump(const uint8_t *code)
{
    return *code == 0xe9;
}

static inline uintptr_t cpu_jump_target(const uint8_t *code)
{
    int32_t distance;

    __builtin_memcpy(&distance, code + 1, sizeof(distance));
    return (uintptr_t)code + CPU_JUMP_SIZE + (uintptr_t)(intptr_t)distance;
}

#define CPU_LONGEST_CALL 7

/* Whether the bytes before `address` can be a call instruction. */
static inline bool cpu_follows_call(const uint8_t *address)
{
    for (int size = 2; size <= CPU_LONGEST_CALL; size++)
        if (address[-size] == 0xff && (address[1 - size] & 0x38) == 0x10)
            return true;
    return address[-5] == 0xe8;
}

/* The kernel's struct sigaction, which differs from glibc's. */
struct cpu_sigaction {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

#define CPU_SA_RESTORER 0x04000000UL
void cpu_signal_return(void);

/* What a signal frame takes, for kernels that do not say (AVX-512 state included). */
#define CPU_SIGNAL_FRAME_SIZE ((size_t)4096)
