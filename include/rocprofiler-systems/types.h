/* The callback table and the results of rocprof-sys's user API. */
#ifndef ROCPROFSYS_TYPES_H_
#define ROCPROFSYS_TYPES_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rocprofsys_annotation;

/* A callback returns 0 for success. */
typedef int (*rocprofsys_trace_func_t)(void);
typedef int (*rocprofsys_region_func_t)(const char *);
typedef int (*rocprofsys_annotated_region_func_t)(const char *, struct rocprofsys_annotation *,
                                                  size_t);

/* Each is what the function of the same name in user.h calls. */
typedef struct rocprofsys_user_callbacks {
    rocprofsys_trace_func_t start_trace;
    rocprofsys_trace_func_t stop_trace;
    rocprofsys_trace_func_t start_thread_trace;
    rocprofsys_trace_func_t stop_thread_trace;
    rocprofsys_region_func_t push_region;
    rocprofsys_region_func_t pop_region;
    rocprofsys_region_func_t progress;
    rocprofsys_annotated_region_func_t push_annotated_region;
    rocprofsys_annotated_region_func_t pop_annotated_region;
    rocprofsys_annotated_region_func_t annotated_progress;
} rocprofsys_user_callbacks_t;

#ifndef ROCPROFSYS_USER_CALLBACKS_INIT
#define ROCPROFSYS_USER_CALLBACKS_INIT \
    { \
        NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL \
    }
#endif

typedef enum ROCPROFSYS_USER_CONFIGURE_MODE {
    ROCPROFSYS_USER_UNION_CONFIG = 0,     /* takes the entries that are not null */
    ROCPROFSYS_USER_REPLACE_CONFIG = 1,   /* takes every entry */
    ROCPROFSYS_USER_INTERSECT_CONFIG = 2, /* clears the entries that differ */
    ROCPROFSYS_USER_CONFIGURE_MODE_LAST = 3
} rocprofsys_user_configure_mode_t;

typedef enum ROCPROFSYS_USER_ERROR {
    ROCPROFSYS_USER_SUCCESS = 0,
    ROCPROFSYS_USER_ERROR_NO_BINDING = 1, /* the callback is null, as without the profiler */
    ROCPROFSYS_USER_ERROR_BAD_VALUE = 2,
    ROCPROFSYS_USER_ERROR_INVALID_CATEGORY = 3, /* there is no such mode */
    ROCPROFSYS_USER_ERROR_INTERNAL = 4,         /* the callback failed */
    ROCPROFSYS_USER_ERROR_LAST = 5
} rocprofsys_user_error_t;

#ifdef __cplusplus
}
#endif

#endif
