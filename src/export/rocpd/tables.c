/* Readers join the tables of several files with `SELECT *`, so the order of columns matters. */
#include <string.h>

#include "base/bytes.h"
#include "export/rocpd/schema.h"

#define INTEGER(name) name " INTEGER, "
#define REQUIRED(name) name " INTEGER NOT NULL, "
#define BIGINT(name) name " BIGINT, "
#define TEXT(name) name " TEXT, "
#define JSON(name) name " JSONB NOT NULL DEFAULT \"{}\""
#define ONE_OF(name, choices) name " TEXT CHECK (\"" name "\" IN (" choices ")), "
#define LINK(name, table) name " INTEGER >" table ", "
#define REQUIRED_LINK(name, table) name " INTEGER NOT NULL >" table ", "

#define NODE REQUIRED_LINK("nid", "info_node")
#define PROCESS REQUIRED_LINK("pid", "info_process")
#define THREAD LINK("tid", "info_thread")
#define AGENT LINK("agent_id", "info_agent")
#define EVENT LINK("event_id", "event")
#define NAME REQUIRED_LINK("name_id", "string")
#define QUEUE_AND_STREAM LINK("queue_id", "info_queue") LINK("stream_id", "info_stream")
#define SPAN "start BIGINT NOT NULL, end BIGINT NOT NULL, "
#define XYZ(name) INTEGER(name "_x") INTEGER(name "_y") INTEGER(name "_z")
#define EXTDATA JSON("extdata")

/* clang-format off */
const struct rocpd_layout rocpd_layouts[ROCPD_TABLE_COUNT] = {
    [ROCPD_METADATA] = {"metadata", "tag TEXT NOT NULL, value TEXT NOT NULL", "tag, value"},
    [ROCPD_STRING] = {"string", "string TEXT NOT NULL UNIQUE", "string"},
    [ROCPD_NODE] = {"info_node",
        "hash BIGINT NOT NULL UNIQUE, machine_id TEXT NOT NULL UNIQUE, " TEXT("system_name")
        TEXT("hostname") TEXT("release") TEXT("version") TEXT("hardware_name") "domain_name TEXT",
        "hash, machine_id, system_name, hostname"},
    [ROCPD_PROCESS] = {"info_process",
        NODE INTEGER("ppid") REQUIRED("pid") BIGINT("init") BIGINT("fini") BIGINT("start")
        BIGINT("end") TEXT("command") JSON("environment") ", " EXTDATA,
        "nid, ppid, pid, start, end, command, extdata"},
    [ROCPD_THREAD] = {"info_thread",
        NODE INTEGER("ppid") PROCESS REQUIRED("tid") TEXT("name") BIGINT("start") BIGINT("end")
        EXTDATA,
        "nid, pid, tid, name"},
    [ROCPD_AGENT] = {"info_agent",
        NODE PROCESS ONE_OF("type", "'CPU', 'GPU'") INTEGER("absolute_index")
        INTEGER("logical_index") INTEGER("type_index") INTEGER("uuid") TEXT("name")
        TEXT("model_name") TEXT("vendor_name") TEXT("product_name") TEXT("user_name") EXTDATA,
        "nid, pid, type, absolute_index, logical_index, type_index, name, vendor_name, "
        "product_name, extdata"},
    [ROCPD_QUEUE] = {"info_queue", NODE PROCESS TEXT("name") EXTDATA, "nid, pid, name"},
    [ROCPD_STREAM] = {"info_stream", NODE PROCESS TEXT("name") EXTDATA, "nid, pid, name"},
    [ROCPD_PMC] = {"info_pmc",
        NODE PROCESS AGENT ONE_OF("target_arch", "'CPU', 'GPU'") "event_code INT, "
        INTEGER("instance_id") "name TEXT NOT NULL, symbol TEXT NOT NULL, " TEXT("description")
        "long_description TEXT DEFAULT \"\", " TEXT("component") "units TEXT DEFAULT \"\", "
        ONE_OF("value_type", "'ABS', 'ACCUM', 'RELATIVE'") TEXT("block") TEXT("expression")
        INTEGER("is_constant") INTEGER("is_derived") EXTDATA,
        "nid, pid, agent_id, target_arch, name, symbol, description, component, units, value_type, "
        "expression, is_constant, is_derived, extdata"},
    [ROCPD_CODE_OBJECT] = {"info_code_object",
        NODE PROCESS AGENT TEXT("uri") BIGINT("load_base") BIGINT("load_size") BIGINT("load_delta")
        ONE_OF("storage_type", "'FILE', 'MEMORY'") EXTDATA,
        "nid, pid, agent_id"},
    [ROCPD_KERNEL_SYMBOL] = {"info_kernel_symbol",
        NODE PROCESS REQUIRED_LINK("code_object_id", "info_code_object") TEXT("kernel_name")
        TEXT("display_name") INTEGER("kernel_object") INTEGER("kernarg_segment_size")
        INTEGER("kernarg_segment_alignment") INTEGER("group_segment_size")
        INTEGER("private_segment_size") INTEGER("sgpr_count") INTEGER("arch_vgpr_count")
        INTEGER("accum_vgpr_count") EXTDATA,
        "nid, pid, code_object_id, kernel_name, display_name"},
    [ROCPD_TRACK] = {"track",
        NODE LINK("pid", "info_process") THREAD LINK("name_id", "string") EXTDATA,
        "nid, pid, tid, name_id"},
    [ROCPD_EVENT] = {"event",
        LINK("category_id", "string") INTEGER("stack_id") INTEGER("parent_stack_id")
        INTEGER("correlation_id") JSON("call_stack") ", " JSON("line_info") ", " EXTDATA,
        "category_id, stack_id, parent_stack_id, correlation_id, call_stack, line_info"},
    [ROCPD_ARG] = {"arg",
        REQUIRED_LINK("event_id", "event") REQUIRED("position")
        "type TEXT NOT NULL, name TEXT NOT NULL, " TEXT("value") EXTDATA,
        "event_id, position, type, name, value"},
    [ROCPD_PMC_EVENT] = {"pmc_event",
        EVENT REQUIRED_LINK("pmc_id", "info_pmc")
        "value REAL DEFAULT 0.0, extdata JSONB DEFAULT \"{}\"",
        "event_id, pmc_id, value"},
    [ROCPD_REGION] = {"region",
        NODE PROCESS REQUIRED_LINK("tid", "info_thread") SPAN NAME EVENT EXTDATA,
        "nid, pid, tid, start, end, name_id, event_id"},
    [ROCPD_SAMPLE] = {"sample",
        REQUIRED_LINK("track_id", "track") "timestamp BIGINT NOT NULL, " EVENT EXTDATA,
        "track_id, timestamp, event_id, extdata"},
    /* rocpd requires the sizes of grids and workgroups. Here an unknown one is NULL. */
    [ROCPD_KERNEL_DISPATCH] = {"kernel_dispatch",
        NODE PROCESS THREAD REQUIRED_LINK("agent_id", "info_agent")
        REQUIRED_LINK("kernel_id", "info_kernel_symbol") REQUIRED("dispatch_id")
        REQUIRED_LINK("queue_id", "info_queue") REQUIRED_LINK("stream_id", "info_stream") SPAN
        INTEGER("private_segment_size") INTEGER("group_segment_size") XYZ("workgroup_size")
        XYZ("grid_size") LINK("region_name_id", "string") EVENT EXTDATA,
        "nid, pid, tid, start, end, queue_id, stream_id, region_name_id, event_id, "
        "agent_id, kernel_id, dispatch_id, private_segment_size, group_segment_size, "
        "workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z"},
    [ROCPD_MEMORY_COPY] = {"memory_copy",
        NODE PROCESS THREAD SPAN NAME LINK("dst_agent_id", "info_agent") INTEGER("dst_address")
        LINK("src_agent_id", "info_agent") INTEGER("src_address") REQUIRED("size") QUEUE_AND_STREAM
        LINK("region_name_id", "string") EVENT EXTDATA,
        "nid, pid, tid, start, end, queue_id, stream_id, region_name_id, event_id, "
        "name_id, src_agent_id, dst_agent_id, size"},
    [ROCPD_MEMORY_ALLOCATE] = {"memory_allocate",
        NODE PROCESS THREAD AGENT ONE_OF("type", "'ALLOC', 'FREE', 'REALLOC', 'RECLAIM'")
        ONE_OF("level", "'REAL', 'VIRTUAL', 'SCRATCH'") SPAN INTEGER("address") REQUIRED("size")
        QUEUE_AND_STREAM EVENT EXTDATA,
        "nid, pid, tid, start, end, event_id, agent_id, type, level, address, size"},
};
/* clang-format on */

static char *with_references(const char *columns, const char *suffix)
{
    byte_vec sql = {0};

    for (const char *arrow; (arrow = strchr(columns, '>'));) {
        size_t size = strcspn(arrow + 1, ",");
        char *reference = must_format("REFERENCES rocpd_%.*s%s (id) ON UPDATE CASCADE", (int)size,
                                      arrow + 1, suffix);

        bytes_add(&sql, columns, (size_t)(arrow - columns));
        bytes_add(&sql, reference, strlen(reference));
        free(reference);
        columns = arrow + 1 + size;
    }
    bytes_add(&sql, columns, strlen(columns) + 1);
    return (char *)sql.items;
}

void rocpd_define_tables(text_vec *statements, const char *guid, const char *suffix)
{
    char *guid_column = must_format("guid TEXT NOT NULL DEFAULT \"%s\", ", guid);

    for (size_t table = 0; table < ROCPD_TABLE_COUNT; table++) {
        const char *name = rocpd_layouts[table].name;
        char *columns = with_references(rocpd_layouts[table].columns, suffix);

        vec_push(statements,
                 must_format("CREATE TABLE rocpd_%s%s (id INTEGER NOT NULL PRIMARY KEY, %s%s)",
                             name, suffix, table == ROCPD_METADATA ? "" : guid_column, columns));
        vec_push(statements, must_format("CREATE VIEW rocpd_%s AS SELECT * FROM rocpd_%s%s", name,
                                         name, suffix));
        free(columns);
    }
    free(guid_column);
}
