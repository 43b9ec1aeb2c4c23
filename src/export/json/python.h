/* The rows of Python lines in the JSON report. */
#pragma once

#include <jansson.h>

/* Both take a `struct python_line`. Without waits, the waiting time is null. */
json_t *json_python_line(const void *item);
json_t *json_python_line_with_waits(const void *item);
