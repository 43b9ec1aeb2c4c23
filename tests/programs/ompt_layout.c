/* Compiles only if our declarations of OMPT agree with omp-tools.h. */
#include <omp-tools.h>
#include <omp.h>
#include <stddef.h>

#include "plugins/openmp/ompt_abi.h"

#define SAME(a, b) _Static_assert((long)(a) == (long)(b), #a)

SAME(sizeof(union tool_data), sizeof(ompt_data_t));
SAME(sizeof(struct tool_start), sizeof(ompt_start_tool_result_t));
SAME(offsetof(struct tool_start, finalize), offsetof(ompt_start_tool_result_t, finalize));
SAME(CONTROL_NO_TOOL, omp_control_tool_notool);
SAME(ON_THREAD_END, ompt_callback_thread_end);
SAME(ON_PARALLEL_BEGIN, ompt_callback_parallel_begin);
SAME(ON_PARALLEL_END, ompt_callback_parallel_end);
SAME(ON_TASK_CREATE, ompt_callback_task_create);
SAME(ON_TASK_SCHEDULE, ompt_callback_task_schedule);
SAME(ON_IMPLICIT_TASK, ompt_callback_implicit_task);
SAME(ON_CONTROL_TOOL, ompt_callback_control_tool);
SAME(ON_SYNC_WAIT, ompt_callback_sync_region_wait);
SAME(ON_WORK, ompt_callback_work);
SAME(ON_MUTEX_ACQUIRE, ompt_callback_mutex_acquire);
SAME(ON_MUTEX_ACQUIRED, ompt_callback_mutex_acquired);
SAME(ON_TARGET, ompt_callback_target_emi);
SAME(ON_TARGET_DATA, ompt_callback_target_data_op_emi);
SAME(ON_TARGET_SUBMIT, ompt_callback_target_submit_emi);
SAME(SCOPE_BEGIN, ompt_scope_begin);
SAME(SCOPE_END, ompt_scope_end);
SAME(PARALLEL_IS_LEAGUE, ompt_parallel_league);
SAME(TASK_IS_INITIAL, ompt_task_initial);
SAME(TASK_IS_EXPLICIT, ompt_task_explicit);
SAME(TASK_COMPLETE, ompt_task_complete);
SAME(TASK_YIELD, ompt_task_yield);
SAME(TASK_CANCEL, ompt_task_cancel);
SAME(TASK_DETACH, ompt_task_detach);
SAME(TASK_SWITCH, ompt_task_switch);
SAME(SYNC_IMPLICIT_BARRIER, ompt_sync_region_barrier_implicit);
SAME(SYNC_TASKWAIT, ompt_sync_region_taskwait);
SAME(SYNC_TASKGROUP, ompt_sync_region_taskgroup);
SAME(SYNC_REDUCTION, ompt_sync_region_reduction);
SAME(SYNC_PARALLEL_BARRIER, ompt_sync_region_barrier_implicit_parallel);
SAME(SYNC_TEAMS_BARRIER, ompt_sync_region_barrier_teams);
SAME(WORK_SECTIONS, ompt_work_sections);
SAME(WORK_SINGLE, ompt_work_single_executor);
SAME(WORK_SINGLE_OTHER, ompt_work_single_other);
SAME(WORK_WORKSHARE, ompt_work_workshare);
SAME(WORK_DISTRIBUTE, ompt_work_distribute);
SAME(WORK_TASKLOOP, ompt_work_taskloop);
SAME(WORK_SCOPE, ompt_work_scope);
SAME(MUTEX_LOCK, ompt_mutex_lock);
SAME(MUTEX_NEST_LOCK, ompt_mutex_nest_lock);
SAME(MUTEX_CRITICAL, ompt_mutex_critical);
SAME(MUTEX_ATOMIC, ompt_mutex_atomic);
SAME(MUTEX_ORDERED, ompt_mutex_ordered);
SAME(TARGET_RUN, ompt_target);
SAME(TARGET_ENTER, ompt_target_enter_data);
SAME(TARGET_EXIT, ompt_target_exit_data);
SAME(TARGET_UPDATE, ompt_target_update);
SAME(TARGET_RUN | TARGET_NOWAIT, ompt_target_nowait);
SAME(DATA_ALLOCATE, ompt_target_data_alloc);
SAME(DATA_TO, ompt_target_data_transfer_to_device);
SAME(DATA_FROM, ompt_target_data_transfer_from_device);
SAME(DATA_DELETE, ompt_target_data_delete);
SAME(DATA_TO | DATA_ASYNC, ompt_target_data_transfer_to_device_async);
