# find_package(sonde) gives sonde::sonde, and sonde::likwid unless that part was not installed.
include("${CMAKE_CURRENT_LIST_DIR}/sonde-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/sonde-likwid-targets.cmake" OPTIONAL)
