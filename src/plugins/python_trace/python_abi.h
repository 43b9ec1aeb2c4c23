/*
 * What we use of CPython 3.9 to 3.14, so that one binary serves them all and needs no headers.
 * tests/programs/python_abi_check.c compiles this after each version's own Python.h.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

typedef struct _object PyObject;
typedef struct _typeobject PyTypeObject;
typedef struct _frame PyFrameObject;
typedef struct PyCodeObject PyCodeObject;
typedef struct _ts PyThreadState;
typedef struct _is PyInterpreterState;
typedef struct PyMethodDef PyMethodDef;
typedef struct PyModuleDef PyModuleDef;
typedef int (*Py_tracefunc)(PyObject *, PyFrameObject *, int, PyObject *);
typedef PyObject *py_vectorcall(PyObject *, PyObject *const *, size_t, PyObject *);

struct py_object {
    ssize_t references;
    PyTypeObject *type;
};

struct py_method {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};

struct py_c_function {
    struct py_object head;
    struct py_method *method;
    PyObject *self, *module, *weak_references;
    py_vectorcall *vectorcall;
};

struct py_method_descriptor {
    struct py_object head;
    PyObject *owner, *name, *qualified_name;
    struct py_method *method;
};

struct py_module {
    struct py_object head;
    void *base[3];
    const char *name, *doc;
    ssize_t state_size;
    struct py_method *methods;
    void *slots, *traverse, *clear, *free;
};

enum { PY_TAKES_TUPLE = 1, PY_TAKES_KEYWORDS = 2, PY_TAKES_NOTHING = 4, PY_TAKES_ONE = 8 };
enum { PY_CODE_HAS_VARARGS = 4, PY_CODE_HAS_VARKEYWORDS = 8 };
enum { PY_ON_CALL = 0, PY_ON_RETURN = 3, PY_ON_C_CALL, PY_ON_C_EXCEPTION, PY_ON_C_RETURN };
#define PY_IS_A_CLASS (1UL << 31)
#define PY_MODULE_API_VERSION 1013
/* For an object that must never be freed. */
#define PY_STATIC_REFERENCES (1L << 30)

#pragma GCC visibility push(default)

extern PyObject _Py_NoneStruct;
extern PyObject *PyExc_ImportError, *PyExc_OSError, *PyExc_RuntimeError, *PyExc_TypeError;
extern PyTypeObject PyBool_Type, PyCFunction_Type, PyCMethod_Type, PyClassMethod_Type, PyFloat_Type,
    PyFunction_Type, PyLong_Type, PyMethodDescr_Type, PyProperty_Type, PyStaticMethod_Type,
    PyUnicode_Type;

const char *Py_GetVersion(void);
int Py_IsInitialized(void);
int Py_GetRecursionLimit(void);
void Py_SetRecursionLimit(int);
void Py_IncRef(PyObject *);
void Py_DecRef(PyObject *);
int PyArg_ParseTuple(PyObject *, const char *, ...);
PyObject *PyBool_FromLong(long);
char *PyBytes_AsString(PyObject *);
PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *, PyObject *);
PyObject *PyDict_New(void);
int PyDict_DelItem(PyObject *, PyObject *);
PyObject *PyDict_GetItem(PyObject *, PyObject *);
PyObject *PyDict_GetItemString(PyObject *, const char *);
int PyDict_SetItem(PyObject *, PyObject *, PyObject *);
void PyErr_Clear(void);
PyObject *PyErr_Format(PyObject *, const char *, ...);
PyObject *PyErr_NoMemory(void);
PyObject *PyErr_Occurred(void);
PyFrameObject *PyEval_GetFrame(void);
PyObject *PyEval_GetGlobals(void);
void PyEval_SetProfile(Py_tracefunc, PyObject *);
PyCodeObject *PyFrame_GetCode(PyFrameObject *);
PyObject *PyImport_ImportModule(const char *);
PyInterpreterState *PyInterpreterState_Get(void);
PyInterpreterState *PyInterpreterState_Main(void);
PyThreadState *PyInterpreterState_ThreadHead(PyInterpreterState *);
PyThreadState *PyThreadState_Next(PyThreadState *);
PyObject *PyList_GetItem(PyObject *, ssize_t);
ssize_t PyList_Size(PyObject *);
long PyLong_AsLong(PyObject *);
void *PyLong_AsVoidPtr(PyObject *);
PyObject *PyLong_FromVoidPtr(void *);
PyObject *PyMapping_Values(PyObject *);
int PyModule_AddIntConstant(PyObject *, const char *, long);
int PyModule_AddStringConstant(PyObject *, const char *, const char *);
PyObject *PyModule_Create2(PyModuleDef *, int);
PyObject *PyObject_CallFunction(PyObject *, const char *, ...);
PyObject *PyObject_CallMethod(PyObject *, const char *, const char *, ...);
PyObject *PyObject_GetAttrString(PyObject *, const char *);
PyObject *PyObject_GetItem(PyObject *, PyObject *);
PyObject *PyObject_Repr(PyObject *);
int PyObject_RichCompareBool(PyObject *, PyObject *, int);
PyObject *PySys_GetObject(const char *);
PyObject *PyTuple_GetItem(PyObject *, ssize_t);
ssize_t PyTuple_Size(PyObject *);
unsigned long PyType_GetFlags(PyTypeObject *);
int PyType_IsSubtype(PyTypeObject *, PyTypeObject *);
PyObject *PyUnicode_AsEncodedString(PyObject *, const char *, const char *);
const char *PyUnicode_AsUTF8(PyObject *);
int PyUnicode_Compare(PyObject *, PyObject *);
int PyUnicode_FSConverter(PyObject *, void *);
PyObject *PyUnicode_FromFormat(const char *, ...);
PyObject *PyUnicode_FromString(const char *);
PyObject *PyUnicode_Substring(PyObject *, ssize_t, ssize_t);

#if defined(PY_VERSION_HEX) && PY_VERSION_HEX < 0x030d0000
int PyArg_ParseTupleAndKeywords(PyObject *, PyObject *, const char *, char **, ...);
#else
int PyArg_ParseTupleAndKeywords(PyObject *, PyObject *, const char *, char *const *, ...);
#endif

/* Each of these is null in the versions that lack it. */
#if !defined(PY_VERSION_HEX) || PY_VERSION_HEX < 0x030c0000
__attribute__((weak)) ssize_t _PyEval_RequestCodeExtraIndex(void (*)(void *));
__attribute__((weak)) int _PyCode_GetExtra(PyObject *, ssize_t, void **);
__attribute__((weak)) int _PyCode_SetExtra(PyObject *, ssize_t, void *);
__attribute__((weak)) int _PyEval_SetProfile(PyThreadState *, Py_tracefunc, PyObject *);
#endif
__attribute__((weak)) ssize_t PyUnstable_Eval_RequestCodeExtraIndex(void (*)(void *));
__attribute__((weak)) int PyUnstable_Code_GetExtra(PyObject *, ssize_t, void **);
__attribute__((weak)) int PyUnstable_Code_SetExtra(PyObject *, ssize_t, void *);
__attribute__((weak)) PyObject *PyFrame_GetVar(PyFrameObject *, PyObject *);

#pragma GCC visibility pop

#define PY_NONE (&_Py_NoneStruct)
#define PY_EQUAL 2

static inline PyTypeObject *py_type(const void *object)
{
    return ((const struct py_object *)object)->type;
}
