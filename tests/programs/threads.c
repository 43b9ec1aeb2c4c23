/* Programs that use threads in awkward ways. */
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <threads.h>

#include "harness.h"

static void *just_work(void *unused)
{
    work(0.2);
    return unused;
}

/* Leaves itself less stack than one signal frame takes. */
static void *work_near_the_end(void *unused)
{
    pthread_attr_t attributes;
    size_t size;
    void *low;

    work(0.001);
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &low, &size);

    volatile char *filler = __builtin_alloca((size_t)((char *)&size - (char *)low) - 700);
    filler[0] = 1;
    work(0.2);
    return unused;
}

static void run_on_tiny_stack(void *(*routine)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16384);
    CHECK(!pthread_create(&thread, &attributes, routine, NULL));
    pthread_join(thread, NULL);
}

static void tiny_stack(void)
{
    run_on_tiny_stack(work_near_the_end);
}

static void main_leaves_first(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, just_work, NULL);
    pthread_exit(NULL);
}

static void *work_for_ever(void *unused)
{
    work(1000);
    return unused;
}

static void exits_under_threads(void)
{
    pthread_t thread;

    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, work_for_ever, NULL);
    work(0.1);
    exit(3);
}

static void say_cleaned_up(void *how)
{
    printf("cleaned up after %s\n", (char *)how);
}

static void *await_cancel(void *how)
{
    pthread_cleanup_push(say_cleaned_up, how);
    if (!strcmp(how, "self"))
        pthread_cancel(pthread_self());
    if (!strcmp(how, "spin")) {
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT: this is the test */
        work(1000);
    }
    pause();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancels(void)
{
    static char *const ways[] = {"self", "pause", "spin"};

    for (int i = 0; i < 9; i++) {
        pthread_t thread;
        void *result;

        pthread_create(&thread, NULL, await_cancel, ways[i % 3]);
        usleep(10000);
        if (i % 3)
            pthread_cancel(thread);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED);
    }
    work(0.2);
}

static int c11_main(void *unused)
{
    just_work(unused);
    return -7;
}

static void c11_threads(void)
{
    thrd_t thread;
    int result;

    thrd_create(&thread, c11_main, NULL);
    thrd_join(thread, &result);
    printf("result %d\n", result);
}

static void work_in_destructor(void *value)
{
    just_work(value);
}

static void *set_key(void *key)
{
    pthread_setname_np(pthread_self(), "keyholder");
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

static void works_in_key_destructor(void)
{
    pthread_key_t key;
    pthread_t thread;

    pthread_key_create(&key, work_in_destructor);
    pthread_create(&thread, NULL, set_key, &key);
    pthread_join(thread, NULL);
}

static void changes_ids(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, just_work, NULL);
    for (int i = 0; i < 50; i++)
        CHECK(!setgid(getgid()));
    pthread_join(thread, NULL);
}

static void *allocate_wildly(void *seed)
{
    unsigned state = (unsigned)(size_t)seed;
    void *kept[64] = {0};

    for (int i = 0; i < 300000; i++) {
        state = state * 1103515245 + 12345;
        free(kept[state >> 26]);
        kept[state >> 26] = malloc((size_t)1 << (state >> 8) % 17);
    }
    for (int i = 0; i < 64; i++)
        free(kept[i]);
    work(0.02);
    return NULL;
}

static void run_together(size_t count, void *(*routine)(void *))
{
    pthread_t *threads = calloc(count, sizeof(*threads));
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 18);
    for (size_t i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], &attributes, routine, (void *)i));
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void malloc_storm(void)
{
    run_together(8, allocate_wildly);
}

static void *nothing(void *unused)
{
    return unused;
}

static void reuses_descriptors(void)
{
    int failures = 0, lowest = dup(0);

    close(lowest);
    for (int i = 0; i < 3000; i++) {
        pthread_t thread;

        pthread_create(&thread, NULL, nothing, NULL);
        for (int spin = 0; spin < i * 30; spin++)
            __asm__ volatile("");
        failures += dup2(0, lowest) < 0;
        pthread_join(thread, NULL);
        failures += close(lowest) < 0;
    }
    printf("failures %d\n", failures);
    work(0.1);
}

static void *spawn_with_large_environment(void *unused)
{
    static char *environment[3000];
    pid_t pid;

    for (size_t i = 0; i + 1 < sizeof(environment) / sizeof(environment[0]); i++)
        environment[i] = "NAME=value";
    CHECK(!posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environment));
    wait(NULL);
    return just_work(unused);
}

static void spawns_from_tiny_stack(void)
{
    run_on_tiny_stack(spawn_with_large_environment);
}

static void *free_later(void *memory)
{
    sleep(1000);
    free(memory);
    return NULL;
}

/* For LeakSanitizer: threads that have not started yet hold the only pointers. */
static void exits_as_threads_start(void)
{
    work(0.3);
    for (int i = 0; i < 20; i++) {
        pthread_t thread;

        pthread_create(&thread, NULL, free_later, malloc(100));
        pthread_detach(thread);
    }
}

static void *live_briefly(void *unused)
{
    work(0.0005);
    return unused;
}

/* Prints the CPU time of the threads, none of which lives for a millisecond. */
static void short_lives(void)
{
    for (int i = 0; i < 1500; i++)
        run_together(1, live_briefly);
    printf("%f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID));
}

static long resident_kb(void)
{
    FILE *statm = fopen("/proc/self/statm", "r");
    char line[128], *rest;

    CHECK(statm && fgets(line, sizeof(line), statm));
    fclose(statm);
    strtol(line, &rest, 10);
    return strtol(rest, NULL, 10) * 4;
}

/* Writes its size, after a tenth of the threads and after all, to the file "resident". */
static void hundred_thousand(void)
{
    FILE *sizes = fopen("resident", "w");

    CHECK(sizes);
    for (int batch = 1; batch <= 10000; batch++) {
        run_together(10, nothing);
        if (batch == 1000 || batch == 10000)
            fprintf(sizes, "%ld\n", resident_kb());
    }
    fclose(sizes);
    puts("all joined");
}

static pthread_barrier_t everyone;

static void *meet_and_work(void *unused)
{
    work(0.001);
    pthread_barrier_wait(&everyone);
    return unused;
}

static void thousands_at_once(void)
{
    pthread_barrier_init(&everyone, NULL, 2000);
    run_together(2000, meet_and_work);
}

MAIN(MODE(tiny_stack), MODE(main_leaves_first), MODE(exits_under_threads), MODE(cancels),
     MODE(c11_threads), MODE(works_in_key_destructor), MODE(changes_ids), MODE(malloc_storm),
     MODE(reuses_descriptors), MODE(spawns_from_tiny_stack), MODE(exits_as_threads_start),
     MODE(short_lives), MODE(hundred_thousand), MODE(thousands_at_once))
