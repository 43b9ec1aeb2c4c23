# The man pages and the completions, which src/manual makes from the built command's --help.
file(GLOB manual_sources CONFIGURE_DEPENDS src/manual/*.c)
file(GLOB manual_inputs CONFIGURE_DEPENDS
  share/man/* share/completions/* share/presets/*.json share/groups/*/*.txt)
set(manual "${PROJECT_BINARY_DIR}/manual")
string(TIMESTAMP manual_date %Y-%m-%d UTC)

add_executable(write_manual ${manual_sources})
target_link_libraries(write_manual PRIVATE sonde_core)
add_custom_command(OUTPUT "${manual}/sonde/fish"
  COMMAND ${CMAKE_COMMAND} -E rm -rf "${manual}"
  COMMAND write_manual $<TARGET_FILE_DIR:sonde> "${PROJECT_SOURCE_DIR}/share" "${manual}"
          ${manual_date} ${compat_commands}
  DEPENDS sonde write_manual ${manual_inputs}
  COMMENT "Writing the man pages and the completions"
  VERBATIM)
add_custom_target(manual ALL DEPENDS "${manual}/sonde/fish")

# Bash and fish look for a file with the command's name. Zsh reads the first line of each file.
function(sonde_install_manual component first_command)
  set(from "${manual}/${component}")
  set(bash share/bash-completion/completions)
  set(fish share/fish/vendor_completions.d)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${component})

  install(DIRECTORY "${from}/" DESTINATION share/man/man1 FILES_MATCHING PATTERN *.1)
  install(FILES "${from}/zsh" RENAME _${first_command} DESTINATION share/zsh/site-functions)
  install(FILES "${from}/bash" RENAME ${first_command} DESTINATION ${bash})
  install(FILES "${from}/fish" RENAME ${first_command}.fish DESTINATION ${fish})
  foreach(command IN LISTS ARGN)
    sonde_install_link(${first_command} ${bash}/${command})
    sonde_install_link(${first_command}.fish ${fish}/${command}.fish)
  endforeach()
endfunction()

sonde_install_manual(sonde sonde)
install(FILES "${manual}/sonde/sonde-settings.7" DESTINATION share/man/man7)
if(SONDE_ROCPROF_NAMES)
  sonde_install_manual(compat ${compat_commands})
endif()
