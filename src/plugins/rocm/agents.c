/* The SDK's GPUs. Their handles differ from run to run, so each is made known by its PCI address.
 */
#include <stdlib.h>

#include "plugins/rocm/rocm.h"

static struct gpu {
    uint64_t agent;
    struct gpu_identity identity;
    _Atomic bool is_announced;
} * gpus;
static size_t gpu_count;

/* Names are empty when the render node cannot be opened. */
static const char *name_of(const struct rocp_agent *agent)
{
    if (agent->product && *agent->product)
        return agent->product;
    return agent->architecture && *agent->architecture ? agent->architecture : "AMD GPU";
}

static int take_agents(uint32_t version, const void **agents, size_t count, void *unused)
{
    (void)version, (void)unused;
    gpus = count ? calloc(count, sizeof(*gpus)) : NULL;
    for (size_t i = 0; gpus && i < count; i++) {
        const struct rocp_agent *agent = sdk_payload(agents[i], sizeof(*agent));

        if (!agent || agent->type != ROCP_AGENT_GPU)
            continue;
        gpus[gpu_count].agent = agent->id;
        gpus[gpu_count++].identity = (struct gpu_identity){
            .ordinal = (uint32_t)agent->number,
            .pci =
                gpu_pci(agent->domain, agent->location >> 8, agent->location >> 3, agent->location),
            .name = name_of(agent),
            .vendor = "AMD",
        };
    }
    return ROCP_OK;
}

bool agents_start(void)
{
    return sdk_succeeded(sdk.query_available_agents(ROCP_AGENT_VERSION_0, take_agents,
                                                    sizeof(struct rocp_agent), NULL),
                         "list the GPUs");
}

static struct gpu *gpu_of(uint64_t agent)
{
    for (size_t i = 0; i < gpu_count; i++)
        if (gpus[i].agent == agent)
            return &gpus[i];
    return NULL;
}

/* The SDK lists the node's GPUs, also those that the process may not see, so only use counts. */
uint32_t agents_device(uint64_t agent)
{
    struct gpu *gpu = gpu_of(agent);

    if (!gpu)
        return GPU_NO_DEVICE;
    if (!gpu->is_announced && !atomic_exchange(&gpu->is_announced, true))
        runtime->device(&gpu->identity);
    return gpu->identity.ordinal;
}

uint64_t agents_pci(uint64_t agent)
{
    const struct gpu *gpu = gpu_of(agent);

    return gpu ? gpu->identity.pci : 0;
}

void agents_restart_alone(void)
{
    for (size_t i = 0; i < gpu_count; i++)
        gpus[i].is_announced = false;
}
