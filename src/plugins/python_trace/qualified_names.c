#include "plugins/python_trace/qualified_names.h"

#include "plugins/python_trace/functions.h"

#define MOST_WRAPPERS 8
#define MOST_NESTED_CLASSES 2

/* Looks only into the interpreter's own types, so that none of the program's code runs. */
static bool wraps_code(PyObject *object, PyObject *code, int wrappers)
{
    PyTypeObject *type = py_type(object);
    const char *inner[2] = {0};

    if (type == &PyFunction_Type) {
        OWNED *own_code = attribute(object, "__code__");

        if (own_code == code)
            return true;
        inner[0] = "__wrapped__";
    } else if (type == &PyStaticMethod_Type || type == &PyClassMethod_Type) {
        inner[0] = "__func__";
    } else if (type == &PyProperty_Type) {
        inner[0] = "fget";
        inner[1] = "fset";
    }
    for (size_t i = 0; i < ARRAY_SIZE(inner) && inner[i] && wrappers; i++) {
        OWNED *wrapped = attribute(object, inner[i]);

        if (wrapped && wraps_code(wrapped, code, wrappers - 1))
            return true;
    }
    return false;
}

/* The class in `scope` that has `code` as its member `name`. */
static PyObject *find_class(PyObject *scope, PyObject *name, PyObject *code, int levels)
{
    OWNED *values = PyMapping_Values(scope);

    for (ssize_t i = 0; values && i < PyList_Size(values); i++) {
        PyObject *value = PyList_GetItem(values, i), *found;
        if (!(PyType_GetFlags(py_type(value)) & PY_IS_A_CLASS))
            continue;

        OWNED *members = attribute(value, "__dict__");
        OWNED *member = members ? PyObject_GetItem(members, name) : NULL;
        PyErr_Clear();
        if (member && wraps_code(member, code, MOST_WRAPPERS))
            return retain(value);
        if (members && levels > 1 && (found = find_class(members, name, code, levels - 1)))
            return found;
    }
    PyErr_Clear();
    return NULL;
}

PyObject *qualified_name_of_code(PyObject *code)
{
    PyObject *qualified = attribute(code, "co_qualname");

    if (qualified)
        return qualified;

    /* Before 3.11 code knows only its short name, so its class is looked for in its module. */
    OWNED *name = attribute(code, "co_name");
    PyObject *globals = name ? PyEval_GetGlobals() : NULL;
    PyObject *global = globals ? PyDict_GetItem(globals, name) : NULL;
    if (!globals || (global && wraps_code(global, code, MOST_WRAPPERS)))
        return retain(name);

    OWNED *owner = find_class(globals, name, code, MOST_NESTED_CLASSES);
    OWNED *prefix = attribute(owner, "__qualname__");
    return prefix && is_text(prefix) ? PyUnicode_FromFormat("%U.%U", prefix, name) : retain(name);
}

PyObject *qualified_name_of_c(PyObject *callable)
{
    struct py_method *method = method_of(callable);
    PyObject *self =
        py_type(callable) == &PyMethodDescr_Type ? NULL : ((struct py_c_function *)callable)->self;

    /* A bound method is named after its object's class, which may only have inherited it. */
    OWNED *unbound = self ? attribute(py_type(self), method->name) : NULL;
    PyObject *name =
        attribute(unbound && method_of(unbound) == method ? unbound : callable, "__qualname__");
    return name ? name : PyUnicode_FromString(method->name);
}
