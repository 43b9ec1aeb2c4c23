/* librocprof-sys-user: each call goes through a table, which the program may change. */
#include <rocprofiler-systems/user.h>
#include <stdatomic.h>

#include "base/common.h"

#define ANNOTATED (const char *name, rocprofsys_annotation_t *annotations, size_t count)

#define FUNCTIONS(X) \
    X(start_trace, (void), ()) \
    X(stop_trace, (void), ()) \
    X(start_thread_trace, (void), ()) \
    X(stop_thread_trace, (void), ()) \
    X(push_region, (const char *name), (name)) \
    X(pop_region, (const char *name), (name)) \
    X(progress, (const char *name), (name)) \
    X(push_annotated_region, ANNOTATED, (name, annotations, count)) \
    X(pop_annotated_region, ANNOTATED, (name, annotations, count)) \
    X(annotated_progress, ANNOTATED, (name, annotations, count))

typedef void callback(void);

/* Each entry is atomic by itself. A lock could be met by a signal handler, or left by a fork. */
#define DEFINE(entry, parameters, arguments) \
    static callback *_Atomic bound_##entry; \
    int rocprofsys_user_##entry parameters \
    { \
        __typeof__(rocprofsys_user_##entry) *function = (__typeof__(function))bound_##entry; \
        if (!function) \
            return ROCPROFSYS_USER_ERROR_NO_BINDING; \
        return function arguments ? ROCPROFSYS_USER_ERROR_INTERNAL : ROCPROFSYS_USER_SUCCESS; \
    }
FUNCTIONS(DEFINE)

/* Gives what the entry was. An unknown mode leaves it so. */
static callback *merge(callback *_Atomic *entry, rocprofsys_user_configure_mode_t mode,
                       callback *given)
{
    callback *former = *entry, *merged;

    do {
        if (mode == ROCPROFSYS_USER_REPLACE_CONFIG ||
            (mode == ROCPROFSYS_USER_UNION_CONFIG && given))
            merged = given;
        else
            merged = mode == ROCPROFSYS_USER_INTERSECT_CONFIG && given != former ? NULL : former;
    } while (!atomic_compare_exchange_weak(entry, &former, merged));
    return former;
}

int rocprofsys_user_configure(rocprofsys_user_configure_mode_t mode,
                              rocprofsys_user_callbacks_t given,
                              rocprofsys_user_callbacks_t *former)
{
    rocprofsys_user_callbacks_t old;

#define MERGE(entry, parameters, arguments) \
    old.entry = (__typeof__(old.entry))merge(&bound_##entry, mode, (callback *)given.entry);
    FUNCTIONS(MERGE)
    if (former)
        *former = old;
    return (unsigned)mode < ROCPROFSYS_USER_CONFIGURE_MODE_LAST
               ? ROCPROFSYS_USER_SUCCESS
               : ROCPROFSYS_USER_ERROR_INVALID_CATEGORY;
}

int rocprofsys_user_get_callbacks(rocprofsys_user_callbacks_t *present)
{
    const rocprofsys_user_callbacks_t none = ROCPROFSYS_USER_CALLBACKS_INIT;

    return present ? rocprofsys_user_configure(ROCPROFSYS_USER_UNION_CONFIG, none, present)
                   : ROCPROFSYS_USER_ERROR_BAD_VALUE;
}

const char *rocprofsys_user_error_string(int error)
{
    static const char *const texts[] = {
        [ROCPROFSYS_USER_SUCCESS] = "Success",
        [ROCPROFSYS_USER_ERROR_NO_BINDING] = "No callback is set, as when there is no profiler",
        [ROCPROFSYS_USER_ERROR_BAD_VALUE] = "An argument is not valid",
        [ROCPROFSYS_USER_ERROR_INVALID_CATEGORY] = "There is no such mode of configuration",
        [ROCPROFSYS_USER_ERROR_INTERNAL] = "The callback failed",
    };

    return (size_t)error < ARRAY_SIZE(texts) ? texts[error] : "Unknown error";
}
