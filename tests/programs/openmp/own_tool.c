/* A user's OMPT tool. */
#include <stdio.h>

#include "plugins/openmp/ompt_abi.h"

static int initialize(tool_lookup *lookup, int device, union tool_data *data)
{
    (void)lookup, (void)device, (void)data;
    return puts("the user's tool has started") >= 0;
}

static void finalize(union tool_data *data)
{
    (void)data;
}

struct tool_start *ompt_start_tool(void)
{
    static struct tool_start tool = {initialize, finalize, {0}};

    return &tool;
}
