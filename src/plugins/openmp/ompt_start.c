/* How LLVM's and Intel's runtimes find us. They take one tool, so the user's own comes first. */
#include <stdlib.h>

#include "plugins/openmp/ompt.h"
#include "plugins/openmp/scopes.h"
#include "runtime/next.h"

typedef struct tool_start *start_function(unsigned version, const char *runtime_version);

/* The program gets the answer that it gets alone. */
static int on_control(void)
{
    return CONTROL_NO_TOOL;
}

static int initialize(tool_lookup *lookup, int initial_device UNUSED, union tool_data *data UNUSED)
{
    tool_set_callback *set = (tool_set_callback *)lookup("ompt_set_callback");

    if (!set)
        return 0;
    ompt_own_site = runtime->site((const char *)set + 1);
    set(ON_CONTROL_TOOL, (tool_function *)on_control);
    ompt_follow_host(set);
    ompt_follow_targets(set);
    return 1;
}

static void finalize(union tool_data *data UNUSED)
{
}

/* The runtime goes on to these if it gets no tool from us. Under TSan it loads Archer. */
static bool another_tool_waits(void)
{
    extern __attribute__((weak, visibility("default"))) void tsan_init(void) __asm__("__tsan_init");
    const char *named = getenv("OMP_TOOL_LIBRARIES");

    return (named && *named) || tsan_init;
}

__asm__(".symver start_tool,ompt_start_tool@VERSION");
EXPORT start_function start_tool;
EXPORT struct tool_start *start_tool(unsigned version, const char *runtime_version)
{
    static struct tool_start ours = {initialize, finalize, {0}};
    start_function *next = next_definition("ompt_start_tool", NULL);
    struct tool_start *theirs = next ? next(version, runtime_version) : NULL;

    if (!regions_start())
        return theirs;
    if (!theirs && !another_tool_waits())
        return &ours;
    runtime->note(false, "OpenMP regions",
                  "the program has an OMPT tool of its own, and the runtime takes only one",
                  "run it without that tool, OMP_TOOL_LIBRARIES or ThreadSanitizer");
    return theirs;
}
