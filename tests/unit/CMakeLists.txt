sonde_require(cmocka cmocka.h cmocka libcmocka-dev libcmocka-devel)

function(sonde_unit_test name)
  add_executable(test_${name} test_${name}.c ${ARGN})
  target_link_libraries(test_${name} PRIVATE sonde_core dependency::cmocka)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

set(runtime "${PROJECT_SOURCE_DIR}/src/runtime")

sonde_unit_test(analysis)
sonde_unit_test(base)
sonde_unit_test(cfi ${runtime}/unwind/cfi.c ${runtime}/unwind/expression.c)
sonde_unit_test(code_map)
sonde_unit_test(counters ${runtime}/counter_page.c)
sonde_unit_test(environment)
sonde_unit_test(format)
sonde_unit_test(joint_tree)
sonde_unit_test(settings)
sonde_unit_test(timemory)

add_executable(print_code_map print_code_map.c)
target_link_libraries(print_code_map PRIVATE sonde_core)
