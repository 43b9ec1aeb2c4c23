# The presets, with their schema.
file(GLOB presets CONFIGURE_DEPENDS share/presets/*.json)
set(built_presets "${PROJECT_BINARY_DIR}/share/sonde/presets")

add_custom_command(OUTPUT "${built_presets}/schema.json"
  COMMAND ${CMAKE_COMMAND} -E make_directory "${built_presets}"
  COMMAND ${CMAKE_COMMAND} -E copy ${presets} "${built_presets}"
  COMMAND sonde avail --preset-schema -O "${built_presets}/schema.json"
  DEPENDS sonde ${presets})
add_custom_target(presets ALL DEPENDS "${built_presets}/schema.json")
install(DIRECTORY "${built_presets}" DESTINATION share/sonde)
