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
    runtime->begin_named(text_of(name), NULL, 0);
    return 0;
}

static int pop_region(const char *name)
{
    runtime->end_named(text_of(name), NULL, 0);
    return 0;
}

static int progress(const char *name)
{
    runtime->progress(text_of(name), NULL, 0);
    return 0;
}

static bool take_real(struct wire_argument *argument, double value)
{
    argument->type = ARGUMENT_REAL;
    __builtin_memcpy(&argument->bits, &value, sizeof(value));
    return true;
}

#define TAKE_WHOLE(kind, c_type) \
    (argument->type = (kind), argument->bits = (uint64_t)(*(const c_type *)value), true)

/* False for one with no name, no value or an unknown type, such as a spare place in an array. */
static bool convert(const rocprofsys_annotation_t *annotation, struct wire_argument *argument)
{
    const void *value = annotation->value;

    *argument = (struct wire_argument){annotation->name, value, ARGUMENT_TEXT, (uintptr_t)value};
    if (!annotation->name || !value)
        return false;
    switch (annotation->type) {
    case ROCPROFSYS_VALUE_CSTR:
        return true;
    case ROCPROFSYS_VALUE_VOID_P:
        argument->type = ARGUMENT_POINTER;
        return true;
    case ROCPROFSYS_VALUE_INT16:
        return TAKE_WHOLE(ARGUMENT_SIGNED, int16_t);
    case ROCPROFSYS_VALUE_INT32:
        return TAKE_WHOLE(ARGUMENT_SIGNED, int32_t);
    case ROCPROFSYS_VALUE_INT64:
        return TAKE_WHOLE(ARGUMENT_SIGNED, int64_t);
    case ROCPROFSYS_VALUE_UINT16:
        return TAKE_WHOLE(ARGUMENT_UNSIGNED, uint16_t);
    case ROCPROFSYS_VALUE_UINT32:
        return TAKE_WHOLE(ARGUMENT_UNSIGNED, uint32_t);
    case ROCPROFSYS_VALUE_UINT64:
    case ROCPROFSYS_VALUE_SIZE_T:
        return TAKE_WHOLE(ARGUMENT_UNSIGNED, uint64_t);
    case ROCPROFSYS_VALUE_FLOAT32:
        return take_real(argument, *(const float *)value);
    case ROCPROFSYS_VALUE_FLOAT64:
        return take_real(argument, *(const double *)value);
    default:
        return false;
    }
}

static int annotate(void (*record)(const char *, const struct wire_argument *, size_t),
                    const char *name, const rocprofsys_annotation_t *annotations, size_t count)
{
    static _Atomic bool has_noted;
    struct wire_argument arguments[WIRE_MAX_ARGUMENTS];
    size_t taken = 0, at = 0;

    for (; annotations && at < count && taken < ARRAY_SIZE(arguments); at++)
        taken += convert(&annotations[at], &arguments[taken]);
    /* Read first, so that busy threads do not fight over the line. */
    if (annotations && at < count && !has_noted && !atomic_exchange(&has_noted, true))
        runtime->note(false, "some annotations", "one call had more than 32", "pass fewer");
    record(text_of(name), arguments, taken);
    return 0;
}

static int push_annotated_region(const char *name, rocprofsys_annotation_t *annotations,
                                 size_t count)
{
    return annotate(runtime->begin_named, name, annotations, count);
}

static int pop_annotated_region(const char *name, rocprofsys_annotation_t *annotations,
                                size_t count)
{
    return annotate(runtime->end_named, name, annotations, count);
}

static int annotated_progress(const char *name, rocprofsys_annotation_t *annotations, size_t count)
{
    return annotate(runtime->progress, name, annotations, count);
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
