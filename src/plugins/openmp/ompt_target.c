/* Target offload, as the host sees it. What a GPU then does comes from its vendor's plug-in. */
#include "plugins/openmp/ompt.h"
#include "plugins/openmp/scopes.h"

static void end_target(void)
{
    if (scope_return_to(IN_TARGET))
        scope_close();
}

static void begin_target(enum region region, uint64_t site)
{
    struct scope *scope = scope_open(IN_TARGET, region, site);

    if (scope)
        scope->target_site = site;
}

/* The steps of a construct have its place. */
static uint64_t site_of_step(const void *address)
{
    return scope_is(IN_TARGET) ? innermost->target_site : scope_site(address);
}

static void on_target(int kind, int endpoint, int device UNUSED, union tool_data *task UNUSED,
                      union tool_data *target_task UNUSED, union tool_data *target UNUSED,
                      const void *address)
{
    static const uint8_t regions[TARGET_NOWAIT] = {
        [TARGET_RUN] = REGION_TARGET,
        [TARGET_ENTER] = REGION_ENTER_DATA,
        [TARGET_EXIT] = REGION_EXIT_DATA,
        [TARGET_UPDATE] = REGION_UPDATE,
    };

    if (endpoint & SCOPE_BEGIN)
        begin_target(regions[(unsigned)kind % TARGET_NOWAIT], scope_site(address));
    if (endpoint & SCOPE_END)
        end_target();
}

static void on_data(int endpoint, union tool_data *target_task UNUSED,
                    union tool_data *target UNUSED, uint64_t *id UNUSED, int operation,
                    void *from UNUSED, int from_device UNUSED, void *to UNUSED,
                    int to_device UNUSED, size_t bytes, const void *address)
{
    static const uint8_t regions[DATA_ASYNC] = {
        [DATA_ALLOCATE] = REGION_ALLOCATE,
        [DATA_TO] = REGION_TO_DEVICE,
        [DATA_FROM] = REGION_FROM_DEVICE,
        [DATA_DELETE] = REGION_DELETE,
    };
    enum region region = regions[(unsigned)operation % DATA_ASYNC];

    if (!region)
        return;
    if (endpoint & SCOPE_BEGIN) {
        const struct wire_argument size = {"bytes", NULL, ARGUMENT_UNSIGNED, bytes};
        uint64_t site = site_of_step(address);

        runtime->arguments(&size, region != REGION_DELETE);
        begin_target(region, site);
    }
    if (endpoint & SCOPE_END)
        end_target();
}

static void on_submit(int endpoint)
{
    if (endpoint & SCOPE_BEGIN)
        begin_target(REGION_SUBMIT, site_of_step(NULL));
    if (endpoint & SCOPE_END)
        end_target();
}

void ompt_follow_targets(tool_set_callback *set)
{
    set(ON_TARGET, (tool_function *)on_target);
    set(ON_TARGET_DATA, (tool_function *)on_data);
    set(ON_TARGET_SUBMIT, (tool_function *)on_submit);
}
