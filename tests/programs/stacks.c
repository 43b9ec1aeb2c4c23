/* Stacks that are hard to unwind. Each mode burns its time at the far end of one. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "harness.h"

#define SECONDS 0.25

static KEEP void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        work(SECONDS);
}

static KEEP void deep(void)
{
    recurse((int)strtol(arguments[0], NULL, 10));
}

static KEEP void megabyte(int depth)
{
    volatile char frame[1 << 20];

    frame[0] = 1;
    if (depth > frame[0])
        megabyte(depth - 1);
    else
        work(SECONDS);
}

static KEEP void huge_frames(void)
{
    megabyte(4);
}

static KEEP void variable_frame(void)
{
    volatile char *room = alloca((size_t)getpid() % 100 + 100);

    room[0] = 1;
    work(SECONDS);
}

/* With alloca and a large alignment, gcc describes the frame by DWARF expressions. */
static KEEP void realigned(void)
{
    _Alignas(256) volatile char aligned[256];
    volatile char *room = alloca((size_t)getpid() % 100 + 100);

    aligned[0] = room[0] = 1;
    work(SECONDS * aligned[0]);
}

static KEEP void handler(int signal)
{
    work(signal ? SECONDS : 0);
}

static KEEP void in_handler(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

static KEEP void in_handler_on_own_stack(void)
{
    static char stack[1 << 20];

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static KEEP int compare(const void *a, const void *b)
{
    work(SECONDS);
    return a < b;
}

static KEEP void through_libc(void)
{
    qsort((int[]){1, 2}, 2, sizeof(int), compare);
}

static KEEP void in_vdso(void)
{
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + SECONDS;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 10000; i++)
            seconds_on(CLOCK_MONOTONIC);
}

/* Calls its argument, and keeps its caller's stack pointer in rbx alone. */
void call_with_frame_in_rbx(void (*function)(void));
__asm__(".pushsection .text; .type call_with_frame_in_rbx, @function; call_with_frame_in_rbx:"
        ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
        "mov %rsp, %rbx; .cfi_def_cfa_register rbx; sub $4096, %rsp; call *%rdi;"
        "mov %rbx, %rsp; .cfi_def_cfa_register rsp; pop %rbx; .cfi_def_cfa_offset 8; ret;"
        ".cfi_endproc; .popsection");

static KEEP void frame_in_register(void)
{
    call_with_frame_in_rbx(variable_frame);
}

/* Spins with an unwind entry that follows rbp, which holds its argument. */
void spin_with_false_frame(unsigned long frame);
__asm__(".pushsection .text; .type spin_with_false_frame, @function; spin_with_false_frame:"
        ".cfi_startproc; .cfi_def_cfa rbp, 16; push %rbp; mov %rdi, %rbp; mov $300000, %ecx;"
        "1: dec %ecx; jnz 1b; pop %rbp; ret; .cfi_endproc; .popsection");

static KEEP void bad_pointers(void)
{
    char *guard = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const unsigned long frames[] = {0, 1, 4096, (unsigned long)guard, 1UL << 47, ~0UL << 12, ~7UL};

    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + SECONDS;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (size_t i = 0; i < sizeof(frames) / sizeof(frames[0]); i++)
            spin_with_false_frame(frames[i]);
}

static KEEP void through_generated_code(void)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(page, code, sizeof(code));
    CHECK(!mprotect(page, 4096, PROT_READ | PROT_EXEC));
    ((void (*)(void (*)(void)))page)(variable_frame);
}

/* The linker's names. */
void _init(void), _fini(void);
extern void (*__init_array_start[])(void), (*__fini_array_start[])(void);
extern char __executable_start[], etext[];

static volatile bool is_stepping;

static KEEP void on_step(int signal, siginfo_t *info, void *context)
{
    const greg_t trap_flag = 1 << 8;
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;

    (void)signal, (void)info;
    saved[REG_EFL] = is_stepping ? saved[REG_EFL] | trap_flag : saved[REG_EFL] & ~trap_flag;
    if (saved[REG_RIP] >= (greg_t)__executable_start && saved[REG_RIP] < (greg_t)etext)
        work(0.005);
}

/* Stays a while at each instruction of the code that the linker adds, which has no unwind rules. */
static KEEP void in_start_files(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    is_stepping = true;
    raise(SIGTRAP);
    _init();
    __init_array_start[0]();
    __fini_array_start[0]();
    _fini();
    is_stepping = false;
}

static KEEP void in_coroutine(void)
{
    static char stack[1 << 16];
    static ucontext_t outer, inner;

    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    inner.uc_link = &outer;
    makecontext(&inner, variable_frame, 0);
    swapcontext(&outer, &inner);
}

static KEEP void *thread_main(void *unused)
{
    work(SECONDS);
    return unused;
}

static KEEP void in_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);
}

MAIN(MODE(deep), MODE(huge_frames), MODE(variable_frame), MODE(realigned), MODE(in_handler),
     MODE(in_handler_on_own_stack), MODE(through_libc), MODE(in_vdso), MODE(frame_in_register),
     MODE(bad_pointers), MODE(through_generated_code), MODE(in_coroutine), MODE(in_thread),
     MODE(in_start_files))
