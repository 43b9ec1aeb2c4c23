#include "plugins/python_trace/tracing.h"

#include <string.h>

#include "plugins/python_trace/details.h"

unsigned shared_starts;

/* NULL while none is installed. */
static const struct hook *hook;
static bool traces_c_calls;
/* No start is in force, and the hook stays only to see the calls of other threads end. */
static bool is_draining;
static PyObject *collection_callback;

static bool push_call(const void *key, const struct function *function, PyObject *code)
{
    enum verdict verdict = function ? function->verdict : VERDICT_SKIP;

    if (verdict == VERDICT_TRACE && function->name)
        runtime->begin(function->name, 0);
    else if (verdict == VERDICT_TRACE)
        details_begin(function, code);

    struct python_thread *thread = stack_with_room();
    if (!thread) {
        if (verdict == VERDICT_TRACE)
            runtime->end();
        return false;
    }
    thread->hidden += verdict == VERDICT_PRUNE;
    *++thread->top = (struct entry){key, function,
                                    verdict == VERDICT_TRACE   ? ENTRY_CALL
                                    : verdict == VERDICT_PRUNE ? ENTRY_PRUNING
                                                               : ENTRY_SILENT};
    return true;
}

/* One of `gc.callbacks`. */
static PyObject *on_collection(PyObject *self, PyObject *arguments)
{
    static struct function generations[] = {
        {.label = "garbage collection (generation 0)"},
        {.label = "garbage collection (generation 1)"},
        {.label = "garbage collection (generation 2)"},
    };
    const char *phase;
    PyObject *facts;

    (void)self;
    if (!PyArg_ParseTuple(arguments, "sO", &phase, &facts))
        return NULL;
    if (strcmp(phase, "start") != 0) {
        stack_return(generations);
    } else if (thread_is_traced(this_thread) && !this_thread->hides) {
        PyObject *number = PyDict_GetItemString(facts, "generation");
        size_t generation = number ? (size_t)PyLong_AsLong(number) : 0;

        if (!push_call(generations, &generations[MIN(generation, ARRAY_SIZE(generations) - 1)],
                       NULL))
            return NULL;
    }
    return retain(PY_NONE);
}

/* `change` is a method of lists. */
static bool change_gc_callbacks(const char *change)
{
    static struct py_method method = {"sonde_on_collection", on_collection, PY_TAKES_TUPLE, NULL};

    if (!collection_callback)
        collection_callback = PyCFunction_NewEx((PyMethodDef *)&method, NULL, NULL);

    OWNED *gc = collection_callback ? PyImport_ImportModule("gc") : NULL;
    OWNED *callbacks = gc ? PyObject_GetAttrString(gc, "callbacks") : NULL;
    return callbacks && succeeded(PyObject_CallMethod(callbacks, change, "O", collection_callback));
}

static bool is_started(void)
{
    return shared_starts || stack_count_starts();
}

static bool remove_hook_if_unused(void)
{
    const struct hook *installed = hook;

    is_draining = hook && !is_started();
    if (!is_draining || stack_any_thread_is_in_a_call())
        return true;
    hook = NULL;
    is_draining = false;
    /* The program may have emptied the list. */
    if (!change_gc_callbacks("remove"))
        PyErr_Clear();
    return installed->remove();
}

/* The hook, the filters and the place in code objects all belong to the main one. */
static bool is_in_subinterpreter(void)
{
    return PyInterpreterState_Get() != PyInterpreterState_Main();
}

bool tracing_start(const struct tracing_options *options)
{
    /* That function came with sys.monitoring, in 3.12. */
    const struct hook *chosen = PyUnstable_Code_GetExtra ? &monitoring_hook : &profile_hook;
    int filters_changed = 0;

    if (is_in_subinterpreter()) {
        if (runtime)
            runtime->note(false, "Python calls in subinterpreters",
                          "only the main interpreter of a process is traced",
                          "see their samples, or run that code in a process of its own");
        return true;
    }
    if (!stack_with_room())
        return false;
    if (!is_started()) {
        filters_changed = functions_configure(options->choose, options->annotate);
        traces_c_calls = options->c_calls;
    }
    if (filters_changed < 0 ||
        !chosen->install(traces_c_calls, options->all_threads, filters_changed))
        return false;

    bool is_first = !hook;
    hook = chosen;
    is_draining = false;
    /* The import of `gc` is not the program's call, so it comes before the start. */
    bool is_ready = !is_first || change_gc_callbacks("append");
    *(options->all_threads ? &shared_starts : &this_thread->starts) += is_ready;
    return is_ready;
}

bool tracing_stop(bool all_threads)
{
    unsigned *starts = all_threads ? &shared_starts : &this_thread->starts;

    if (!*starts || is_in_subinterpreter())
        return true;
    --*starts;
    if (!thread_is_traced(this_thread))
        stack_end_calls();
    if (hook && hook->check)
        hook->check();
    return remove_hook_if_unused();
}

/* Only a thread itself can end its regions, so it does when it next hears from the hook. */
static bool catch_up_with_stop(void)
{
    bool has_entries = this_thread->top > this_thread->bottom;

    stack_end_calls();
    return !is_draining || !has_entries || remove_hook_if_unused();
}

bool tracing_enter(const void *key, PyObject *code)
{
    if (!thread_is_traced(this_thread))
        return catch_up_with_stop();
    if (this_thread->hidden)
        return push_call(key, NULL, NULL);

    const struct function *function = function_of_code(code);
    /* With sys.monitoring, where the code is the key, a skipped function's return goes unheard. */
    if (function && function->verdict == VERDICT_SKIP && key == code)
        return true;
    return function && push_call(key, function, code);
}

bool tracing_enter_c(PyObject *callable, PyObject *calling_code)
{
    if (!thread_is_traced(this_thread))
        return catch_up_with_stop();
    if (this_thread->hidden)
        return push_call(method_of(callable), NULL, NULL);

    const struct function *caller = function_of_code(calling_code);
    if (caller && caller->verdict != VERDICT_TRACE)
        return push_call(method_of(callable), NULL, NULL);

    const struct function *function = caller ? function_of_c(callable) : NULL;
    return function && push_call(method_of(callable), function, NULL);
}

bool tracing_leave(const void *key)
{
    if (!thread_is_traced(this_thread))
        return catch_up_with_stop();
    stack_return(key);
    return true;
}
