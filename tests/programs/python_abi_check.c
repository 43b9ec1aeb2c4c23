/* Compiles only if the extension's view of CPython agrees with this version's own headers. */
/* The linter has no Python headers. */
#ifndef __clang_analyzer__
#include <Python.h>
#include <frameobject.h>

/* Macros for functions that are also exported. */
#undef PyCFunction_NewEx

#include "plugins/python_trace/python_abi.h"

#define SAME(a, b) _Static_assert((a) == (b), #a " is not " #b)
#define SAME_FIELD(ours, our_field, theirs, their_field) \
    SAME(offsetof(struct ours, our_field), offsetof(theirs, their_field))

SAME(sizeof(struct py_object), sizeof(PyObject));
SAME_FIELD(py_object, references, PyObject, ob_refcnt);
SAME_FIELD(py_object, type, PyObject, ob_type);
SAME(sizeof(struct py_method), sizeof(PyMethodDef));
SAME_FIELD(py_method, name, PyMethodDef, ml_name);
SAME_FIELD(py_method, function, PyMethodDef, ml_meth);
SAME_FIELD(py_method, flags, PyMethodDef, ml_flags);
SAME_FIELD(py_c_function, method, PyCFunctionObject, m_ml);
SAME_FIELD(py_c_function, self, PyCFunctionObject, m_self);
SAME_FIELD(py_c_function, vectorcall, PyCFunctionObject, vectorcall);
SAME_FIELD(py_method_descriptor, method, PyMethodDescrObject, d_method);
SAME(sizeof(struct py_module), sizeof(PyModuleDef));
SAME_FIELD(py_module, name, PyModuleDef, m_name);
SAME_FIELD(py_module, state_size, PyModuleDef, m_size);
SAME_FIELD(py_module, methods, PyModuleDef, m_methods);
SAME(__builtin_types_compatible_p(py_vectorcall *, vectorcallfunc), 1);

SAME(PY_TAKES_TUPLE, METH_VARARGS);
SAME(PY_TAKES_KEYWORDS, METH_KEYWORDS);
SAME(PY_TAKES_NOTHING, METH_NOARGS);
SAME(PY_TAKES_ONE, METH_O);
SAME(PY_CODE_HAS_VARARGS, CO_VARARGS);
SAME(PY_CODE_HAS_VARKEYWORDS, CO_VARKEYWORDS);
SAME(PY_ON_CALL, PyTrace_CALL);
SAME(PY_ON_RETURN, PyTrace_RETURN);
SAME(PY_ON_C_CALL, PyTrace_C_CALL);
SAME(PY_ON_C_EXCEPTION, PyTrace_C_EXCEPTION);
SAME(PY_ON_C_RETURN, PyTrace_C_RETURN);
SAME(PY_IS_A_CLASS, Py_TPFLAGS_TYPE_SUBCLASS);
SAME(PY_MODULE_API_VERSION, PYTHON_API_VERSION);
SAME(PY_EQUAL, Py_EQ);
#endif
