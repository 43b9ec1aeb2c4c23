/* Turns the calls that either of the interpreter's hooks reports into regions. */
#pragma once

#include "plugins/python_trace/stack.h"

struct tracing_options {
    PyObject *choose;
    int c_calls, annotate, all_threads;
};

struct hook {
    /* These give false with an exception. Each start installs, so it may be installed already. */
    bool (*install)(bool c_calls, bool all_threads, bool filters_changed);
    bool (*remove)(void);
    /* Before each stop. It may be NULL. */
    void (*check)(void);
};

extern const struct hook monitoring_hook, profile_hook;
/* The starts that are for all threads. */
extern unsigned shared_starts;

/* All of these give false with an exception. */
bool tracing_start(const struct tracing_options *options);
bool tracing_stop(bool all_threads);
/* `key` is what the return will be known by. */
bool tracing_enter(const void *key, PyObject *code);
bool tracing_enter_c(PyObject *callable, PyObject *calling_code);
bool tracing_leave(const void *key);

static inline bool thread_is_traced(const struct python_thread *thread)
{
    return shared_starts || thread->starts;
}

/* The usual call, of a function that has been seen. False if it needs `tracing_enter`. */
static inline bool tracing_enter_fast(const void *key, PyObject *code)
{
    struct python_thread *thread = this_thread;
    const struct recent_function *recent = recent_slot(code);

    if (unlikely(recent->key != code || !recent->name || thread->top == thread->last ||
                 thread->hidden || !thread_is_traced(thread)))
        return false;
    *++thread->top = (struct entry){key, recent->function, ENTRY_CALL};
    runtime->begin(recent->name, 0);
    return true;
}

/* The usual return, from the innermost entry. False if it needs `tracing_leave`. */
static inline bool tracing_leave_fast(const void *key)
{
    struct python_thread *thread = this_thread;

    if (unlikely(thread->top->key != key || thread->top->kind != ENTRY_CALL ||
                 !thread_is_traced(thread)))
        return false;
    thread->top--;
    runtime->end();
    return true;
}
