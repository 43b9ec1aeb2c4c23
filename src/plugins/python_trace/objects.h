/* Small tools for Python objects. All of the extension runs with the GIL, which guards its data. */
#pragma once

#include "plugins/python_trace/python_abi.h"
#include "runtime/plugin.h"

/* NULL if this process is not profiled. */
extern const struct sonde_runtime *runtime;
extern PyObject *our_module;

static inline void release(PyObject **object)
{
    Py_DecRef(*object);
}

/* A reference, or NULL, that is given up at the end of its scope. */
#define OWNED __attribute__((cleanup(release))) PyObject

static inline PyObject *retain(PyObject *object)
{
    Py_IncRef(object);
    return object;
}

/* Gives up the result of a call, and says whether there was one. */
static inline bool succeeded(PyObject *result)
{
    Py_DecRef(result);
    return result;
}

static inline bool is_text(PyObject *object)
{
    return PyType_IsSubtype(py_type(object), &PyUnicode_Type);
}

/* NULL, with no exception, if it has none or `object` is NULL. */
PyObject *attribute(void *object, const char *name);
/* 0 if it has none. */
long number_attribute(void *object, const char *name);
/* Good while `text` lives, and until `*holder` is released. A lone surrogate is escaped. */
const char *utf8_of(PyObject *text, PyObject **holder);
