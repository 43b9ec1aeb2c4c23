/* Hears of calls before Python 3.12, where each thread has room for one profile function. */
#include <string.h>

#include "plugins/python_trace/tracing.h"

static bool traces_c_calls, is_on_all_threads, is_installed;
/* What `sys.getprofile` gives. Set as a thread's profile function, it installs the fast one. */
static PyObject *installer;

/* The frame keeps it alive. */
static PyObject *code_of(PyFrameObject *frame)
{
    struct py_object *code = (struct py_object *)PyFrame_GetCode(frame);

    code->references--;
    return (PyObject *)code;
}

static __attribute__((noinline)) bool on_c_event(PyFrameObject *frame, int event,
                                                 PyObject *callable)
{
    const void *key = method_of(callable);

    if (!key)
        return true;
    if (event == PY_ON_C_CALL)
        return tracing_enter_c(callable, code_of(frame));
    return tracing_leave_fast(key) || tracing_leave(key);
}

static HOT int on_event(PyObject *self, PyFrameObject *frame, int event, PyObject *argument)
{
    bool is_done = true;

    (void)self;
    if (event == PY_ON_CALL) {
        PyObject *code = code_of(frame);

        is_done = tracing_enter_fast(frame, code) || tracing_enter(frame, code);
    } else if (event == PY_ON_RETURN) {
        is_done = tracing_leave_fast(frame) || tracing_leave(frame);
    } else if (traces_c_calls && event >= PY_ON_C_CALL && event <= PY_ON_C_RETURN) {
        is_done = on_c_event(frame, event, argument);
    }
    return is_done ? 0 : -1;
}

static PyObject *on_first_event(PyObject *self, PyObject *arguments)
{
    PyObject *frame, *argument;
    const char *event;

    if (!PyArg_ParseTuple(arguments, "OsO", &frame, &event, &argument))
        return NULL;
    PyEval_SetProfile(is_installed ? on_event : NULL, is_installed ? installer : NULL);

    PyFrameObject *running = PyEval_GetFrame();
    if (!strcmp(event, "call") && running && on_event(self, running, PY_ON_CALL, argument))
        return NULL;
    return retain(PY_NONE);
}

/* This thread's profile function, or None. NULL with an exception. */
static PyObject *present_profiler(void)
{
    OWNED *sys = PyImport_ImportModule("sys");

    return sys ? PyObject_CallMethod(sys, "getprofile", NULL) : NULL;
}

/* Also for those that `threading` starts later. */
static bool set_on_all_threads(Py_tracefunc function, PyObject *object)
{
    OWNED *threading = PyImport_ImportModule("threading");

    if (!threading ||
        !succeeded(PyObject_CallMethod(threading, "setprofile", "O", object ? object : PY_NONE)))
        return false;
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get()); thread;
         thread = PyThreadState_Next(thread))
        if (_PyEval_SetProfile(thread, function, object))
            return false;
    return true;
}

static bool install(bool c_calls, bool all_threads, bool filters_changed)
{
    static struct py_method method = {"sonde_profile", on_first_event, PY_TAKES_TUPLE, NULL};

    (void)filters_changed;
    if (!installer && !(installer = PyCFunction_NewEx((PyMethodDef *)&method, NULL, NULL)))
        return false;

    OWNED *present = present_profiler();
    if (!present)
        return false;
    if (present != PY_NONE && present != installer)
        return PyErr_Format(PyExc_RuntimeError,
                            "cannot trace calls: %R is profiling this thread, and before Python "
                            "3.12 only one profiler can; stop it, or use a later Python",
                            present);
    traces_c_calls = c_calls;
    is_installed = true;
    if (all_threads && !is_on_all_threads)
        return is_on_all_threads = set_on_all_threads(on_event, installer);
    PyEval_SetProfile(on_event, installer);
    return true;
}

static void check(void)
{
    OWNED *present = present_profiler();

    PyErr_Clear();
    if (present && present != installer)
        runtime->note(true, "some Python calls, and the ends of those that were open",
                      "another profiler, such as cProfile, took the interpreter's hook, and "
                      "before Python 3.12 only one can have it",
                      "run without the other profiler, or use Python 3.12 or later");
}

static bool remove_hook(void)
{
    OWNED *present = present_profiler();
    bool was_on_all_threads = is_on_all_threads;

    is_installed = is_on_all_threads = false;
    /* A profiler that took our place keeps it. Where ours stays, it does nothing. */
    if (present != installer)
        return present;
    if (was_on_all_threads)
        return set_on_all_threads(NULL, NULL);
    PyEval_SetProfile(NULL, NULL);
    return true;
}

const struct hook profile_hook = {install, remove_hook, check};
