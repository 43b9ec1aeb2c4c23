/* The callbacks that librocprof-sys-user starts with under the profiler. */
#include <rocprofiler-systems/user.h>

#include "runtime/plugin.h"

static const struct sonde_runtime *runtime;

static int start_trace(void)
{
    runtime->set_paused(false);
    return 0;
}

static int stop_trace(void)
{
    runtime->set_paused(true);
    return 0;
}

static int start_thread_trace(void)
{
    runtime->set_thread_paused(false);
    return 0;
}

static int stop_thread_trace(void)
{
    runtime->set_thread_paused(true);
    return 0;
}

static const char *text_of(const char *name)
{
    return name ? name : "(null)";
}

static int push_region(const char *name)
{
    runtime->begin_named(text_of(name));
    return 0;
}

static int pop_region(const char *name)
{
    runtime->end_named(text_of(name));
    return 0;
}

static int progress(const char *name)
{
    runtime->progress(text_of(name));
    return 0;
}

static void leave_out(const rocprofsys_annotation_t *annotations, size_t count)
{
    static _Atomic bool has_noted;

    /* Read first, so that busy threads do not fight over the line. */
    if (annotations && count && !has_noted && !atomic_exchange(&has_noted, true))
        runtime->note(false, "annotations of regions and progress points",
                      "a recording has no place for them",
                      "put the value in the name, or record it with sonde_counter");
}

static int push_annotated_region(const char *name, rocprofsys_annotation_t *annotations,
                                 size_t count)
{
    leave_out(annotations, count);
    return push_region(name);
}

static int pop_annotated_region(const char *name, rocprofsys_annotation_t *annotations,
                                size_t count)
{
    leave_out(annotations, count);
    return pop_region(name);
}

static int annotated_progress(const char *name, rocprofsys_annotation_t *annotations, size_t count)
{
    leave_out(annotations, count);
    return progress(name);
}

/* This runs before the constructors of all that link with the library. */
__attribute__((constructor)) static void bind_to_runtime(void)
{
    const rocprofsys_user_callbacks_t ours = {
        .start_trace = start_trace,
        .stop_trace = stop_trace,
        .start_thread_trace = start_thread_trace,
        .stop_thread_trace = stop_thread_trace,
        .push_region = push_region,
        .pop_region = pop_region,
        .progress = progress,
        .push_annotated_region = push_annotated_region,
        .pop_annotated_region = pop_annotated_region,
        .annotated_progress = annotated_progress,
    };

    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (runtime)
        rocprofsys_user_configure(ROCPROFSYS_USER_REPLACE_CONFIG, ours, NULL);
}
