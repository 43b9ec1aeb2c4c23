/*
 * Each thread's open calls and regions. The recording needs them nested, which the program does
 * not promise: a context manager opens a region in one call and closes it in another.
 */
#pragma once

#include "plugins/python_trace/functions.h"

enum entry_kind {
    ENTRY_CALL,
    ENTRY_REGION,   /* the user's; its key is its name, and holds a reference */
    ENTRY_SILENT,   /* a call that is no region; it is here to be paired with its return */
    ENTRY_PRUNING,  /* the same, and it hides the calls inside it */
    ENTRY_RETURNED, /* a call whose end waits for a region that it opened */
};

struct entry {
    const void *key; /* what its return will be known by; NULL once it has returned */
    const struct function *function;
    enum entry_kind kind;
};

struct python_thread {
    struct entry *top, *last, *bottom; /* the bottom entry is unused, and matches no key */
    unsigned hidden;                   /* pruning entries, and `hide_calls` */
    unsigned hides, starts;            /* of `hide_calls`, and of tracing this thread alone */
    _Atomic bool has_ended;
    struct python_thread *next;
};

extern _Thread_local __attribute__((tls_model("initial-exec"))) struct python_thread *this_thread;

bool stack_prepare_process(void);
/* This thread, with room for one more entry. NULL with an exception. */
struct python_thread *stack_with_room(void);
bool stack_push_region(PyObject *name);
/* The innermost of that name, or of any if `name` is NULL. */
void stack_pop_region(PyObject *name);
/* False if no such call is open. Calls inside it, whose returns were missed, end too. */
bool stack_return(const void *key);
void stack_end_calls(void);
bool stack_any_thread_is_in_a_call(void);
/* The sum of every thread's `starts`. */
unsigned stack_count_starts(void);
