# find_package(rocprofiler-systems): the user API of rocprof-sys, as Sonde provides it.
foreach(_sonde_component IN LISTS rocprofiler-systems_FIND_COMPONENTS)
  if(_sonde_component MATCHES "^(rocprofiler-systems-)?user(-library)?$")
    set(rocprofiler-systems_${_sonde_component}_FOUND TRUE)
  elseif(rocprofiler-systems_FIND_REQUIRED_${_sonde_component})
    set(rocprofiler-systems_FOUND FALSE)
    set(rocprofiler-systems_NOT_FOUND_MESSAGE
        "There is no component '${_sonde_component}'. The only one is 'user'.")
    return()
  endif()
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/rocprofiler-systems-targets.cmake")

get_filename_component(rocprofiler-systems_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(rocprofiler-systems_INCLUDE_DIR "${rocprofiler-systems_ROOT_DIR}/include")
set(rocprofiler-systems_LIB_DIR "${rocprofiler-systems_ROOT_DIR}/lib")
set(rocprofiler-systems_LIBRARIES rocprofiler-systems::rocprofiler-systems)
