/* Every way in which compiled C enters and leaves a function. */
#include "traced.h"

#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static volatile long total;

TRACED void empty(void)
{
    EFFECT();
}

TRACED int same(int value)
{
    EFFECT();
    return value;
}

TRACED void loops_at_once(volatile int *left)
{
    do {
        EFFECT();
    } while (--*left);
}

TRACED void case_short(void)
{
    for (int i = 1; i <= 10; i++) {
        volatile int left = i;
        empty();
        total += same(i);
        loops_at_once(&left);
    }
}

TRACED_TAIL int tail_odd(int number);

TRACED_TAIL int tail_even(int number)
{
    EFFECT();
    return number ? tail_odd(number - 1) : 1;
}

TRACED_TAIL int tail_odd(int number)
{
    EFFECT();
    return number ? tail_even(number - 1) : 0;
}

TRACED_TAIL int tail_indirect(int number, int (*next)(int))
{
    EFFECT();
    return next(number);
}

TRACED_TAIL int tail_to_library(const char *text)
{
    EFFECT();
    return puts(text);
}

TRACED void case_tail_calls(void)
{
    int (*volatile next)(int) = tail_odd;

    total += tail_even(11);
    total += tail_indirect(4, next);
    tail_to_library("tail");
}

TRACED long recurs(int depth)
{
    long below = depth ? recurs(depth - 1) : 0;

    EFFECT();
    return below + depth;
}

TRACED void case_recursion(void)
{
    total += recurs(300);
}

TRACED int chosen(int value)
{
    EFFECT();
    return value + 1;
}

TRACED int switches(unsigned which, int value)
{
    EFFECT();
    switch (which) {
    case 0:
        return value;
    case 1:
        return value * 7;
    case 2:
        value += 3;
        __attribute__((fallthrough));
    case 3:
        return value ^ 9;
    case 4:
        return chosen(value) * 2;
    case 5:
        return -value;
    case 6:
        return value << 4;
    default:
        return 0;
    }
}

/* It has no frame, so its jump through the table looks like a tail call. */
TRACED int switches_as_leaf(unsigned which, int value)
{
    EFFECT();
    switch (which & 7) {
    case 0:
        return value;
    case 1:
        return value * 7;
    case 2:
        return value + 3;
    case 3:
        return value ^ 9;
    case 4:
        return value / 3;
    case 5:
        return -value;
    case 6:
        return value << 4;
    default:
        return 0;
    }
}

TRACED int interprets(const unsigned char *code)
{
    static const void *const steps[] = {&&stop, &&add, &&twice, &&negate};
    int value = 1;

    EFFECT();
    goto *steps[*code++];
add:
    value++;
    goto *steps[*code++];
twice:
    value *= 2;
    goto *steps[*code++];
negate:
    value = -value;
    goto *steps[*code++];
stop:
    return value;
}

/* Its labels are known only as distances from one of them. */
TRACED int interprets_by_offsets(const unsigned char *code)
{
    static const int steps[] = {0, &&add - &&stop, &&twice - &&stop, &&negate - &&stop};
    int value = 1;

    EFFECT();
    goto *(&&stop + steps[*code++]);
add:
    value++;
    goto *(&&stop + steps[*code++]);
twice:
    value *= 2;
    goto *(&&stop + steps[*code++]);
negate:
    value = -value;
    goto *(&&stop + steps[*code++]);
stop:
    return value;
}

TRACED void case_indirect_jumps(void)
{
    static const unsigned char code[] = {1, 2, 2, 3, 1, 2, 0};

    for (unsigned i = 0; i < 16; i++)
        total += switches(i, 100) + switches_as_leaf(i, 200);
    for (size_t i = 0; i < sizeof(code); i++)
        total += interprets(code + i) + 100 * interprets_by_offsets(code + i);
}

TRACED __attribute__((cold)) void rarely(int value)
{
    total += value;
}

TRACED int has_cold_part(int value)
{
    if (value % 5 == 0) {
        rarely(value);
        rarely(value + 1);
        if (value == 10)
            return -1;
    }
    total += value;
    return value * 2;
}

TRACED void case_cold(void)
{
    for (int i = 0; i < 20; i++)
        total += has_cold_part(i);
}

TRACED int filled(char *bytes, int size)
{
    memset(bytes, 1, size);
    return bytes[size - 1];
}

TRACED void case_moving_stack(void)
{
    _Alignas(256) char aligned[256];

    total += filled(aligned, sizeof(aligned));
    for (int size = 16; size < 100000; size *= 4)
        total += filled(alloca(size), size);
}

TRACED void *own_caller(void)
{
    EFFECT();
    return __builtin_return_address(0);
}

TRACED int frames_above(void)
{
    void *frames[32];

    return backtrace(frames, 32);
}

TRACED void case_return_addresses(void)
{
    printf("%td %d\n", (char *)own_caller() - (char *)case_return_addresses, frames_above());
}

static sigjmp_buf landing;

TRACED void jumps(void)
{
    siglongjmp(landing, 1);
}

TRACED void jumped_over(void)
{
    jumps();
}

TRACED void after_jump(void)
{
    total++;
}

/* Its arguments on the stack put it deeper than the call that the jump abandoned. */
TRACED void deeper_after_jump(long a, long b, long c, long d, long e, long f, long g, long h)
{
    total += a + b + c + d + e + f + g + h;
}

TRACED int called_back_after_jump(const void *left, const void *right)
{
    EFFECT();
    return *(const int *)left - *(const int *)right;
}

TRACED void case_longjmp(void)
{
    int pair[] = {2, 1};

    if (!sigsetjmp(landing, 0))
        jumped_over();
    after_jump();
    if (!sigsetjmp(landing, 0))
        jumped_over();
    deeper_after_jump(1, 2, 3, 4, 5, 6, 7, 8);
    if (!sigsetjmp(landing, 0))
        jumped_over();
    qsort(pair, 2, sizeof(*pair), called_back_after_jump);
}

static int *guarded;

TRACED void in_handler(void)
{
    total++;
}

TRACED void handles(int number)
{
    in_handler();
    if (number == SIGSEGV)
        CHECK(!mprotect(guarded, 4096, PROT_READ));
    if (number == SIGUSR2)
        siglongjmp(landing, 1);
}

TRACED void after_handler(void)
{
    total++;
}

TRACED void raises(int number)
{
    raise(number);
    after_handler();
}

/* The instruction that faults, and runs again, is one that a patch moves. */
TRACED int faults(const volatile int *address)
{
    return *address + 1;
}

TRACED void handles_signals(int flags)
{
    struct sigaction action = {.sa_handler = handles, .sa_flags = flags};

    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    raises(SIGUSR1);
    if (!sigsetjmp(landing, 1))
        raises(SIGUSR2);
    guarded = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    total += faults(guarded);
    signal(SIGSEGV, SIG_DFL);
}

TRACED void case_signals(void)
{
    static char below[65536];
    char above[65536];

    handles_signals(0);
    CHECK(!sigaltstack(&(stack_t){.ss_sp = below, .ss_size = sizeof(below)}, NULL));
    handles_signals(SA_ONSTACK);
    CHECK(!sigaltstack(&(stack_t){.ss_sp = above, .ss_size = sizeof(above)}, NULL));
    handles_signals(SA_ONSTACK);
    CHECK(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
}

/* Not traced: gcov cannot count in a child that shares its parent's counters and never returns. */
static KEEP void leaves_child(void)
{
    _exit(7);
}

TRACED void after_child(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child);
    total += WEXITSTATUS(status);
}

TRACED void case_vfork(void)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

    if (!child)
        leaves_child(); // NOLINT(clang-analyzer-unix.Vfork)
    after_child(child);
}

TRACED void cleans_up(void *unused)
{
    total += !unused;
}

TRACED void is_cancelled(void)
{
    pthread_cancel(pthread_self());
    pause();
}

TRACED void exits_thread(void)
{
    pthread_exit(NULL);
}

TRACED void *thread(void *cancels)
{
    pthread_cleanup_push(cleans_up, NULL);
    if (cancels)
        is_cancelled();
    exits_thread();
    pthread_cleanup_pop(0);
    return NULL;
}

TRACED void case_threads(void)
{
    for (long cancels = 0; cancels < 2; cancels++) {
        pthread_t other;
        void *result;

        CHECK(!pthread_create(&other, NULL, thread, (void *)cancels));
        CHECK(!pthread_join(other, &result));
        total += result == PTHREAD_CANCELED;
    }
}

TRACED __attribute__((constructor)) void before_main(void)
{
    total++;
}

TRACED void after_main(void)
{
    printf("%ld\n", total);
}

int main(void)
{
    static void (*const cases[])(void) = {
        case_short,   case_tail_calls,   case_recursion,        case_indirect_jumps,
        case_cold,    case_moving_stack, case_return_addresses, case_longjmp,
        case_signals, case_vfork,        case_threads};

    atexit(after_main);
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        cases[i]();
        printf("%ld\n", total);
    }
    return 0;
}
