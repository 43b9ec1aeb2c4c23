# The scripts and styles of the HTML pages go into the executable, so they cannot get lost.
file(GLOB page_files CONFIGURE_DEPENDS share/report/*.js share/report/*.css)
set(page_code "${PROJECT_BINARY_DIR}/page_code.c")

add_custom_command(OUTPUT "${page_code}"
  COMMAND ${CMAKE_COMMAND} "-DFOLDER=${PROJECT_SOURCE_DIR}/share/report" "-DOUTPUT=${page_code}"
          -P "${PROJECT_SOURCE_DIR}/cmake/embed_pages.cmake"
  DEPENDS ${page_files} cmake/embed_pages.cmake
  VERBATIM)
target_sources(sonde_core PRIVATE "${page_code}")
