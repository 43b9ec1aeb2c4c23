/*
 * The user API of rocprof-sys, recorded by Sonde. Link with -lrocprof-sys-user.
 *
 * An int result is a rocprofsys_user_error_t. Without the profiler, a call that has not been given
 * a callback does nothing and returns ROCPROFSYS_USER_ERROR_NO_BINDING.
 */
#ifndef ROCPROFSYS_USER_H_
#define ROCPROFSYS_USER_H_

#include "categories.h"
#include "types.h"

#ifndef ROCPROFSYS_PUBLIC_API
#define ROCPROFSYS_PUBLIC_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Restart and stop recording in this process. This header's regions and progress points go on. */
ROCPROFSYS_PUBLIC_API int rocprofsys_user_start_trace(void);
ROCPROFSYS_PUBLIC_API int rocprofsys_user_stop_trace(void);
/* The same for the calling thread alone, and not for the threads that it creates. */
ROCPROFSYS_PUBLIC_API int rocprofsys_user_start_thread_trace(void);
ROCPROFSYS_PUBLIC_API int rocprofsys_user_stop_thread_trace(void);

/* Opens a region on this thread. The name may be reused or freed once the call returns. */
ROCPROFSYS_PUBLIC_API int rocprofsys_user_push_region(const char *name);
/* Closes this thread's innermost region of that name, and any that are open inside it. */
ROCPROFSYS_PUBLIC_API int rocprofsys_user_pop_region(const char *name);
/* Says that one unit of useful work is done. */
ROCPROFSYS_PUBLIC_API int rocprofsys_user_progress(const char *name);

/* The same three. Callbacks receive the annotations, but Sonde does not record them. */
ROCPROFSYS_PUBLIC_API int
rocprofsys_user_push_annotated_region(const char *name, rocprofsys_annotation_t *annotations,
                                      size_t count);
ROCPROFSYS_PUBLIC_API int rocprofsys_user_pop_annotated_region(const char *name,
                                                               rocprofsys_annotation_t *annotations,
                                                               size_t count);
ROCPROFSYS_PUBLIC_API int rocprofsys_user_annotated_progress(const char *name,
                                                             rocprofsys_annotation_t *annotations,
                                                             size_t count);

/* Changes the callbacks of every thread. `former`, unless it is null, receives the old table. */
ROCPROFSYS_PUBLIC_API int rocprofsys_user_configure(rocprofsys_user_configure_mode_t mode,
                                                    rocprofsys_user_callbacks_t given,
                                                    rocprofsys_user_callbacks_t *former);
ROCPROFSYS_PUBLIC_API int rocprofsys_user_get_callbacks(rocprofsys_user_callbacks_t *present);

/* Never null, and never to be freed. */
ROCPROFSYS_PUBLIC_API const char *rocprofsys_user_error_string(int error);

#ifdef __cplusplus
}
#endif

#endif
