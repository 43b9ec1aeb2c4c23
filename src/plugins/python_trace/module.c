/* The module `sonde._native`. python/sonde/_native.pyi says what each function does. */
#include <dlfcn.h>
#include <string.h>

#include "plugins/python_trace/tracing.h"

#define UNUSED __attribute__((unused))
#define WITHOUT_ARGUMENTS(name) static PyObject *name(UNUSED PyObject *self, UNUSED PyObject *none)

static PyObject *result_of(bool is_done)
{
    return is_done ? retain(PY_NONE) : NULL;
}

static bool check_name(PyObject *name)
{
    return is_text(name) ||
           PyErr_Format(PyExc_TypeError, "a name must be a str, not %R", py_type(name));
}

/* False with an exception. */
static bool connect_to(__typeof__(sonde_runtime) *find_runtime)
{
    const struct sonde_runtime *found =
        !runtime && find_runtime ? find_runtime(WIRE_VERSION) : NULL;

    if (found && !stack_prepare_process())
        return PyErr_NoMemory();
    runtime = found ? found : runtime;
    return true;
}

static PyObject *load_runtime(UNUSED PyObject *self, PyObject *arguments)
{
    PyObject *converted;

    if (!PyArg_ParseTuple(arguments, "O&:load_runtime", PyUnicode_FSConverter, &converted))
        return NULL;

    OWNED *path = converted;
    void *library = dlopen(PyBytes_AsString(path), RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return PyErr_Format(PyExc_OSError, "%s", dlerror());
    return result_of(connect_to(dlsym(library, "sonde_runtime")));
}

WITHOUT_ARGUMENTS(is_profiled)
{
    return PyBool_FromLong(runtime != NULL);
}

static PyObject *push(UNUSED PyObject *self, PyObject *name)
{
    return result_of(check_name(name) && (!runtime || stack_push_region(name)));
}

static PyObject *pop(UNUSED PyObject *self, PyObject *arguments)
{
    PyObject *name = PY_NONE;

    if (!PyArg_ParseTuple(arguments, "|O:pop", &name) || (name != PY_NONE && !check_name(name)))
        return NULL;
    if (runtime)
        stack_pop_region(name == PY_NONE ? NULL : name);
    return retain(PY_NONE);
}

static PyObject *mark(UNUSED PyObject *self, PyObject *name)
{
    OWNED *holder = NULL;

    if (!check_name(name))
        return NULL;
    if (runtime)
        runtime->mark(runtime->name(utf8_of(name, &holder), CATEGORY_USER));
    return retain(PY_NONE);
}

static PyObject *counter(UNUSED PyObject *self, PyObject *arguments)
{
    OWNED *holder = NULL;
    PyObject *name;
    double value;

    if (!PyArg_ParseTuple(arguments, "Od:counter", &name, &value) || !check_name(name))
        return NULL;
    if (runtime)
        runtime->value(runtime->name(utf8_of(name, &holder), CATEGORY_USER), value);
    return retain(PY_NONE);
}

static PyObject *progress(UNUSED PyObject *self, PyObject *name)
{
    OWNED *holder = NULL;

    if (!check_name(name))
        return NULL;
    if (runtime)
        runtime->mark_progress(utf8_of(name, &holder));
    return retain(PY_NONE);
}

#define SWITCH(name, setter, is_paused) \
    WITHOUT_ARGUMENTS(name) \
    { \
        if (runtime) \
            runtime->setter(is_paused); \
        return retain(PY_NONE); \
    }
SWITCH(pause_process, set_paused, true)
SWITCH(resume_process, set_paused, false)
SWITCH(pause_thread, set_thread_paused, true)
SWITCH(resume_thread, set_thread_paused, false)

static PyObject *start_tracing(UNUSED PyObject *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"choose", "c_calls", "annotate", "all_threads", NULL};
    struct tracing_options options = {.choose = PY_NONE, .all_threads = true};

    return result_of(PyArg_ParseTupleAndKeywords(arguments, keywords, "|O$ppp:start_tracing", names,
                                                 &options.choose, &options.c_calls,
                                                 &options.annotate, &options.all_threads) &&
                     (!runtime || tracing_start(&options)));
}

static PyObject *stop_tracing(UNUSED PyObject *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"all_threads", NULL};
    int all_threads = true;

    return result_of(
        PyArg_ParseTupleAndKeywords(arguments, keywords, "|$p:stop_tracing", names, &all_threads) &&
        tracing_stop(all_threads));
}

WITHOUT_ARGUMENTS(is_tracing)
{
    return PyBool_FromLong(thread_is_traced(this_thread));
}

WITHOUT_ARGUMENTS(hide_calls)
{
    struct python_thread *thread = runtime ? stack_with_room() : NULL;

    if (thread) {
        thread->hides++;
        thread->hidden++;
    }
    return result_of(thread || !runtime);
}

WITHOUT_ARGUMENTS(show_calls)
{
    if (this_thread->hides) {
        this_thread->hides--;
        this_thread->hidden--;
    }
    return retain(PY_NONE);
}

static struct py_method methods[] = {
    {"is_profiled", is_profiled, PY_TAKES_NOTHING, NULL},
    {"load_runtime", load_runtime, PY_TAKES_TUPLE, NULL},
    {"push", push, PY_TAKES_ONE, NULL},
    {"pop", pop, PY_TAKES_TUPLE, NULL},
    {"mark", mark, PY_TAKES_ONE, NULL},
    {"counter", counter, PY_TAKES_TUPLE, NULL},
    {"progress", progress, PY_TAKES_ONE, NULL},
    {"pause", pause_process, PY_TAKES_NOTHING, NULL},
    {"resume", resume_process, PY_TAKES_NOTHING, NULL},
    {"pause_thread", pause_thread, PY_TAKES_NOTHING, NULL},
    {"resume_thread", resume_thread, PY_TAKES_NOTHING, NULL},
    {"start_tracing", start_tracing, PY_TAKES_TUPLE | PY_TAKES_KEYWORDS, NULL},
    {"stop_tracing", stop_tracing, PY_TAKES_TUPLE | PY_TAKES_KEYWORDS, NULL},
    {"is_tracing", is_tracing, PY_TAKES_NOTHING, NULL},
    {"hide_calls", hide_calls, PY_TAKES_NOTHING, NULL},
    {"show_calls", show_calls, PY_TAKES_NOTHING, NULL},
    {0},
};

/* A free-threaded build lays out every object in another way. */
static bool is_supported(const char *version)
{
    static const char *const known[] = {"3.9.", "3.10.", "3.11.", "3.12.", "3.13.", "3.14."};

    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (!strncmp(version, known[i], strlen(known[i])))
            return !strstr(version, "free-threading");
    return false;
}

EXPORT PyObject *PyInit__native(void);

EXPORT PyObject *PyInit__native(void)
{
    static struct py_module definition = {.head.references = PY_STATIC_REFERENCES,
                                          .name = "sonde._native",
                                          .state_size = -1,
                                          .methods = methods};

    if (!is_supported(Py_GetVersion()))
        return PyErr_Format(PyExc_ImportError,
                            "Sonde's extension needs CPython 3.9 to 3.14 with the GIL, not %s",
                            Py_GetVersion());
    if (!connect_to(sonde_runtime))
        return NULL;

    OWNED *module = PyModule_Create2((PyModuleDef *)&definition, PY_MODULE_API_VERSION);
    if (!module || PyModule_AddIntConstant(module, "SKIP", VERDICT_SKIP) ||
        PyModule_AddIntConstant(module, "PRUNE", VERDICT_PRUNE) ||
        PyModule_AddStringConstant(module, "ARGUMENTS", ARGUMENTS_MARK))
        return NULL;
    our_module = retain(module);
    return retain(module);
}
