# The presets with their schema, and rocprof-sys's names for the command.
file(GLOB presets CONFIGURE_DEPENDS share/presets/*.json)
set(built_presets "${PROJECT_BINARY_DIR}/share/sonde/presets")

add_custom_command(OUTPUT "${built_presets}/schema.json"
  COMMAND ${CMAKE_COMMAND} -E make_directory "${built_presets}"
  COMMAND ${CMAKE_COMMAND} -E copy ${presets} "${built_presets}"
  COMMAND sonde avail --preset-schema -O "${built_presets}/schema.json"
  DEPENDS sonde ${presets})
add_custom_target(presets ALL DEPENDS "${built_presets}/schema.json")
install(DIRECTORY "${built_presets}" DESTINATION share/sonde)

if(SONDE_ROCPROF_NAMES)
  install(DIRECTORY "${built_presets}" DESTINATION share/rocprofiler-systems)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  foreach(name run sample instrument avail)
    file(CREATE_LINK sonde "${PROJECT_BINARY_DIR}/bin/rocprof-sys-${name}" SYMBOLIC)
    install(FILES "${PROJECT_BINARY_DIR}/bin/rocprof-sys-${name}" DESTINATION bin)
  endforeach()
endif()
