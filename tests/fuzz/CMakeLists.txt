# With SONDE_FUZZ this is a libFuzzer program. Without, it replays inputs, as the tests below do.
set(main "${PROJECT_SOURCE_DIR}/src/cli/main.c")
set(fixtures "${PROJECT_SOURCE_DIR}/tests/fixtures")

add_executable(sonde_fuzz fuzz.c binaries.c devices.c earlier_outputs.c mutate_recording.c
  recordings.c settings.c unwind_tables.c "${main}")
set_source_files_properties("${main}" PROPERTIES
  COMPILE_DEFINITIONS main=sonde_main COMPILE_OPTIONS -Wno-missing-prototypes)
target_link_libraries(sonde_fuzz PRIVATE sonde_core)
target_compile_definitions(sonde_fuzz PRIVATE
  FIXTURES="${fixtures}" SHAPES="$<TARGET_FILE:plan_shapes>")
add_dependencies(sonde_fuzz plan_shapes)
if(SONDE_FUZZ)
  target_link_options(sonde_fuzz PRIVATE -fsanitize=fuzzer)
  set_source_files_properties(mutate_recording.c PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=address,undefined,fuzzer-no-link)
else()
  target_sources(sonde_fuzz PRIVATE replay.c)
endif()

# Runs a target on the inputs that once broke it, and on those given. Each must bear an empty one.
function(sonde_replay target)
  file(GLOB inputs CONFIGURE_DEPENDS inputs/${target}/* ${ARGN})
  if(target STREQUAL elf)
    list(APPEND inputs $<TARGET_FILE:plan_shapes>)
  endif()
  file(TOUCH "${CMAKE_CURRENT_BINARY_DIR}/empty")
  add_test(NAME fuzz_${target} COMMAND sonde_fuzz empty ${inputs})
  set_tests_properties(fuzz_${target} PROPERTIES ENVIRONMENT FUZZ_TARGET=${target})
endfunction()

set(share "${PROJECT_SOURCE_DIR}/share")
sonde_replay(recording "${fixtures}/format-1/gpu*/*.sonde" "${fixtures}/format-1/mpi/*.sonde")
sonde_replay(framing "${fixtures}/format-1/*/*.sonde")
sonde_replay(config "${fixtures}/settings/config.*")
sonde_replay(preset "${share}/presets/*.json")
sonde_replay(group "${share}/groups/amd/*.txt")
foreach(target eh_frame expression code elf path_keys formula gpu_metrics saved_functions
    earlier_profile)
  sonde_replay(${target})
endforeach()
