/* Uses rocprof-sys's user API in ways whose results are known. */
#include <pthread.h>
#include <rocprofiler-systems/user.h>
#include <sonde.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "harness.h"

#define PUSH(name) CHECK(rocprofsys_user_push_region(name) == ROCPROFSYS_USER_SUCCESS)
#define POP(name) CHECK(rocprofsys_user_pop_region(name) == ROCPROFSYS_USER_SUCCESS)

static KEEP void unseen_work(double seconds)
{
    BURN(seconds);
}

static KEEP void other_work(double seconds)
{
    BURN(seconds);
}

static void run_in_thread(void *(*routine)(void *))
{
    pthread_t thread;

    CHECK(!pthread_create(&thread, NULL, routine, NULL) && !pthread_join(thread, NULL));
}

static void every_call(void)
{
    int step = 7, results[10], *next = results;
    rocprofsys_annotation_t annotation = {"step", ROCPROFSYS_I32, &step};

    errno = EDOM;
    *next++ = rocprofsys_user_stop_trace();
    *next++ = rocprofsys_user_start_trace();
    *next++ = rocprofsys_user_stop_thread_trace();
    *next++ = rocprofsys_user_start_thread_trace();
    *next++ = rocprofsys_user_push_region("plain");
    *next++ = rocprofsys_user_push_annotated_region("annotated", &annotation, 1);
    *next++ = rocprofsys_user_progress("done");
    *next++ = rocprofsys_user_annotated_progress("done", &annotation, 1);
    *next++ = rocprofsys_user_pop_annotated_region("annotated", &annotation, 1);
    *next++ = rocprofsys_user_pop_region("plain");
    CHECK(errno == EDOM);
    for (const int *result = results; result < next; result++)
        printf("%d", *result);
}

static void names(void)
{
    static char pushed[65537], popped[sizeof(pushed)];

    PUSH(NULL);
    POP(NULL);
    PUSH("\"a\"\nb");
    POP("\"a\"\nb");
    memset(pushed, 'x', sizeof(pushed) - 1);
    memcpy(popped, pushed, sizeof(pushed));
    PUSH(pushed);
    pushed[0] = 'y';
    POP(popped);
    /* More than the table of names holds. */
    for (int i = 0; i < 50000; i++) {
        snprintf(pushed, sizeof(pushed), "name %d", i);
        PUSH(pushed);
        POP(pushed);
    }
    for (int i = 0; i < 5000; i++)
        PUSH("deep");
    for (int i = 0; i < 5000; i++)
        POP("deep");
}

static void *pop_outer(void *unused)
{
    POP("outer");
    return unused;
}

static void pops_by_name(void)
{
    PUSH("outer");
    POP("never pushed");
    run_in_thread(pop_outer);
    PUSH("first");
    PUSH("second");
    POP("first");
    PUSH("third");
    POP("second");
    PUSH("in third");
    POP("in third");
    POP("third");
    POP("outer");
    PUSH("after");
    POP("after");
}

static void *be_unseen(void *unused)
{
    sonde_push("hidden");
    PUSH("while stopped");
    unseen_work(0.05);
    rocprofsys_user_progress("step");
    POP("while stopped");
    sonde_pop();
    return unused;
}

static void *be_seen(void *unused)
{
    sonde_push("other thread");
    other_work(0.1);
    sonde_pop();
    return unused;
}

static void *start_alone(void *unused)
{
    be_unseen(unused);
    rocprofsys_user_start_thread_trace();
    return be_seen(unused);
}

static void work_in_region(void)
{
    sonde_push("restarted");
    work(0.1);
    sonde_pop();
}

static void stops_process(void)
{
    rocprofsys_user_stop_trace();
    run_in_thread(start_alone);
    be_unseen(NULL);
    /* Starting the process undoes this too. */
    rocprofsys_user_stop_thread_trace();
    rocprofsys_user_start_trace();
    work_in_region();
}

static void stops_thread(void)
{
    rocprofsys_user_stop_thread_trace();
    be_unseen(NULL);
    run_in_thread(be_seen);
    be_unseen(NULL);
    rocprofsys_user_start_thread_trace();
    work_in_region();
}

static void forks(void)
{
    PUSH("spans the fork");
    pid_t child = fork();
    PUSH("in both");
    POP("in both");
    POP("spans the fork");
    CHECK(child == 0 || waitpid(child, NULL, 0) == child);
}

static rocprofsys_user_callbacks_t original;

static int push_and_print(const char *name)
{
    printf("%s;", name);
    return original.push_region ? original.push_region(name) : 0;
}

static int fail_on_seven(const char *name, rocprofsys_annotation_t *annotations, size_t count)
{
    return !strcmp(name, "point") && count == 1 && *(int *)annotations->value == 7 ? -1 : 0;
}

static bool table_is(rocprofsys_user_callbacks_t expected)
{
    rocprofsys_user_callbacks_t present;

    return !rocprofsys_user_get_callbacks(&present) &&
           !memcmp(&present, &expected, sizeof(present));
}

static void configures(void)
{
    const rocprofsys_user_callbacks_t none = ROCPROFSYS_USER_CALLBACKS_INIT,
                                      ours = {.push_region = push_and_print,
                                              .annotated_progress = fail_on_seven};
    rocprofsys_user_callbacks_t both, former;
    int seven = 7;
    rocprofsys_annotation_t annotation = {"value", ROCPROFSYS_INT32, &seven};

    CHECK(!rocprofsys_user_configure(ROCPROFSYS_USER_UNION_CONFIG, ours, &original));
    both = original;
    both.push_region = push_and_print;
    both.annotated_progress = fail_on_seven;
    CHECK(table_is(both));
    PUSH("wrapped");
    rocprofsys_user_pop_region("wrapped");
    CHECK(rocprofsys_user_annotated_progress("point", &annotation, 1) ==
          ROCPROFSYS_USER_ERROR_INTERNAL);

    CHECK(rocprofsys_user_configure(ROCPROFSYS_USER_CONFIGURE_MODE_LAST, none, &former) ==
          ROCPROFSYS_USER_ERROR_INVALID_CATEGORY);
    CHECK(table_is(both) && table_is(former));

    CHECK(!rocprofsys_user_configure(ROCPROFSYS_USER_INTERSECT_CONFIG, original, NULL));
    both.push_region = NULL;
    both.annotated_progress = NULL;
    CHECK(table_is(both));
    CHECK(rocprofsys_user_push_region("unbound") == ROCPROFSYS_USER_ERROR_NO_BINDING);

    CHECK(!rocprofsys_user_configure(ROCPROFSYS_USER_REPLACE_CONFIG, ours, NULL) && table_is(ours));
    CHECK(!rocprofsys_user_configure(ROCPROFSYS_USER_REPLACE_CONFIG, original, NULL));
    rocprofsys_user_push_region("restored");
    rocprofsys_user_pop_region("restored");
    CHECK(rocprofsys_user_get_callbacks(NULL) == ROCPROFSYS_USER_ERROR_BAD_VALUE);
}

static void error_strings(void)
{
    for (int error = -1; error <= ROCPROFSYS_USER_ERROR_LAST; error++)
        puts(rocprofsys_user_error_string(error));
}

MAIN(MODE(every_call), MODE(names), MODE(pops_by_name), MODE(stops_process), MODE(stops_thread),
     MODE(forks), MODE(configures), MODE(error_strings))
