#include "devices/counterparts.h"

#include <strings.h>

#include "base/common.h"

static const struct {
    const char *amd, *nvidia;
} pairs[] = {
    {"SQ_WAVES", "tpc__warps_launched_shader_cs"},
    {"SQ_CYCLES", "sm__cycles_elapsed"},
    {"SQ_BUSY_CU_CYCLES", "sm__cycles_active"},
    {"SQ_WAVE_CYCLES", "sm__warps_active_realtime"},
    {"SQ_INSTS", "sm__inst_executed_realtime"},
    {"SQ_INSTS_SALU", "sm__inst_executed_pipe_uniform"},
    {"GRBM_COUNT", "gr__cycles_elapsed"},
    {"GRBM_GUI_ACTIVE", "gr__cycles_active"},
    {"TCC_REQ", "lts__t_requests"},
    {"TCC_HIT", "LTS.TriageCompute.lts__average_t_sector_hit_rate_realtime"},
    {"TCC_MISS", "LTS.TriageCompute.lts__average_t_sector_hit_rate_realtime"},
    {"FETCH_SIZE", "dram__bytes_read"},
    {"WRITE_SIZE", "dram__bytes_write"},
};

const char *counter_counterpart(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        if (!strcasecmp(name, pairs[i].amd))
            return pairs[i].nvidia;
        if (!strcasecmp(name, pairs[i].nvidia))
            return pairs[i].amd;
    }
    return NULL;
}
