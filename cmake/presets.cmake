# The presets with their schema, and the command under the names of rocprof-sys and rocprofv3.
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
  set(python_names "" -3.9 -3.10 -3.11 -3.12 -3.13 -3.14)
  list(TRANSFORM python_names PREPEND rocprof-sys-python)
  foreach(name rocprof-sys-run rocprof-sys-sample rocprof-sys-instrument rocprof-sys-avail rocprofv3
      rocprof-sys-causal ${python_names})
    file(CREATE_LINK sonde "${PROJECT_BINARY_DIR}/bin/${name}" SYMBOLIC)
    install(FILES "${PROJECT_BINARY_DIR}/bin/${name}" DESTINATION bin)
  endforeach()
endif()
