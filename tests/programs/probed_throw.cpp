// Exceptions, unwinding from a signal handler, and an allocator of its own, for test_probes.py.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <execinfo.h>
#include <sys/time.h>
#include <thread>
#include <unistd.h>

#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif
#define TRACED extern "C" OPAQUE

static volatile long sink;

TRACED void t_leaf()
{
    sink = sink + 1;
}

struct cleanup {
    ~cleanup()
    {
        t_leaf();
    }
};

TRACED void t_throw()
{
    if (sink >= 0)
        throw 1;
}

TRACED void t_rethrow()
{
    cleanup guard;

    try {
        t_throw();
    } catch (int) {
        throw;
    }
}

// Its frame takes the place of those that were left.
static OPAQUE void work()
{
    volatile char room[1024] = {};
    timespec used = {};

    while (used.tv_nsec < 300000000 + room[0])
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    t_leaf();
    sink = static_cast<unsigned char>(room[1]);
}

TRACED void t_catch()
{
    try {
        t_rethrow();
    } catch (int) {
        work();
    }
    t_leaf();
    sink = sink + 1;
}

static std::atomic<int> traces, whole_traces;
static void *root;

static void *outermost()
{
    void *frames[64];

    return frames[backtrace(frames, 64) - 1];
}

static void trace(int)
{
    whole_traces += outermost() == root;
    traces++;
}

static void trace_from_signals()
{
    itimerval often = {{0, 200}, {0, 200}};

    root = outermost();
    signal(SIGALRM, trace);
    setitimer(ITIMER_REAL, &often, nullptr);
    while (traces < 500)
        t_leaf();
    signal(SIGALRM, SIG_IGN);
    printf("%d cut\n", traces - whole_traces);
}

static std::atomic<long> allocations;

extern "C" void *__libc_malloc(size_t size);
extern "C" void __libc_free(void *memory);

TRACED void *malloc(size_t size) noexcept
{
    allocations++;
    return __libc_malloc(size);
}

TRACED void free(void *memory) noexcept
{
    sink = 1;
    __libc_free(memory);
}

static void allocate()
{
    printf("allocations: ");

    long before = allocations;
    for (int i = 0; i < 20; i++)
        std::thread([] { free(malloc(10)); }).join();
    printf("%ld %ld\n", allocations - before, allocations.load());
}

int main(int, char **words)
{
    if (!strcmp(words[1], "throw"))
        t_catch();
    else if (!strcmp(words[1], "backtrace"))
        trace_from_signals();
    else
        allocate();
}
