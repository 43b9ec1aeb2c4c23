#include "export/json/critical.h"

#include "export/json/values.h"

static json_t *step_row(const struct path_step *step)
{
    const struct function *function = step->function;
    const char *kind = function                                          ? "function"
                       : step->gpu_work->category == CATEGORY_GPU_KERNEL ? "kernel"
                                                                         : "copy";

    return OBJECT(
        {"kind", string(kind)}, {"name", string(function ? function->name : step->gpu_work->name)},
        {"module", known_string(function ? basename(function->module) : NULL)},
        {"time_s", seconds(step->ns)}, {"gain_s", function ? seconds(step->gain_ns) : json_null()});
}

json_t *json_of_critical_path(const struct profile *profile)
{
    const struct critical_path *path = &profile->critical;

    if (!path->is_known)
        return json_null();

    json_t *steps = json_array();
    vec_each (step, &path->steps)
        json_array_append_new(steps, step_row(step));
    return OBJECT({"steps", steps}, {"other_s", seconds(path->rest_ns)});
}
