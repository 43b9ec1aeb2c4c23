/* Compiles only if our declarations of AMD SMI agree with amdsmi.h. */
#include <amd_smi/amdsmi.h>
#include <stdbool.h>
#include <stddef.h>

#include "devices/amd/metrics_table.h"
#include "devices/amd/smi_abi.h"

#define SAME(a, b) _Static_assert((long)(a) == (long)(b), #a)
#define BY_VERSION(in_26, in_27) (AMDSMI_LIB_VERSION_MAJOR == 26 ? (in_26) : (in_27))
#define MEMBER_SIZE(type, member) sizeof(((type *)0)->member)

SAME(AMDSMI_LIB_VERSION_MAJOR, BY_VERSION(26, 27));
SAME(SMI_OK, AMDSMI_STATUS_SUCCESS);
SAME(SMI_START_GPUS, AMDSMI_INIT_AMD_GPUS);
SAME(SMI_VRAM, AMDSMI_MEM_TYPE_VRAM);
SAME(sizeof(struct smi_version), sizeof(amdsmi_version_t));
SAME(offsetof(struct smi_version, major), offsetof(amdsmi_version_t, major));
SAME(offsetof(struct smi_version, minor), offsetof(amdsmi_version_t, minor));
SAME(offsetof(struct smi_version, release), offsetof(amdsmi_version_t, release));
SAME(sizeof(amdsmi_bdf_t), sizeof(uint64_t));
SAME(sizeof(amdsmi_gpu_metrics_t) <= MEMBER_SIZE(struct metrics_table, bytes), true);
SAME(SMI_PARTITIONS, AMDSMI_MAX_NUM_XCP);
SAME(AMDSMI_LIB_VERSION_MINOR > SMI_LAST_KNOWN_MINOR ||
         sizeof(amdsmi_gpu_xcp_metrics_t) ==
             BY_VERSION(SMI_PARTITION_SIZE_26, SMI_PARTITION_SIZE_27),
     true);

#define SAME_MEMBER(field, member, width, count, is_by_partition, offset_26, offset_27) \
    SAME(offsetof(amdsmi_gpu_metrics_t, member), BY_VERSION(offset_26, offset_27)); \
    SAME(MEMBER_SIZE(amdsmi_gpu_metrics_t, member), (width) * (count));
SMI_METRICS(SAME_MEMBER)

#define IS_DECLARED(name, parameters) SAME(sizeof(&amdsmi_##name), sizeof(void *));
SMI_FUNCTIONS(IS_DECLARED)
