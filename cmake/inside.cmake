# What runs inside the profiled program. It links against glibc alone, and loads on glibc 2.28.
function(sonde_inside_library target name folder)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  # Optimised in every build type: wrappers rely on tail calls, and the handler on small frames.
  target_compile_options(${target} PRIVATE
    -O2 -U_FORTIFY_SOURCE -fasynchronous-unwind-tables -fno-plt
    -include "${PROJECT_SOURCE_DIR}/src/runtime/arch/x86_64/glibc_versions.h")
  # Lazy binding would run the loader in a signal handler.
  target_link_options(${target} PRIVATE -Wl,-z,now -Wl,-z,nodelete -Wl,--no-undefined)
  # Before glibc 2.34, these two held functions that we use.
  target_link_libraries(${target} PRIVATE -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0)
  if(folder STREQUAL lib/sonde)
    set_property(GLOBAL APPEND PROPERTY SONDE_PRIVATE_LIBRARIES ${target})
  endif()
endfunction()

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS src/runtime/*.c)
file(GLOB cuda_sources CONFIGURE_DEPENDS src/plugins/cuda/*.c)
file(GLOB rocm_sources CONFIGURE_DEPENDS src/plugins/rocm/*.c)

sonde_inside_library(sonde_runtime sonde-runtime lib/sonde ${runtime_sources})
sonde_inside_library(sonde_waits sonde-waits lib/sonde src/plugins/waits/waits.c)
sonde_inside_library(sonde_locks sonde-locks lib/sonde
  src/plugins/locks/calls.c src/plugins/locks/wrappers.c)
sonde_inside_library(sonde_cuda sonde-cuda lib/sonde ${cuda_sources})
sonde_inside_library(sonde_rocm sonde-rocm lib/sonde ${rocm_sources} src/plugins/forward/word_map.c)
sonde_inside_library(sonde_rocm_gate sonde-rocm-gate lib/sonde src/plugins/rocm_gate/gate.c)
sonde_inside_library(sonde_api sonde lib src/plugins/api/libsonde.c)
sonde_inside_library(sonde_likwid sonde-likwid lib
  src/plugins/likwid/gpu_wait.c src/plugins/likwid/markers.c)

file(GLOB causal_sources CONFIGURE_DEPENDS src/plugins/causal/*.c)
sonde_inside_library(sonde_causal sonde-causal lib/sonde ${causal_sources})

file(GLOB openmp_sources CONFIGURE_DEPENDS src/plugins/openmp/*.c)
sonde_inside_library(sonde_openmp sonde-openmp lib/sonde ${openmp_sources})
target_link_options(sonde_openmp PRIVATE "-Wl,--version-script=${PROJECT_SOURCE_DIR}/src/plugins/openmp/versions.map")

# A probe's slow path saves only what SSE can change, whatever CPU the build is for.
target_compile_options(sonde_runtime PRIVATE -mno-avx)
# Keeps the compiler from turning these loops into calls to themselves.
set_source_files_properties(src/runtime/strings.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_options(sonde_runtime PRIVATE "-Wl,--version-script=${PROJECT_SOURCE_DIR}/src/runtime/private.map")
set_target_properties(sonde_api PROPERTIES VERSION 1.0.0 SOVERSION 1 EXPORT_NAME sonde)
target_include_directories(sonde_api INTERFACE $<INSTALL_INTERFACE:include>)
set_target_properties(sonde_likwid PROPERTIES VERSION 1.0.0 SOVERSION 1 EXPORT_NAME likwid)
target_include_directories(sonde_likwid INTERFACE $<INSTALL_INTERFACE:include/sonde/likwid>)
