# AMD's names: the commands, and rocprof-sys's user API, CMake package, script and module file.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME compat)

foreach(command IN LISTS compat_commands)
  sonde_install_link(sonde bin/${command})
endforeach()
install(DIRECTORY "${built_presets}" DESTINATION share/rocprofiler-systems)
sonde_install_link(../../sonde/python/rocprofsys lib/python/site-packages/rocprofsys)

# The release of rocprof-sys that the rest stands in for.
set(rocprof_api_version 1.7.0)
set(rocprof_package lib/cmake/rocprofiler-systems)

sonde_inside_library(sonde_rocprof_user rocprof-sys-user lib
  src/plugins/rocprof_user/binding.c src/plugins/rocprof_user/user.c)
set_target_properties(sonde_rocprof_user PROPERTIES
  VERSION ${rocprof_api_version} SOVERSION 1 EXPORT_NAME rocprofiler-systems-user-library)
target_include_directories(sonde_rocprof_user INTERFACE $<INSTALL_INTERFACE:include>)

add_library(sonde_rocprof_package INTERFACE)
set_target_properties(sonde_rocprof_package PROPERTIES EXPORT_NAME rocprofiler-systems)
target_link_libraries(sonde_rocprof_package INTERFACE sonde_rocprof_user)

install(TARGETS sonde_rocprof_user sonde_rocprof_package EXPORT rocprofiler-systems DESTINATION lib)
install(DIRECTORY include/rocprofiler-systems DESTINATION include)

install(EXPORT rocprofiler-systems NAMESPACE rocprofiler-systems::
  FILE rocprofiler-systems-targets.cmake DESTINATION ${rocprof_package})
# The API is the same in the earlier releases, so a project that asks for one of them is served.
write_basic_package_version_file(rocprofiler-systems-config-version.cmake
  VERSION ${rocprof_api_version} COMPATIBILITY AnyNewerVersion)
install(FILES cmake/rocprofiler-systems-config.cmake
  "${PROJECT_BINARY_DIR}/rocprofiler-systems-config-version.cmake" DESTINATION ${rocprof_package})

install(FILES share/rocprofiler-systems/setup-env.sh DESTINATION share/rocprofiler-systems)
install(PROGRAMS share/rocprofiler-systems/rocprof-sys-merge-output.sh
  DESTINATION libexec/rocprofiler-systems)
install(FILES share/modulefiles/rocprofiler-systems.tcl RENAME ${rocprof_api_version}
  DESTINATION share/modulefiles/rocprofiler-systems)
configure_file(share/modulefiles/modulerc.in modulerc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/modulerc" RENAME .modulerc
  DESTINATION share/modulefiles/rocprofiler-systems)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME sonde)
