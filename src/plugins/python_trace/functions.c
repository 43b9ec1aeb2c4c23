#include "plugins/python_trace/functions.h"

#include <stdlib.h>
#include <string.h>

#include "plugins/python_trace/qualified_names.h"

/* So that `choose` does not overflow the stack of a program that is near its limit. */
#define FRAMES_FOR_CHOOSE 200

#define OF_THIS_VERSION(newer, older) ((newer) ? (newer) : (older))

struct recent_function recent_functions[RECENT_FUNCTIONS];

static PyObject *choose;
static bool is_annotated;
static unsigned this_round;
/* A code object holds its function in this place, and frees it. */
static ssize_t extra_index = -1;
/* From the address of a struct py_method to that of its function. */
static PyObject *c_functions;

static void forget(void *extra)
{
    struct function *function = extra;

    if (!function)
        return;
    if (recent_slot(function->key)->function == function)
        *recent_slot(function->key) = (struct recent_function){0};
    free(function->label);
    free(function);
}

int functions_configure(PyObject *new_choose, bool annotates)
{
    if (!c_functions && !(c_functions = PyDict_New()))
        return -1;
    if (extra_index < 0)
        extra_index = OF_THIS_VERSION(PyUnstable_Eval_RequestCodeExtraIndex,
                                      _PyEval_RequestCodeExtraIndex)(forget);
    if (extra_index < 0) {
        PyErr_Format(PyExc_RuntimeError, "cannot trace calls: other tools have taken all of the "
                                         "interpreter's places in code objects");
        return -1;
    }

    int is_same = choose && annotates == is_annotated
                      ? PyObject_RichCompareBool(choose, new_choose, PY_EQUAL)
                      : 0;
    if (is_same)
        return is_same < 0 ? -1 : 0;

    OWNED *old_choose = choose;
    choose = retain(new_choose);
    is_annotated = annotates;
    if (old_choose)
        memset(recent_functions, 0, sizeof(recent_functions));
    this_round++;
    return old_choose != NULL;
}

bool functions_are_annotated(void)
{
    return is_annotated;
}

static PyObject *ask(PyObject *name, PyObject *file, long line)
{
    if (choose == PY_NONE)
        return retain(name);

    OWNED *asked = retain(choose);
    int room = Py_GetRecursionLimit() < INT32_MAX - FRAMES_FOR_CHOOSE ? FRAMES_FOR_CHOOSE : 0;
    Py_SetRecursionLimit(Py_GetRecursionLimit() + room);

    PyObject *answer = PyObject_CallFunction(asked, "OOl", name, file, line);
    if (Py_GetRecursionLimit() > room)
        Py_SetRecursionLimit(Py_GetRecursionLimit() - room);
    return answer;
}

/* An exception goes on to the program, since it may be from one of its signal handlers. */
static bool decide(struct function *function, PyObject *name, PyObject *file, long line)
{
    unsigned round = this_round;
    OWNED *answer = name && file ? ask(name, file, line) : PyErr_NoMemory();
    OWNED *holder = NULL;

    if (!answer)
        return false;
    if (!is_text(answer)) {
        long verdict = py_type(answer) == &PyLong_Type ? PyLong_AsLong(answer) : -1;

        if (verdict != VERDICT_SKIP && verdict != VERDICT_PRUNE)
            return PyErr_Format(PyExc_TypeError, "choose gave %R, not a str, SKIP or PRUNE",
                                answer);
        *function = (struct function){function->key, round, verdict, function->label, 0};
        return true;
    }

    char *label = strdup(utf8_of(answer, &holder));
    if (!label)
        return PyErr_NoMemory();

    bool is_plain = !is_annotated && !strstr(label, ARGUMENTS_MARK);
    uint32_t id = is_plain ? runtime->name(label, CATEGORY_PYTHON) : 0;
    free(function->label);
    *function = (struct function){function->key, round, VERDICT_TRACE, label,
                                  id >= WIRE_NAME_FIRST ? id : 0};
    return true;
}

static struct function *remember(struct function *function)
{
    if (function->round == this_round)
        *recent_slot(function->key) =
            (struct recent_function){function->key, function, function->name};
    return function;
}

static struct function *held_by(PyObject *code)
{
    void *extra = NULL;

    OF_THIS_VERSION(PyUnstable_Code_GetExtra, _PyCode_GetExtra)(code, extra_index, &extra);
    return extra;
}

/* Once the interpreter is being taken apart, `choose` cannot be relied on to run. */
static struct function too_late = {.verdict = VERDICT_SKIP};

static struct function *new_function(const void *key)
{
    struct function *function = calloc(1, sizeof(*function));

    if (function)
        function->key = key;
    else
        PyErr_NoMemory();
    return function;
}

struct function *function_of_code(PyObject *code)
{
    if (recent_slot(code)->key == code)
        return recent_slot(code)->function;

    struct function *function = held_by(code);
    if (function && function->round == this_round)
        return remember(function);
    if (!Py_IsInitialized())
        return &too_late;
    if (!function) {
        if (!(function = new_function(code)))
            return NULL;
        if (OF_THIS_VERSION(PyUnstable_Code_SetExtra, _PyCode_SetExtra)(code, extra_index,
                                                                        function)) {
            free(function);
            PyErr_NoMemory();
            return NULL;
        }
    }

    OWNED *name = qualified_name_of_code(code);
    OWNED *file = attribute(code, "co_filename");
    return decide(function, name, file, number_attribute(code, "co_firstlineno"))
               ? remember(function)
               : NULL;
}

bool code_is_skipped(PyObject *code)
{
    struct function *function =
        recent_slot(code)->key == code ? recent_slot(code)->function : held_by(code);

    return function && function->round == this_round && function->verdict == VERDICT_SKIP;
}

static struct function *entry_of_method(struct py_method *method)
{
    OWNED *key = PyLong_FromVoidPtr(method);
    PyObject *known = key ? PyDict_GetItem(c_functions, key) : NULL;

    if (known || !key)
        return known ? PyLong_AsVoidPtr(known) : NULL;

    struct function *function = new_function(method);
    OWNED *value = function ? PyLong_FromVoidPtr(function) : NULL;
    if (value && !PyDict_SetItem(c_functions, key, value))
        return function;
    free(function);
    return NULL;
}

struct function *function_of_c(PyObject *callable)
{
    struct py_method *method = method_of(callable);

    if (recent_slot(method)->key == method)
        return recent_slot(method)->function;
    if (!Py_IsInitialized())
        return &too_late;

    struct function *function = entry_of_method(method);
    if (!function || function->round == this_round)
        return function ? remember(function) : NULL;
    if (py_type(callable) == &PyCFunction_Type &&
        ((struct py_c_function *)callable)->self == our_module) {
        *function = (struct function){method, this_round, VERDICT_SKIP, NULL, 0};
        return remember(function);
    }

    OWNED *name = qualified_name_of_c(callable);
    OWNED *module = attribute(callable, "__module__");
    OWNED *place = module && is_text(module) ? retain(module) : PyUnicode_FromString("");
    return decide(function, name, place, 0) ? remember(function) : NULL;
}
