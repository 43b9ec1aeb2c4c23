/* Names such as `Model.forward`. They are new references, or NULL if there is no memory. */
#pragma once

#include "plugins/python_trace/objects.h"

/* Of the code that is running on this thread. */
PyObject *qualified_name_of_code(PyObject *code);
PyObject *qualified_name_of_c(PyObject *callable);
