# The layout is fixed, since the command finds its libraries in ../lib/sonde wherever it is moved.
include(CMakePackageConfigHelpers)

install(TARGETS sonde DESTINATION bin)
install(TARGETS sonde_runtime sonde_waits sonde_locks sonde_cuda sonde_rocm sonde_rocm_gate DESTINATION lib/sonde)
install(TARGETS sonde_openmp sonde_causal DESTINATION lib/sonde)
install(TARGETS sonde_api EXPORT sonde DESTINATION lib)
install(FILES include/sonde.h DESTINATION include)
install(FILES LICENSE README.md DESTINATION share/doc/sonde)
install(DIRECTORY docs DESTINATION share/doc/sonde)

# The command looks for groups in ../share/sonde, in the build tree too.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/sonde")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/share/groups" "${PROJECT_BINARY_DIR}/share/sonde/groups"
     SYMBOLIC)
install(DIRECTORY share/groups DESTINATION share/sonde)

# LIKWID's headers are in a folder of their own, so they hide the real ones only when asked to.
install(TARGETS sonde_likwid EXPORT sonde DESTINATION lib)
install(DIRECTORY include/sonde DESTINATION include)

install(EXPORT sonde NAMESPACE sonde:: FILE sondeConfig.cmake DESTINATION lib/cmake/sonde)
write_basic_package_version_file(sondeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/sondeConfigVersion.cmake" DESTINATION lib/cmake/sonde)

foreach(package sonde sonde-likwid)
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${package}.pc" DESTINATION lib/pkgconfig)
endforeach()
