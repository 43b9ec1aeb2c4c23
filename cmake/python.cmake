# The Python packages. They lie in lib/sonde/python, in the build tree too.
set(python_packages lib/sonde/python)
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/python"
  python/*.py python/*.pyi python/*.typed)
list(FILTER python_files INCLUDE REGEX "^(sonde|rocprofsys)/")

foreach(file IN LISTS python_files)
  set(source "${PROJECT_SOURCE_DIR}/python/${file}")
  set(copy "${PROJECT_BINARY_DIR}/${python_packages}/${file}")
  add_custom_command(OUTPUT "${copy}" DEPENDS "${source}"
    COMMAND ${CMAKE_COMMAND} -E copy "${source}" "${copy}")
  list(APPEND python_copies "${copy}")
  cmake_path(GET file PARENT_PATH package)
  install(FILES "${source}" DESTINATION "${python_packages}/${package}")
endforeach()
add_custom_target(python_packages ALL DEPENDS ${python_copies})
install(TARGETS sonde_python_native DESTINATION ${python_packages}/sonde)

# The folder for PYTHONPATH. `sonde python` needs rocprofsys, which shows there only with AMD's names.
sonde_install_link(../../sonde/python/sonde lib/python/site-packages/sonde)
