sonde_require(cmocka cmocka.h cmocka libcmocka-dev libcmocka-devel)

function(sonde_unit_test name)
  add_executable(test_${name} test_${name}.c ${ARGN})
  target_link_libraries(test_${name} PRIVATE sonde_core dependency::cmocka)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

set(runtime "${PROJECT_SOURCE_DIR}/src/runtime")

sonde_unit_test(analysis)
sonde_unit_test(base)
sonde_unit_test(causal_fit)
sonde_unit_test(causal_choice)
sonde_unit_test(causal_pacing)
sonde_unit_test(cfi ${runtime}/unwind/cfi.c ${runtime}/unwind/expression.c)
sonde_unit_test(clocks)
sonde_unit_test(code_map)
sonde_unit_test(choice_pattern)
sonde_unit_test(counters ${runtime}/counter_page.c)
sonde_unit_test(critical)
sonde_unit_test(delays ${runtime}/delay_account.c)
sonde_unit_test(environment)
sonde_unit_test(exchanges)
sonde_unit_test(format)
sonde_unit_test(groups)
sonde_unit_test(imbalance)
sonde_unit_test(joint_tree)
sonde_unit_test(kernel_counts)
sonde_unit_test(plan patching.c)
sonde_unit_test(points)
sonde_unit_test(settings)
sonde_unit_test(spill)
sonde_unit_test(statistics)
sonde_unit_test(timemory)

target_compile_definitions(test_groups PRIVATE GROUPS="${PROJECT_SOURCE_DIR}/share/groups")

add_executable(print_code_map print_code_map.c)
target_link_libraries(print_code_map PRIVATE sonde_core)

add_executable(write_causal_run write_causal_run.c)
target_link_libraries(write_causal_run PRIVATE sonde_core)

add_executable(write_counted_run write_counted_run.c)
target_link_libraries(write_counted_run PRIVATE sonde_core)

add_executable(write_timed_run write_timed_run.c)
target_link_libraries(write_timed_run PRIVATE sonde_core)

add_executable(write_idle_run write_idle_run.c)
target_link_libraries(write_idle_run PRIVATE sonde_core)

add_executable(write_named_run write_named_run.c)
target_link_libraries(write_named_run PRIVATE sonde_core)

add_executable(write_ranks_run write_ranks_run.c)
target_link_libraries(write_ranks_run PRIVATE sonde_core)

add_executable(write_wide_run write_wide_run.c)
target_link_libraries(write_wide_run PRIVATE sonde_core)

enable_language(ASM)
add_library(plan_shapes MODULE plan_shapes.s)
target_compile_options(plan_shapes PRIVATE $<$<C_COMPILER_ID:Clang>:-Qunused-arguments>)
set_target_properties(plan_shapes PROPERTIES LINKER_LANGUAGE C)
target_compile_definitions(test_plan PRIVATE SHAPES="$<TARGET_FILE:plan_shapes>")
add_dependencies(test_plan plan_shapes)
