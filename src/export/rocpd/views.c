/* The views that people query. A file has one guid, so ids alone join its rows. */
#include "export/rocpd/schema.h"

/* The table that a view lists is always `x`. */
#define STRING(id) "(SELECT string FROM rocpd_string WHERE id = " id ")"
#define CATEGORY STRING("e.category_id") " AS category"
#define SPAN "x.start, x.end, x.end - x.start AS duration"
#define LINEAGE "e.stack_id, e.parent_stack_id, e.correlation_id AS corr_id"
#define DETAILS "x.event_id, " LINEAGE ", e.extdata, e.call_stack, e.line_info"
#define MACHINE \
    "x.nid, n.machine_id, n.system_name, n.hostname, n.release AS system_release, " \
    "n.version AS system_version, x.guid, x.ppid"
#define AGENT(row, prefix) \
    row ".absolute_index AS " prefix "_abs_index, " row ".logical_index AS " prefix \
        "_log_index, " row ".type_index AS " prefix "_type_index, " row ".type AS " prefix "_type"
#define SIZES(of) "x." of "_x, x." of "_y, x." of "_z, x." of "_x * x." of "_y * x." of "_z AS " of
#define EXTRA(key, column) "json_extract(x.extdata, '$." key "') AS " column

#define WITH_EVENT " JOIN rocpd_event e ON e.id = x.event_id"
#define WITH_NODE " JOIN rocpd_info_node n ON n.id = x.nid"
#define WITH_PROCESS " JOIN rocpd_info_process p ON p.id = x.pid"
#define WITH_OWNERS WITH_EVENT WITH_PROCESS " LEFT JOIN rocpd_info_thread t ON t.id = x.tid"
#define WITH_AGENT " LEFT JOIN rocpd_info_agent a ON a.id = x.agent_id"
#define WITH_SYMBOL " JOIN rocpd_info_kernel_symbol k ON k.id = x.kernel_id"
#define WITH_STREAM \
    " LEFT JOIN rocpd_info_queue q ON q.id = x.queue_id" \
    " LEFT JOIN rocpd_info_stream s ON s.id = x.stream_id"

#define GPU_CALLS "regions WHERE category IN ('gpu_api', 'rocm_hip_api')"
#define ALL_TIMED(name) \
    "(SELECT " name " AS name, duration FROM kernels UNION ALL SELECT " name \
    ", duration FROM memory_copies UNION ALL SELECT " name ", duration FROM regions)"
#define TOP_OF(rows) \
    "SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration, " \
    "avg(duration) / 1e3 AS average, 100 * total(duration) / sum(total(duration)) OVER () " \
    "AS percentage FROM " rows " GROUP BY name ORDER BY total_duration DESC"

/* clang-format off */
static const struct {
    const char *name, *query;
} views[] = {
    {"processes",
     "SELECT " MACHINE ", x.pid, x.init, x.start, x.end, x.fini, x.command, " EXTRA("rank", "rank")
     " FROM rocpd_info_process x" WITH_NODE},
    {"threads",
     "SELECT " MACHINE ", p.pid, x.tid, x.start, x.end, x.name"
     " FROM rocpd_info_thread x" WITH_NODE WITH_PROCESS},
    {"regions",
     "SELECT x.id, x.guid, " CATEGORY ", " STRING("x.name_id") " AS name, x.nid, p.pid, t.tid, "
     SPAN ", " DETAILS " FROM rocpd_region x" WITH_OWNERS},
    {"region_args",
     "SELECT x.id, x.guid, x.nid, p.pid, g.type, g.name, g.value"
     " FROM rocpd_region x JOIN rocpd_arg g USING (event_id)" WITH_PROCESS},
    {"samples",
     "SELECT x.id, x.guid, " CATEGORY ", " STRING("r.name_id") " AS name, r.nid, p.pid, t.tid, "
     "x.timestamp, " DETAILS ", " EXTRA("weight_ns", "weight_ns") ", "
     EXTRA("count", "event_count")
     " FROM rocpd_sample x" WITH_EVENT " JOIN rocpd_track r ON r.id = x.track_id"
     " JOIN rocpd_info_process p ON p.id = r.pid LEFT JOIN rocpd_info_thread t ON t.id = r.tid"},
    {"sample_regions",
     "SELECT id, guid, category, name, nid, pid, tid, timestamp AS start, timestamp AS \"end\", "
     "0 AS duration, event_id, stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info"
     " FROM samples"},
    {"regions_and_samples", "SELECT * FROM regions UNION ALL SELECT * FROM sample_regions"},
    {"events_args",
     "SELECT x.event_id, " CATEGORY ", e.stack_id, e.parent_stack_id, e.correlation_id, "
     "x.position AS arg_position, x.type AS arg_type, x.name AS arg_name, x.value AS arg_value, "
     "e.call_stack, e.line_info, x.extdata FROM rocpd_arg x" WITH_EVENT},
    {"stream_args",
     "SELECT x.id AS argument_id, x.event_id, x.position AS arg_position, x.type AS arg_type, "
     "x.value AS arg_value, s.id AS stream_id, s.nid, p.pid, s.name AS stream_name, s.extdata"
     " FROM rocpd_arg x JOIN rocpd_info_stream s ON s.id = json_extract(x.extdata, '$.stream_id')"
     " JOIN rocpd_info_process p ON p.id = s.pid WHERE x.name = 'stream'"},
    {"code_objects",
     "SELECT x.id, x.guid, x.nid, p.pid, a.absolute_index AS agent_abs_index, x.uri, x.load_base, "
     "x.load_size, x.load_delta, x.storage_type AS storage_type_str, "
     EXTRA("size", "code_object_size") ", " EXTRA("storage_type", "storage_type") ", "
     EXTRA("memory_base", "memory_base") ", " EXTRA("memory_size", "memory_size")
     " FROM rocpd_info_code_object x" WITH_PROCESS WITH_AGENT},
    {"kernel_symbols",
     "SELECT x.id, x.guid, x.nid, p.pid, x.code_object_id, x.kernel_name, x.display_name, "
     "x.kernel_object, x.kernarg_segment_size, x.kernarg_segment_alignment, x.group_segment_size, "
     "x.private_segment_size, x.sgpr_count, x.arch_vgpr_count, x.accum_vgpr_count, "
     EXTRA("size", "kernel_symbol_size") ", x.id AS kernel_id, "
     EXTRA("kernel_code_entry_byte_offset", "kernel_code_entry_byte_offset") ", "
     "x.display_name AS formatted_kernel_name, x.display_name AS demangled_kernel_name, "
     EXTRA("truncated_kernel_name", "truncated_kernel_name") ", "
     EXTRA("kernel_address.handle", "kernel_address")
     " FROM rocpd_info_kernel_symbol x" WITH_PROCESS},
    {"kernels",
     "SELECT x.id, x.guid, t.tid, " CATEGORY ", " STRING("x.region_name_id") " AS region, "
     "k.display_name AS name, x.nid, p.pid, " AGENT("a", "agent") ", k.code_object_id, "
     "x.kernel_id, x.dispatch_id, x.stream_id, x.queue_id, q.name AS queue, s.name AS stream, "
     SPAN ", x.grid_size_x AS grid_x, x.grid_size_y AS grid_y, x.grid_size_z AS grid_z, "
     "x.workgroup_size_x AS workgroup_x, x.workgroup_size_y AS workgroup_y, "
     "x.workgroup_size_z AS workgroup_z, x.group_segment_size AS lds_size, "
     "x.private_segment_size AS scratch_size, k.arch_vgpr_count AS vgpr_count, "
     "k.accum_vgpr_count, k.sgpr_count, k.group_segment_size AS static_lds_size, "
     "k.private_segment_size AS static_scratch_size, " LINEAGE
     " FROM rocpd_kernel_dispatch x" WITH_SYMBOL WITH_OWNERS WITH_AGENT WITH_STREAM},
    {"memory_copies",
     "SELECT x.id, x.guid, " CATEGORY ", x.nid, p.pid, t.tid, " SPAN ", " STRING("x.name_id")
     " AS name, " STRING("x.region_name_id") " AS region_name, x.stream_id, x.queue_id, "
     "s.name AS stream_name, q.name AS queue_name, x.size, "
     "dst.name AS dst_device, " AGENT("dst", "dst_agent") ", x.dst_address, "
     "src.name AS src_device, " AGENT("src", "src_agent") ", x.src_address, " LINEAGE
     " FROM rocpd_memory_copy x" WITH_OWNERS WITH_STREAM
     " LEFT JOIN rocpd_info_agent dst ON dst.id = x.dst_agent_id"
     " LEFT JOIN rocpd_info_agent src ON src.id = x.src_agent_id"},
    {"memory_allocations",
     "SELECT x.id, x.guid, " CATEGORY ", x.nid, p.pid, t.tid, " SPAN ", x.type, x.level, "
     "a.name AS agent_name, " AGENT("a", "agent") ", x.address, x.size, x.queue_id, "
     "q.name AS queue_name, x.stream_id, s.name AS stream_name, " LINEAGE
     " FROM rocpd_memory_allocate x" WITH_OWNERS WITH_AGENT WITH_STREAM},
    {"scratch_memory",
     "SELECT x.id, x.guid, x.nid, p.pid, x.type AS operation, a.name AS agent_name, "
     AGENT("a", "agent") ", x.queue_id, t.tid, " EXTRA("flags", "alloc_flags") ", " SPAN ", "
     "x.size, x.address, e.correlation_id, " LINEAGE ", " CATEGORY ", e.extdata AS event_extdata"
     " FROM rocpd_memory_allocate x" WITH_OWNERS WITH_AGENT
     " WHERE x.level = 'SCRATCH' ORDER BY x.start"},
    {"pmc_info",
     "SELECT x.id, x.guid, x.nid, p.pid, a.absolute_index AS agent_abs_index, x.is_constant, "
     "x.is_derived, x.name, x.description, x.block, x.expression, x.units"
     " FROM rocpd_info_pmc x" WITH_PROCESS WITH_AGENT},
    /* A counter's value belongs to a moment, to a region or to a kernel. */
    {"pmc_events",
     "SELECT v.id, v.guid, v.pmc_id, x.event_id, " CATEGORY ", c.name, c.nid, c.pid, "
     "NULL AS dispatch_id, x.timestamp AS start, x.timestamp AS \"end\", 0 AS duration, "
     "c.name AS counter_name, v.value AS counter_value"
     " FROM rocpd_sample x JOIN rocpd_pmc_event v USING (event_id)" WITH_EVENT
     " JOIN pmc_info c ON c.id = v.pmc_id"
     " UNION ALL SELECT v.id, v.guid, v.pmc_id, x.event_id, " CATEGORY ", " STRING("x.name_id")
     ", c.nid, c.pid, NULL, " SPAN ", c.name, v.value"
     " FROM rocpd_region x JOIN rocpd_pmc_event v USING (event_id)" WITH_EVENT
     " JOIN pmc_info c ON c.id = v.pmc_id"
     " UNION ALL SELECT v.id, v.guid, v.pmc_id, x.event_id, " CATEGORY ", k.display_name, c.nid, "
     "c.pid, x.dispatch_id, " SPAN ", c.name, v.value"
     " FROM rocpd_kernel_dispatch x JOIN rocpd_pmc_event v USING (event_id)" WITH_EVENT WITH_SYMBOL
     " JOIN pmc_info c ON c.id = v.pmc_id"},
    {"counters_collection",
     "SELECT min(v.id) AS id, x.guid, x.dispatch_id, x.kernel_id, x.event_id, e.correlation_id, "
     "e.stack_id, e.parent_stack_id, p.pid, t.tid, x.agent_id, " AGENT("a", "agent") ", "
     "x.queue_id, " SIZES("grid_size") ", k.display_name AS kernel_name, "
     STRING("x.region_name_id") " AS kernel_region, " SIZES("workgroup_size") ", "
     "x.group_segment_size AS lds_block_size, x.private_segment_size AS scratch_size, "
     "k.arch_vgpr_count AS vgpr_count, k.accum_vgpr_count, k.sgpr_count, c.name AS counter_name, "
     "c.symbol AS counter_symbol, c.component, c.description, c.block, c.expression, c.value_type, "
     "c.id AS counter_id, sum(v.value) AS value, x.start, x.end, c.is_constant, c.is_derived, "
     "x.end - x.start AS duration, " CATEGORY ", x.nid, e.extdata, k.code_object_id"
     " FROM rocpd_kernel_dispatch x JOIN rocpd_pmc_event v USING (event_id)"
     " JOIN rocpd_info_pmc c ON c.id = v.pmc_id" WITH_SYMBOL WITH_OWNERS WITH_AGENT
     " GROUP BY x.id, c.name"},
    {"top", TOP_OF(ALL_TIMED("name"))},
    {"top_kernels", TOP_OF("kernels")},
    {"busy",
     "WITH work AS (SELECT agent_id, start, \"end\" FROM rocpd_kernel_dispatch"
     " UNION ALL SELECT dst_agent_id, start, \"end\" FROM rocpd_memory_copy),"
     " wall AS (SELECT max(\"end\") - min(start) AS ns FROM work)"
     " SELECT x.agent_id, a.type, sum(x.end - x.start) AS GpuTime, wall.ns AS WallTime, "
     "total(x.end - x.start) / wall.ns AS Busy FROM wall, work x" WITH_AGENT " GROUP BY 1"},
};
/* clang-format on */

static const struct {
    const char *name, *group, *rows;
} summaries[] = {
    {"kernel_summary", "name", "kernels"},
    {"kernel_summary_region", "region", "kernels"},
    {"memory_copy_summary", "name", "memory_copies"},
    {"memory_allocation_summary", "'MEMORY_ALLOCATION_' || type", "memory_allocations"},
    {"scratch_memory_summary", "operation", "scratch_memory"},
    {"region_summary", "name", "regions"},
    {"marker_summary", "name",
     "regions WHERE category IN ('user', 'gpu_marker', 'rocm_marker_api')"},
    {"hip_api_summary", "name", GPU_CALLS " AND name GLOB 'hip*'"},
    {"hsa_api_summary", "name", GPU_CALLS " AND name GLOB 'hsa_*'"},
    {"domain_summary", "name", ALL_TIMED("category")},
};

/*
 * Squares are summed as reals, since 3.1 s squared is too large for an integer. The variance is
 * taken around the mean, which keeps its digits when durations hardly differ.
 */
static char *define_summary(const char *name, const char *group, const char *rows)
{
    return must_format(
        "CREATE VIEW %s AS WITH timed AS (SELECT %s AS name, duration AS ns FROM %s),"
        " means AS (SELECT name, avg(ns) AS mean FROM timed GROUP BY name)"
        " SELECT *, sqrt(VARIANCE) AS STD_DEV FROM (SELECT name, count(*) AS calls,"
        " sum(ns) AS \"DURATION (nsec)\", total(1.0 * ns * ns) AS \"SQR (nsec)\","
        " mean AS \"AVERAGE (nsec)\","
        " 100 * total(ns) / sum(total(ns)) OVER () AS \"PERCENT (INC)\","
        " min(ns) AS \"MIN (nsec)\", max(ns) AS \"MAX (nsec)\","
        " total((ns - mean) * (ns - mean)) / (count(*) - 1) AS VARIANCE"
        " FROM timed JOIN means USING (name) GROUP BY name) ORDER BY 3 DESC",
        name, group, rows);
}

void rocpd_define_views(text_vec *statements)
{
    for (size_t i = 0; i < ARRAY_SIZE(views); i++)
        vec_push(statements, must_format("CREATE VIEW %s AS %s", views[i].name, views[i].query));
    for (size_t i = 0; i < ARRAY_SIZE(summaries); i++)
        vec_push(statements,
                 define_summary(summaries[i].name, summaries[i].group, summaries[i].rows));
}
