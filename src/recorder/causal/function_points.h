/* Makes progress points of the functions that --progress names, with a probe at each one's entry.
 */
#pragma once

#include "binary/patch/choice.h"

struct catalog;

bool function_points_are_wanted(const struct settings *settings);
/* It remembers what it has seen, so only one thread may use it at a time. */
struct function_points *function_points_create(const struct settings *settings);

/* As choice_plan_module, with no verdicts. The label of each site is its point's name. */
int function_points_plan(struct function_points *points, struct planned_module *module,
                         const struct choice *choice, int fd, const char *path, bool is_executable);
/* That module has probes of its own, and can take no more. */
void function_points_pass_over(struct function_points *points, const char *path);
/* At the end of a run: a note for each name whose calls were not counted, or not all. */
void function_points_explain(const struct function_points *points, struct catalog *catalog);
