/*
 * The progress points of rocprof-sys. Each macro brings its own semicolon, and yields to one that
 * is already defined. With ROCPROFSYS_CAUSAL_ENABLED as 0 they are empty, and need no library.
 */
#ifndef ROCPROFSYS_CAUSAL_H_
#define ROCPROFSYS_CAUSAL_H_

#ifndef ROCPROFSYS_CAUSAL_ENABLED
#define ROCPROFSYS_CAUSAL_ENABLED 1
#endif

#if ROCPROFSYS_CAUSAL_ENABLED > 0
#include "user.h"
#define ROCPROFSYS_CAUSAL_CALL_(function, label) rocprofsys_user_##function(label);
#else
#define ROCPROFSYS_CAUSAL_CALL_(function, label)
#endif

#define ROCPROFSYS_CAUSAL_QUOTE_(text) #text
#define ROCPROFSYS_CAUSAL_TEXT_OF_(macro) ROCPROFSYS_CAUSAL_QUOTE_(macro)
#ifndef ROCPROFSYS_CAUSAL_LABEL
#define ROCPROFSYS_CAUSAL_LABEL __FILE__ ":" ROCPROFSYS_CAUSAL_TEXT_OF_(__LINE__)
#endif

/* Throughput: one unit of work is done. */
#ifndef ROCPROFSYS_CAUSAL_PROGRESS
#define ROCPROFSYS_CAUSAL_PROGRESS ROCPROFSYS_CAUSAL_CALL_(progress, ROCPROFSYS_CAUSAL_LABEL)
#endif
#ifndef ROCPROFSYS_CAUSAL_PROGRESS_NAMED
#define ROCPROFSYS_CAUSAL_PROGRESS_NAMED(label) ROCPROFSYS_CAUSAL_CALL_(progress, label)
#endif

/* Latency: a region around one unit of work. */
#ifndef ROCPROFSYS_CAUSAL_BEGIN
#define ROCPROFSYS_CAUSAL_BEGIN(label) ROCPROFSYS_CAUSAL_CALL_(push_region, label)
#endif
#ifndef ROCPROFSYS_CAUSAL_END
#define ROCPROFSYS_CAUSAL_END(label) ROCPROFSYS_CAUSAL_CALL_(pop_region, label)
#endif

#endif
