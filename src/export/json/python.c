#include "export/json/python.h"

#include "analysis/python_profile.h"
#include "export/json/values.h"

static json_t *line_row(const struct python_line *line, json_t *waiting)
{
    json_t *kernels = json_array();

    vec_each (kernel, &line->by_kernel)
        json_array_append_new(kernels, OBJECT({"name", string(kernel->label->name)},
                                              {"calls", count(kernel->sum.calls)},
                                              {"total_s", seconds(kernel->sum.ns)}));
    return OBJECT(
        {"file", string(line->file)}, {"line", line->line ? count(line->line) : json_null()},
        {"function", string(line->function->name)}, {"is_own", json_boolean(line->is_own)},
        {"total_s", seconds(python_line_ns(line))}, {"python_s", seconds(line->python_ns)},
        {"native_s", seconds(line->native_ns)}, {"wait_s", waiting},
        {"kernels", count(line->kernels.calls)}, {"kernel_s", seconds(line->kernels.ns)},
        {"indirect_kernels", count(line->indirect_kernels)}, {"copies", count(line->copies.calls)},
        {"copy_s", seconds(line->copies.ns)}, {"by_kernel", kernels});
}

json_t *json_python_line(const void *item)
{
    return line_row(item, json_null());
}

json_t *json_python_line_with_waits(const void *item)
{
    const struct python_line *line = item;

    return line_row(line, seconds(line->wait_ns));
}
