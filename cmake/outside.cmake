# The command, and a library of all but its main for the unit tests.
set(layers base format settings binary devices analysis export recorder cli)
list(TRANSFORM layers REPLACE "(.+)" "src/\\1/*.c")
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${layers})
list(FILTER core_sources EXCLUDE REGEX "cli/main\\.c$")
if(NOT otf2_SONAME)
  list(FILTER core_sources EXCLUDE REGEX "src/export/otf2/")
endif()

add_library(sonde_core STATIC ${core_sources}
  src/runtime/environment.c src/runtime/executable.c src/runtime/unwind/eh_frame.c
  src/runtime/unwind/cfi.c src/plugins/cuda/cupti_search.c)
target_link_libraries(sonde_core PUBLIC
  dependency::dw dependency::elf dependency::iberty dependency::zstd dependency::deflate
  dependency::jansson dependency::expat dependency::sqlite dependency::zydis
  Threads::Threads ${CMAKE_DL_LIBS} m)
if(papi_INCLUDE_DIR AND pfm_INCLUDE_DIR)
  target_compile_definitions(sonde_core PRIVATE SONDE_HAS_PAPI)
  target_include_directories(sonde_core SYSTEM PRIVATE "${papi_INCLUDE_DIR}" "${pfm_INCLUDE_DIR}")
else()
  message(STATUS "No CPU counters: they need the headers of PAPI and libpfm")
endif()
if(otf2_SONAME)
  set_property(SOURCE src/export/otf2.c src/export/otf2/library.c APPEND PROPERTY
    COMPILE_DEFINITIONS SONDE_OTF2_LIBRARY="${otf2_SONAME}")
  target_include_directories(sonde_core SYSTEM PRIVATE "${otf2_INCLUDE_DIR}")
else()
  message(STATUS "No OTF2 export: it needs the shared library and the headers of OTF2 3")
endif()
if(SONDE_SANITIZE)
  target_compile_options(sonde_core PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(sonde_core PUBLIC -fsanitize=address,undefined)
endif()
if(SONDE_FUZZ)
  # UBSAN_OPTIONS decides whether a finding ends the run.
  target_compile_options(sonde_core PUBLIC -fsanitize=address,undefined,fuzzer-no-link)
  target_link_options(sonde_core PUBLIC -fsanitize=address,undefined)
endif()

add_executable(sonde src/cli/main.c)
target_link_libraries(sonde PRIVATE sonde_core)
set_target_properties(sonde PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  INSTALL_RPATH_USE_LINK_PATH ON)
