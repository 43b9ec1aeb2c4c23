/* As much of OpenMP's tool interface as we use. tests/programs/ompt_layout.c checks it. */
#pragma once

#include <stdint.h>

union tool_data {
    uint64_t value;
    void *pointer;
};

typedef void tool_function(void);
typedef tool_function *tool_lookup(const char *name);
typedef int tool_set_callback(int event, tool_function *callback);

struct tool_start {
    int (*initialize)(tool_lookup *lookup, int initial_device, union tool_data *data);
    void (*finalize)(union tool_data *data);
    union tool_data data;
};

enum tool_event {
    ON_THREAD_END = 2,
    ON_PARALLEL_BEGIN = 3,
    ON_PARALLEL_END = 4,
    ON_TASK_CREATE = 5,
    ON_TASK_SCHEDULE = 6,
    ON_IMPLICIT_TASK = 7,
    ON_CONTROL_TOOL = 11,
    ON_SYNC_WAIT = 16,
    ON_WORK = 20,
    ON_MUTEX_ACQUIRE = 26,
    ON_MUTEX_ACQUIRED = 27,
    ON_TARGET = 33,
    ON_TARGET_DATA = 34,
    ON_TARGET_SUBMIT = 35,
};

enum { SCOPE_BEGIN = 1, SCOPE_END = 2 };
enum { PARALLEL_IS_LEAGUE = 0x40000000 };
enum { TASK_IS_INITIAL = 1, TASK_IS_EXPLICIT = 4 };
enum { TASK_COMPLETE = 1, TASK_YIELD = 2, TASK_CANCEL = 3, TASK_DETACH = 4, TASK_SWITCH = 7 };
enum { CONTROL_NO_TOOL = -2 };

enum {
    SYNC_IMPLICIT_BARRIER = 2, /* of either kind, before OpenMP 5.1 */
    SYNC_TASKWAIT = 5,
    SYNC_TASKGROUP = 6,
    SYNC_REDUCTION = 7,
    SYNC_PARALLEL_BARRIER = 9,
    SYNC_TEAMS_BARRIER = 10,
};

enum {
    WORK_SECTIONS = 2,
    WORK_SINGLE = 3,
    WORK_SINGLE_OTHER = 4,
    WORK_WORKSHARE = 5,
    WORK_DISTRIBUTE = 6,
    WORK_TASKLOOP = 7,
    WORK_SCOPE = 8,
};

enum {
    MUTEX_LOCK = 1,
    MUTEX_NEST_LOCK = 3,
    MUTEX_CRITICAL = 5,
    MUTEX_ATOMIC = 6,
    MUTEX_ORDERED = 7,
};

/* A construct with `nowait`, and an operation that is asynchronous, have one bit more. */
enum { TARGET_RUN = 1, TARGET_ENTER = 2, TARGET_EXIT = 3, TARGET_UPDATE = 4, TARGET_NOWAIT = 8 };
enum { DATA_ALLOCATE = 1, DATA_TO = 2, DATA_FROM = 3, DATA_DELETE = 4, DATA_ASYNC = 16 };
