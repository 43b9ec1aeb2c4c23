/*
 * Stands in for an OpenMP runtime with a device. It starts the tool, and reports three target
 * regions with the callbacks, and in the order, that LLVM's libomptarget does from version 17.
 */
#include <stddef.h>

#include "plugins/openmp/ompt_abi.h"

typedef void on_target(int, int, int, void *, void *, void *, const void *);
typedef void on_data(int, void *, void *, void *, int, void *, int, void *, int, size_t,
                     const void *);
typedef void on_submit(int, void *, void *, unsigned);

extern __attribute__((weak)) struct tool_start *ompt_start_tool(unsigned, const char *);

static tool_function *callbacks[64];

static int set_callback(int event, tool_function *callback)
{
    callbacks[event] = callback;
    return 5;
}

static tool_function *lookup(const char *name)
{
    (void)name;
    return (tool_function *)set_callback;
}

static void operate(int operation, size_t bytes)
{
    for (int end = SCOPE_BEGIN; end <= SCOPE_END; end++)
        ((on_data *)callbacks[ON_TARGET_DATA])(end, 0, 0, 0, operation, 0, 1, 0, 0, bytes, 0);
}

int main(void)
{
    struct tool_start *tool = ompt_start_tool ? ompt_start_tool(201611, "stand-in") : NULL;

    if (!tool || !tool->initialize(lookup, 1, &tool->data))
        return 0;
    for (int round = 0; round < 3; round++) {
        ((on_target *)callbacks[ON_TARGET])(TARGET_RUN, SCOPE_BEGIN, 0, 0, 0, 0, 0);
        operate(DATA_ALLOCATE, 8000);
        operate(DATA_TO, 8000);
        ((on_submit *)callbacks[ON_TARGET_SUBMIT])(SCOPE_BEGIN, 0, 0, 1);
        ((on_submit *)callbacks[ON_TARGET_SUBMIT])(SCOPE_END, 0, 0, 1);
        operate(DATA_FROM | DATA_ASYNC, 8000);
        operate(DATA_DELETE, 0);
        ((on_target *)callbacks[ON_TARGET])(TARGET_RUN, SCOPE_END, 0, 0, 0, 0, 0);
    }
    return 0;
}
