/* Shares out the lateness at each call site among the functions or regions that explain it. */
#pragma once

#include "analysis/parallel/lateness.h"

/* Fills in `parallel->delays`. Every member of the team calls this. */
void delays_find(struct parallel *parallel, const struct profile *profile,
                 const struct survey *given, const lateness_vec *lateness);
