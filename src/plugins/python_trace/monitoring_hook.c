/* Hears of calls through sys.monitoring, from Python 3.12 on. It covers every thread. */
#include "plugins/python_trace/tracing.h"

#define NO_TOOL (-1)

static long tool = NO_TOOL;
static PyObject *monitoring, *disable;

/* None is immortal in these versions, so it is returned with no new reference. */
static PyObject *result_of(bool is_done)
{
    return is_done ? PY_NONE : NULL;
}

#define CALLBACK(name) \
    static PyObject *name(__attribute__((unused)) PyObject *self, PyObject *const *arguments, \
                          __attribute__((unused)) size_t count, \
                          __attribute__((unused)) PyObject *keywords)

/* After DISABLE, the interpreter runs that place in the code at full speed. */
static __attribute__((noinline)) PyObject *enter_or_disable(PyObject *code)
{
    if (code_is_skipped(code))
        return retain(disable);
    return result_of(tracing_enter(code, code));
}

static __attribute__((noinline)) PyObject *leave_or_disable(PyObject *code)
{
    if (!tracing_leave(code))
        return NULL;
    return code_is_skipped(code) ? retain(disable) : PY_NONE;
}

HOT CALLBACK(on_start)
{
    return tracing_enter_fast(arguments[0], arguments[0]) ? PY_NONE
                                                          : enter_or_disable(arguments[0]);
}

HOT CALLBACK(on_return)
{
    return tracing_leave_fast(arguments[0]) ? PY_NONE : leave_or_disable(arguments[0]);
}

/* The events of exceptions cannot be disabled. */
CALLBACK(on_throw)
{
    return result_of(tracing_enter(arguments[0], arguments[0]));
}

CALLBACK(on_unwind)
{
    return result_of(tracing_leave(arguments[0]));
}

CALLBACK(on_c_call)
{
    return result_of(!method_of(arguments[2]) || tracing_enter_c(arguments[2], arguments[0]));
}

CALLBACK(on_c_return)
{
    const void *key = method_of(arguments[2]);

    return result_of(!key || tracing_leave_fast(key) || tracing_leave(key));
}

static const struct event {
    const char *name;
    py_vectorcall *callback;
    bool is_of_c;
} events[] = {
    {"PY_START", on_start, false},  {"PY_RESUME", on_start, false},
    {"PY_THROW", on_throw, false},  {"PY_RETURN", on_return, false},
    {"PY_YIELD", on_return, false}, {"PY_UNWIND", on_unwind, false},
    {"CALL", on_c_call, true},      {"C_RETURN", on_c_return, true},
    {"C_RAISE", on_c_return, true},
};

static PyObject *refuse_call(PyObject *self, PyObject *arguments)
{
    (void)self;
    (void)arguments;
    return PyErr_Format(PyExc_TypeError, "only sys.monitoring may call this");
}

/* A built-in function with its entry point replaced, which skips the checks of an ordinary call. */
static PyObject *new_callback(py_vectorcall *callback)
{
    static struct py_method method = {"sonde_on_event", refuse_call, PY_TAKES_TUPLE, NULL};
    PyObject *function = PyCFunction_NewEx((PyMethodDef *)&method, NULL, NULL);

    if (function)
        ((struct py_c_function *)function)->vectorcall = callback;
    return function;
}

/* The ids that are left to debuggers, coverage, cProfile and optimizers stay free for them. */
static bool claim_tool(void)
{
    static const long unassigned[] = {4, 3};

    for (size_t i = 0; i < ARRAY_SIZE(unassigned); i++) {
        if (succeeded(
                PyObject_CallMethod(monitoring, "use_tool_id", "ls", unassigned[i], "sonde"))) {
            tool = unassigned[i];
            return true;
        }
        PyErr_Clear();
    }
    return PyErr_Format(PyExc_RuntimeError,
                        "cannot trace calls: other tools hold the ids 3 and 4 of sys.monitoring; "
                        "run without one of them");
}

static bool install(bool c_calls, bool all_threads, bool filters_changed)
{
    bool is_new = tool == NO_TOOL;
    long mask = 0;

    (void)all_threads;
    if (!monitoring && !(monitoring = retain(PySys_GetObject("monitoring"))))
        return PyErr_Format(PyExc_RuntimeError, "cannot trace calls: sys.monitoring is missing");
    if (!disable && !(disable = PyObject_GetAttrString(monitoring, "DISABLE")))
        return false;
    if (is_new && !claim_tool())
        return false;

    OWNED *bits = attribute(monitoring, "events");
    for (const struct event *event = events; event < events + ARRAY_SIZE(events); event++) {
        long bit = number_attribute(bits, event->name);
        OWNED *callback = is_new ? new_callback(event->callback) : NULL;

        if (is_new && (!callback || !succeeded(PyObject_CallMethod(monitoring, "register_callback",
                                                                   "llO", tool, bit, callback))))
            return false;
        mask |= c_calls || !event->is_of_c ? bit : 0;
    }
    return succeeded(PyObject_CallMethod(monitoring, "set_events", "ll", tool, mask)) &&
           (!filters_changed || succeeded(PyObject_CallMethod(monitoring, "restart_events", NULL)));
}

static bool remove_hook(void)
{
    long held = tool;

    tool = NO_TOOL;
    return succeeded(PyObject_CallMethod(monitoring, "set_events", "ll", held, 0L)) &&
           succeeded(PyObject_CallMethod(monitoring, "free_tool_id", "l", held));
}

const struct hook monitoring_hook = {install, remove_hook, NULL};
