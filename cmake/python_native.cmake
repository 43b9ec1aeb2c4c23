# sonde._native, one binary for every supported CPython. The interpreter supplies its symbols.
file(GLOB python_native_sources CONFIGURE_DEPENDS src/plugins/python_trace/*.c)
sonde_inside_library(sonde_python_native _native lib/sonde/python/sonde ${python_native_sources})
set_target_properties(sonde_python_native PROPERTIES PREFIX "")
get_target_property(python_native_options sonde_python_native LINK_OPTIONS)
list(REMOVE_ITEM python_native_options -Wl,--no-undefined)
set_target_properties(sonde_python_native PROPERTIES LINK_OPTIONS "${python_native_options}")
