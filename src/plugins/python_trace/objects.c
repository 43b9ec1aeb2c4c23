#include "plugins/python_trace/objects.h"

const struct sonde_runtime *runtime;
PyObject *our_module;

PyObject *attribute(void *object, const char *name)
{
    PyObject *value = object ? PyObject_GetAttrString(object, name) : NULL;

    if (!value)
        PyErr_Clear();
    return value;
}

long number_attribute(void *object, const char *name)
{
    OWNED *value = attribute(object, name);

    return value && py_type(value) == &PyLong_Type ? PyLong_AsLong(value) : 0;
}

const char *utf8_of(PyObject *text, PyObject **holder)
{
    const char *plain = text ? PyUnicode_AsUTF8(text) : NULL;

    if (plain)
        return plain;
    PyErr_Clear();
    *holder = text ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : NULL;
    PyErr_Clear();
    return *holder ? PyBytes_AsString(*holder) : "?";
}
