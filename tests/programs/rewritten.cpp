/* Checks, from the inside, what rewriting a file could break. */
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdexcept>
#include <sys/auxv.h>
#include <ucontext.h>

#include "harness.h"

#ifndef BSS_MIB
#define BSS_MIB 64
#endif
#define TRAP_FLAG 0x100

#ifdef OWN_NOTE
__asm__(
    ".pushsection .note.own, \"a\", @note; .balign 4; .long 4, 0, 1; .asciz \"own\"; .popsection");
#endif

extern "C" {
extern char __executable_start[], etext[];

char zeroes[(size_t)BSS_MIB << 20];
static volatile long total;
static volatile long trap_flag, steps_in_stubs, lost_steps;
static void *known_caller;

KEEP long probed_leaf(long number)
{
    return total = total * 3 % 1000003 + number;
}

KEEP long probed_parent(long number)
{
    long first = probed_leaf(number);

    return first + probed_leaf(first);
}

KEEP void probed_thrower(long number)
{
    if (probed_leaf(number) >= 0)
        throw std::runtime_error("thrown");
}

static KEEP void calls()
{
    int caught = 0;

    for (long i = 0; i < 1000; i++)
        probed_parent(i);
    for (long i = 0; i < 10; i++) {
        try {
            probed_thrower(i);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    printf("%ld, %d caught\n", total, caught);
}

static KEEP void spins()
{
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.3)
        for (long i = 0; i < 20000; i++)
            probed_parent(i);
}

static int check_program_headers(struct dl_phdr_info *program, size_t, void *)
{
    CHECK((uintptr_t)program->dlpi_phdr == getauxval(AT_PHDR));
    CHECK(program->dlpi_phnum == getauxval(AT_PHNUM));
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &program->dlpi_phdr[i];
        uintptr_t start = program->dlpi_addr + segment->p_vaddr;

        CHECK(segment->p_type != PT_PHDR || start == getauxval(AT_PHDR));
        CHECK(segment->p_type != PT_LOAD || start + segment->p_memsz <= (uintptr_t)sbrk(0));
    }
    return 1;
}

static KEEP void memory()
{
    CHECK(dl_iterate_phdr(check_program_headers, nullptr) == 1);
    CHECK((intptr_t)sbrk(256 << 20) != -1);
    for (size_t i = 0; i < 8192; i++)
        CHECK(!zeroes[i]++ && !zeroes[sizeof(zeroes) - 1 - i]++);
    calls();
}

static void on_step(int, siginfo_t *, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    char *at = (char *)registers[REG_RIP];
    void *frames[32];
    int count = backtrace(frames, 32);

    while (count > 0 && frames[count - 1] != known_caller)
        count--;
    lost_steps += !count;
    steps_in_stubs += at < __executable_start || at >= etext;
    registers[REG_EFL] = (registers[REG_EFL] & ~TRAP_FLAG) | trap_flag;
}

/* Has libgcc unwind from every instruction of a call. */
static KEEP void steps()
{
    struct sigaction action = {};
    void *frame;

    backtrace(&frame, 1);
    known_caller = __builtin_return_address(0);
    action.sa_sigaction = on_step;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &action, nullptr);
    trap_flag = TRAP_FLAG;
    __asm__ volatile("int3" ::: "memory");
    probed_parent(1);
    trap_flag = 0;
    printf("%ld %ld\n", steps_in_stubs, lost_steps);
}
}

MAIN(MODE(calls), MODE(spins), MODE(memory), MODE(steps))
