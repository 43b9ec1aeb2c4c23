# The layout is fixed, since the command finds its libraries in ../lib/sonde wherever it is moved.
# The component `compat` has all that bears a name of AMD's or LIKWID's, and `sonde` the rest.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME sonde)

if(SONDE_ROCPROF_NAMES)
  set(compat_commands run sample instrument avail causal
    python python-3.9 python-3.10 python-3.11 python-3.12 python-3.13 python-3.14)
  list(TRANSFORM compat_commands PREPEND rocprof-sys-)
  list(APPEND compat_commands rocprofv3)
endif()

# Makes a link at `path` in the build tree, and installs it at that path.
function(sonde_install_link target path)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  file(CREATE_LINK "${target}" "${PROJECT_BINARY_DIR}/${path}" SYMBOLIC)
  install(FILES "${PROJECT_BINARY_DIR}/${path}" DESTINATION "${folder}")
endfunction()

# A library with its CMake target and its file for pkg-config.
function(sonde_install_api target name component)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${component})
  install(TARGETS ${target} EXPORT ${name} DESTINATION lib COMPONENT ${component})
  install(EXPORT ${name} NAMESPACE sonde:: FILE ${name}-targets.cmake DESTINATION lib/cmake/sonde)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION lib/pkgconfig)
endfunction()

install(TARGETS sonde DESTINATION bin)
get_property(private_libraries GLOBAL PROPERTY SONDE_PRIVATE_LIBRARIES)
install(TARGETS ${private_libraries} DESTINATION lib/sonde)
install(FILES LICENSE README.md DESTINATION share/doc/sonde)
install(DIRECTORY docs DESTINATION share/doc/sonde)

# The command looks for groups in ../share/sonde, in the build tree too.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/sonde")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/share/groups" "${PROJECT_BINARY_DIR}/share/sonde/groups"
     SYMBOLIC)
install(DIRECTORY share/groups DESTINATION share/sonde)

sonde_install_api(sonde_api sonde sonde)
install(FILES include/sonde.h DESTINATION include)
write_basic_package_version_file(sondeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/sondeConfig.cmake "${PROJECT_BINARY_DIR}/sondeConfigVersion.cmake"
  DESTINATION lib/cmake/sonde)

# LIKWID's headers are in a folder of their own, so they hide the real ones only when asked to.
sonde_install_api(sonde_likwid sonde-likwid compat)
install(DIRECTORY include/sonde DESTINATION include COMPONENT compat)

include(cmake/manual.cmake)
