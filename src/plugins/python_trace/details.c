#include "plugins/python_trace/details.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_PARAMETERS 16
#define MOST_CHARACTERS 40

struct parameters {
    size_t count;
    bool has_more;
    struct {
        char name[64], value[4 * MOST_CHARACTERS + 8];
    } items[MOST_PARAMETERS];
};

/* Any other object shows as its type: its `__repr__` could fail, take long or change things. */
static PyObject *describe(PyObject *value)
{
    PyTypeObject *type = py_type(value);

    if (type == &PyUnicode_Type) {
        OWNED *start = PyUnicode_Substring(value, 0, MOST_CHARACTERS);

        return start ? PyUnicode_FromFormat(start == value ? "%R" : "%R...", start) : NULL;
    }
    if (value == PY_NONE || type == &PyBool_Type || type == &PyFloat_Type ||
        (type == &PyLong_Type && (PyLong_AsLong(value) != -1 || !PyErr_Occurred())))
        return PyObject_Repr(value);
    PyErr_Clear();

    OWNED *name = attribute(type, "__name__");
    return name ? PyUnicode_FromFormat("<%S>", name) : NULL;
}

/*
 * Before 3.12, reading `f_locals` leaves a copy of the variables in the frame, which would keep
 * their objects alive. It stays if the program holds it too, from `locals()`.
 */
static void drop_copies(PyObject *locals, PyObject *names)
{
    const ssize_t frame_and_us = 2;

    if (((struct py_object *)locals)->references != frame_and_us)
        return;
    for (ssize_t i = 0; i < PyTuple_Size(names); i++)
        if (PyDict_DelItem(locals, PyTuple_GetItem(names, i)))
            PyErr_Clear();
}

static void read_parameters(PyObject *code, struct parameters *parameters)
{
    long flags = number_attribute(code, "co_flags");
    long count = number_attribute(code, "co_argcount") +
                 number_attribute(code, "co_kwonlyargcount") + !!(flags & PY_CODE_HAS_VARARGS) +
                 !!(flags & PY_CODE_HAS_VARKEYWORDS);
    PyFrameObject *frame = count ? PyEval_GetFrame() : NULL;
    OWNED *names = frame ? attribute(code, "co_varnames") : NULL;
    OWNED *locals = PyFrame_GetVar ? NULL : attribute(frame, "f_locals");

    parameters->has_more = count > MOST_PARAMETERS;
    for (long i = 0; names && i < MIN(count, MOST_PARAMETERS); i++) {
        PyObject *name = PyTuple_GetItem(names, i);
        OWNED *value = !name            ? NULL
                       : PyFrame_GetVar ? PyFrame_GetVar(frame, name)
                       : locals         ? PyObject_GetItem(locals, name)
                                        : NULL;
        OWNED *text = value ? describe(value) : NULL;
        OWNED *name_holder = NULL;
        OWNED *text_holder = NULL;

        /* A generator that resumes may have deleted it. */
        PyErr_Clear();
        if (!text)
            continue;

        __typeof__(parameters->items[0]) *item = &parameters->items[parameters->count++];
        snprintf(item->name, sizeof(item->name), "%s", utf8_of(name, &name_holder));
        snprintf(item->value, sizeof(item->value), "%s", utf8_of(text, &text_holder));
    }
    if (locals && names)
        drop_copies(locals, names);
}

/* The caller frees it. NULL if the label has no place for arguments, or there is no memory. */
static char *fill_label(const char *label, const struct parameters *parameters)
{
    const char *mark = strstr(label, ARGUMENTS_MARK);
    char *filled = mark ? malloc(strlen(label) + 2 * sizeof(*parameters)) : NULL;

    if (!filled)
        return NULL;

    char *end = mempcpy(filled, label, (size_t)(mark - label));
    if (parameters) {
        end = stpcpy(end, "(");
        for (size_t i = 0; i < parameters->count; i++)
            end += sprintf(end, "%s%s=%s", i ? ", " : "", parameters->items[i].name,
                           parameters->items[i].value);
        end = stpcpy(end, parameters->has_more ? ", ...)" : ")");
    }
    memcpy(end, mark + 1, strlen(mark + 1) + 1);
    return filled;
}

static void annotate(PyObject *code, const struct parameters *parameters)
{
    OWNED *file = attribute(code, "co_filename");
    OWNED *holder = NULL;
    struct wire_argument arguments[2 + MOST_PARAMETERS] = {
        {"file", utf8_of(file, &holder), ARGUMENT_TEXT, 0},
        {"line", NULL, ARGUMENT_SIGNED, (uint64_t)number_attribute(code, "co_firstlineno")},
    };

    for (size_t i = 0; i < parameters->count; i++)
        arguments[2 + i] = (struct wire_argument){parameters->items[i].name,
                                                  parameters->items[i].value, ARGUMENT_TEXT, 0};
    runtime->arguments(arguments, 2 + parameters->count);
}

void details_begin(const struct function *function, PyObject *code)
{
    struct parameters parameters = {0};

    if (code && (functions_are_annotated() || strstr(function->label, ARGUMENTS_MARK)))
        read_parameters(code, &parameters);
    if (code && functions_are_annotated())
        annotate(code, &parameters);

    char *filled = fill_label(function->label, code ? &parameters : NULL);
    runtime->begin(runtime->name(filled ? filled : function->label, CATEGORY_PYTHON), 0);
    free(filled);
}
