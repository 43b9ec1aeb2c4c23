/* What has been decided about each function: whether its calls are regions, and their label. */
#pragma once

#include "plugins/python_trace/objects.h"

/* In a label, where each call's arguments go. */
#define ARGUMENTS_MARK "\x01"
#define RECENT_FUNCTIONS 4096

enum verdict { VERDICT_TRACE, VERDICT_SKIP, VERDICT_PRUNE };

struct function {
    const void *key; /* its code object, or its struct py_method */
    unsigned round;  /* of the `choose` that decided; 0 before any has */
    enum verdict verdict;
    char *label;
    uint32_t name; /* 0 unless the name is all that a call needs to begin */
};

/* Only decided functions are here, each with a copy of what a call needs. */
extern struct recent_function {
    const void *key;
    struct function *function;
    uint32_t name;
} recent_functions[RECENT_FUNCTIONS];

static inline struct recent_function *recent_slot(const void *key)
{
    return &recent_functions[(uintptr_t)key / 16 % RECENT_FUNCTIONS];
}

/* 1 if earlier decisions were forgotten, 0 if they hold, and -1 with an exception. */
int functions_configure(PyObject *choose, bool annotates);
bool functions_are_annotated(void);
/* These two run `choose` the first time, so other threads may run. NULL with an exception. */
struct function *function_of_code(PyObject *code);
struct function *function_of_c(PyObject *callable);
/* Never runs `choose`. */
bool code_is_skipped(PyObject *code);

/* What stands for a function written in C; NULL for any other callable. */
static inline struct py_method *method_of(PyObject *callable)
{
    PyTypeObject *type = py_type(callable);

    if (type == &PyCFunction_Type || type == &PyCMethod_Type)
        return ((struct py_c_function *)callable)->method;
    return type == &PyMethodDescr_Type ? ((struct py_method_descriptor *)callable)->method : NULL;
}
