/* The difference between a table and an earlier run's JSON. */
#pragma once

#include <jansson.h>

#include "export/timemory/table.h"

/* Keeps only the rows that both have. Roots of regions match whatever the executables are called.
 */
void table_subtract(struct table *table, json_t *earlier);
