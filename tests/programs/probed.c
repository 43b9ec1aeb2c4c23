/*
 * Leaves functions in every way but a plain return, for test_probes.py. The first argument names
 * the scene. Functions whose names start with t_ are the traced ones.
 */
#include <dlfcn.h>
#include <errno.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sonde.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif
#define TRACED OPAQUE __attribute__((aligned(16)))
#define STACK_SIZE ((size_t)256 * 1024)

static volatile long sink;
static char **arguments;

/* Keeps the call before it from being a tail call. */
static inline void step(void)
{
    sink = sink + 1;
}

static TRACED void t_leaf(void)
{
    step();
}

static TRACED void t_after(void)
{
    step();
}

static TRACED long t_recurse(long depth)
{
    long below = depth ? t_recurse(depth - 1) : 0;

    step();
    return below + 1;
}

static TRACED void t_tail(void)
{
    step();
    t_leaf();
}

static void plain(void)
{
    for (int i = 0; i < 100000; i++)
        t_tail();
    printf("%ld\n", t_recurse(999));
}

static TRACED double t_sum(int count, ...)
{
    va_list rest;
    double sum = 0;

    va_start(rest, count);
    while (count--)
        sum += va_arg(rest, double);
    va_end(rest);
    return sum;
}

static TRACED long double t_long(long double x)
{
    step();
    return x / 3;
}

static __attribute__((target("avx2"))) TRACED __m256d t_wide(__m256d x)
{
    step();
    return x * 0.75 + 1.1;
}

static __attribute__((target("avx2"))) double use_wide(void)
{
    __m256d x = {1, 2, 3, 4};

    for (int i = 0; i < 9000; i++)
        x = t_wide(x) + (__m256d){0, 1, 2, 3};
    return x[0] + x[3];
}

/* The compiler knows which registers this leaves alone, and keeps values in them. */
static __attribute__((noinline)) long t_known(long x)
{
    sink = x;
    return x + 1;
}

static void *use_registers(void *unused)
{
    long a = sink, b = a + 2, c = a + 3, d = a + 5, e = a + 7, f = a + 11;
    double x = 0.1;
    long double y = 0;

    errno = EDOM;
    printf("%a\n", __builtin_cpu_supports("avx2") ? use_wide() : 0);
    for (int i = 0; i < 9000; i++) {
        a ^= t_known(b), b += c ^ d, c ^= e + i, d += f, e ^= a, f += i;
        x = x * 0.5 + i;
    }
    for (int i = 0; i < 9000; i++) {
        x += t_sum(3, 0.1, (double)i, 0.3);
        y += t_long(i);
    }
    printf("%ld %a %La %d\n", a ^ b ^ c ^ d ^ e ^ f, x, y, errno);
    return unused;
}

static void run_thread(void *(*routine)(void *), size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    if (pthread_create(&thread, &attributes, routine, NULL) || pthread_join(thread, NULL))
        exit(99);
}

static void registers(void)
{
    run_thread(use_registers, 32768);
}

static jmp_buf back;

static TRACED void t_jump(int depth)
{
    if (!depth && sink >= 0)
        longjmp(back, 1);
    if (depth)
        t_jump(depth - 1);
    step();
}

static TRACED void t_catch(void)
{
    if (!setjmp(back))
        t_jump(2);
    usleep(300000);
    t_after();
    step();
}

static atomic_int is_waiting;

static TRACED void t_wait(void)
{
    is_waiting = 1;
    pause();
    step();
}

static TRACED void *t_cancelled(void *unused)
{
    t_wait();
    step();
    return unused;
}

static TRACED void *t_quit(void *unused)
{
    if (sink >= 0)
        pthread_exit(NULL);
    return unused;
}

static TRACED void t_exit(void)
{
    if (sink >= 0)
        exit(0);
}

static void endings(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, t_cancelled, NULL);
    while (!is_waiting)
        usleep(100);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    run_thread(t_quit, STACK_SIZE);
    t_exit();
}

static TRACED void t_exec(void)
{
    execl(arguments[0], arguments[0], "leaf", NULL);
    step();
}

static TRACED void t_spawn(void)
{
    pid_t child = vfork(); /* NOLINT: it is the test */

    if (!child) {
        t_exec(); /* NOLINT */
        _exit(99);
    }
    waitpid(child, NULL, 0);
    t_after();
    child = fork();
    if (!child) {
        t_leaf();
        _exit(0);
    }
    waitpid(child, NULL, 0);
    step();
}

static volatile long handled;

static TRACED void t_handler(int signal)
{
    t_after();
    handled = handled + (signal != 0);
}

static TRACED void t_raise(void)
{
    raise(SIGALRM);
    t_leaf();
    step();
}

static TRACED void t_outer(void (*inner)(void))
{
    inner();
    step();
}

static void signal_stack(void)
{
    char stack[STACK_SIZE];

    sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = t_handler, .sa_flags = SA_ONSTACK}, NULL);
    t_outer(t_raise);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void signal_storm(void)
{
    long calls = 0;

    signal(SIGALRM, t_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (; handled < 500; calls++)
        t_leaf();
    signal(SIGALRM, SIG_IGN);
    printf("%ld %ld\n", calls, handled);
}

static sigjmp_buf out_of_handler;

static TRACED void t_escape(int signal)
{
    handled = handled + (signal != 0);
    if (handled % 2)
        siglongjmp(out_of_handler, 1);
}

static void signal_jumps(void)
{
    signal(SIGALRM, t_escape);
    if (!sigsetjmp(out_of_handler, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (handled < 500)
        t_leaf();
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", handled);
}

static ucontext_t home, away;

static TRACED void t_yield(void)
{
    swapcontext(&away, &home);
    step();
}

static TRACED void t_coroutine(void)
{
    for (int i = 0; i < 3; i++)
        t_yield();
    step();
}

static TRACED void t_resume(void)
{
    swapcontext(&home, &away);
    t_after();
    step();
}

static void *resume_here(void *unused)
{
    t_outer(t_resume);
    return unused;
}

static void run_coroutine(void *stack, int changes_thread)
{
    getcontext(&away);
    away.uc_stack = (stack_t){stack, 0, STACK_SIZE};
    away.uc_link = &home;
    makecontext(&away, t_coroutine, 0);
    for (int i = 0; i < 4; i++) {
        if (changes_thread && i % 2)
            run_thread(resume_here, STACK_SIZE);
        else
            resume_here(NULL);
    }
}

static void coroutines(void)
{
    static char apart[STACK_SIZE];
    char inside[STACK_SIZE];

    run_coroutine(apart, 0);
    run_coroutine(apart, 1);
    run_coroutine(inside, 0);
    run_coroutine(inside, 1);
}

static TRACED void t_start(void)
{
    sonde_push("timed");
    step();
}

static TRACED void t_stop(void)
{
    sonde_pop();
    step();
}

static TRACED void t_start_and_call(void)
{
    sonde_push("late");
    t_leaf();
    step();
}

static void use_regions(void)
{
    for (int i = 0; i < 3000; i++) {
        t_start();
        t_leaf();
        t_stop();
    }
    t_start_and_call();
    t_stop();
    t_after();
}

static void regions(void)
{
    t_outer(use_regions);
}

static TRACED void t_pause(void)
{
    sonde_pause();
    t_leaf();
    step();
}

static void paused(void)
{
    t_leaf();
    t_pause();
    t_leaf();
    sonde_resume();
    t_after();
    sonde_push("chosen");
    t_tail();
    sonde_pop();
}

static TRACED void t_loop(int count)
{
    for (int i = 0; i < count; i++) {
        t_leaf();
        if (i == 6 && count == 8)
            longjmp(back, 1);
    }
    step();
}

static void loops(void)
{
    t_loop(5);
    if (!setjmp(back))
        t_loop(8);
    t_after();
}

static void load(void)
{
    for (char **path = arguments + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        int (*function)(int) = library ? (int (*)(int))dlsym(library, "t_library") : NULL;

        if (!function)
            exit(99);
        printf("%d\n", function(1));
        dlclose(library);
    }
}

static void protect(void)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };

    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
        exit(77);
    execv(arguments[2], arguments + 2);
}

static void spin(void)
{
    struct timespec used = {0};

    while (used.tv_nsec < 300000000) {
        for (int i = 0; i < 10000; i++)
            t_tail();
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

static TRACED void t_large(void)
{
    for (int i = 0; i < 100000; i++)
        t_leaf();
    step();
}

static void *call_large(void *unused)
{
    for (int i = 0; i < 200; i++)
        t_large();
    return unused;
}

/* Out of line, or the planner would see that their code is read, and leave them alone. */
static OPAQUE int is_patched(void (*function)(void))
{
    return *(volatile unsigned char *)function == 0xe9;
}

static void costly(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, call_large, NULL);
    call_large(NULL);
    pthread_join(thread, NULL);
    printf("%d %d\n", is_patched(t_leaf), is_patched(t_large));
    fflush(stdout);
    if (arguments[2])
        execl(arguments[0], arguments[0], "patched", NULL);
}

static void patched(void)
{
    printf("%d %d\n", is_patched(t_leaf), is_patched(t_large));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"plain", plain},        {"registers", registers},
        {"longjmp", t_catch},    {"endings", endings},
        {"children", t_spawn},   {"leaf", t_leaf},
        {"storm", signal_storm}, {"signal_stack", signal_stack},
        {"regions", regions},    {"coroutines", coroutines},
        {"paused", paused},      {"loops", loops},
        {"load", load},          {"protect", protect},
        {"spin", spin},          {"costly", costly},
        {"patched", patched},    {"escapes", signal_jumps},
    };

    arguments = words;
    for (size_t i = 0; count > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (!strcmp(words[1], scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    }
    return 98;
}
