/* Causes known numbers of page faults and context switches. */
#include <pthread.h>
#include <sonde.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "harness.h"

#define PAGE_SIZE 4096

/* A macro, so that the faults are its user's own. */
#define TOUCH(pages) \
    do { \
        size_t size = (size_t)(pages)*PAGE_SIZE; \
        volatile char *memory = \
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
        CHECK(memory != MAP_FAILED); \
        madvise((void *)memory, size, MADV_NOHUGEPAGE); \
        for (size_t at = 0; at < size; at += PAGE_SIZE) \
            memory[at] = 1; \
        munmap((void *)memory, size); \
    } while (0)

static KEEP void touch_in_region(const char *name, size_t pages)
{
    sonde_push(name);
    TOUCH(pages);
    sonde_pop();
}

static void known_amounts(void)
{
    touch_in_region("warm-up", 1);
    sonde_push("outer");
    touch_in_region("inner", 3000);
    TOUCH(500);
    sonde_pop();

    sonde_push("sleeps");
    for (int i = 0; i < 40; i++)
        usleep(1000);
    sonde_pop();

    double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    sonde_push("burns");
    work(0.05);
    sonde_pop();
    printf("%.9f\n", seconds_on(CLOCK_THREAD_CPUTIME_ID) - before);
}

static void *touch_in_thread(void *unused)
{
    touch_in_region("thread", 1000);
    return unused;
}

static void threads_and_children(void)
{
    pthread_t threads[4];

    for (size_t i = 0; i < 4; i++)
        CHECK(!pthread_create(&threads[i], NULL, touch_in_thread, NULL));
    touch_in_region("main", 2000);
    for (size_t i = 0; i < 4; i++)
        CHECK(!pthread_join(threads[i], NULL));
    if (!fork()) {
        touch_in_region("forked", 700);
        execl("/proc/self/exe", "counted", "after_exec", NULL);
    }
    CHECK(wait(NULL) > 0);
}

static void after_exec(void)
{
    touch_in_region("exec'd", 900);
}

/* Every descriptor that it may have is its own, and nobody reads from or closes one. */
static void takes_every_descriptor(void)
{
    const int limit = 16;
    int ends[2];
    char text[8];
    pthread_t thread;

    sonde_push("around");
    TOUCH(300);
    for (int fd = 3; fd < 4096; fd++)
        close(fd);
    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit}));
    CHECK(!pipe(ends) && write(ends[1], "mine", 4) == 4);
    for (int fd = ends[1] + 1; fd < limit; fd++)
        CHECK(dup2(ends[0], fd) == fd);
    TOUCH(300);
    sonde_pop();
    CHECK(!pthread_create(&thread, NULL, touch_in_thread, NULL) && !pthread_join(thread, NULL));
    if (!fork()) {
        touch_in_region("forked", 700);
        _exit(0);
    }
    CHECK(wait(NULL) > 0 && read(limit - 1, text, sizeof(text)) == 4);
}

static void *meet(void *barrier)
{
    pthread_barrier_wait(barrier);
    return NULL;
}

static void threads_at_once(void)
{
    static pthread_barrier_t barrier;
    unsigned count = (unsigned)strtoul(arguments[0], NULL, 10);
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        CHECK(!pthread_create(&thread, NULL, meet, &barrier));
    meet(&barrier);
}

static KEEP void faults_much(void)
{
    for (int i = 0; i < 30; i++)
        TOUCH(1000);
}

static KEEP void faults_little(void)
{
    for (int i = 0; i < 10; i++)
        TOUCH(1000);
}

static void two_functions(void)
{
    faults_much();
    work(0.1);
    faults_little();
}

MAIN(MODE(known_amounts), MODE(threads_and_children), MODE(after_exec),
     MODE(takes_every_descriptor), MODE(threads_at_once), MODE(two_functions))
