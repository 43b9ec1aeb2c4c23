/* The sets of ranks and threads that findings name. */
#pragma once

#include "base/vec.h"

/* Sorts them, and keeps each once. */
void ids_make_set(id_vec *ids);
/* A set in a few words, as in "ranks 0-3, 8 and 5 more". Allocated. */
char *ids_text(const id_vec *ids, const char *one, const char *many);
