cmake_minimum_required(VERSION 3.20)
project(sonde VERSION 0.1.0 DESCRIPTION "A whole-application profiler for Linux" LANGUAGES C)

option(SONDE_ROCPROF_NAMES "Install the commands, library and scripts of rocprof-sys too" ON)
option(SONDE_TESTS "Build the unit tests" OFF)
option(SONDE_WERROR "Make warnings errors" OFF)
option(SONDE_SANITIZE "Build what runs outside the profiled program with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wformat-security -Wmissing-prototypes
                    $<$<BOOL:${SONDE_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE SONDE_VERSION="${PROJECT_VERSION}")
include_directories(src include)

include(cmake/dependencies.cmake)
include(cmake/inside.cmake)
include(cmake/outside.cmake)
include(cmake/install.cmake)
if(SONDE_ROCPROF_NAMES)
  include(cmake/rocprof_api.cmake)
endif()
add_subdirectory(examples)

if(SONDE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
