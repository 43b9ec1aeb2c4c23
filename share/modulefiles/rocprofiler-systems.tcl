#%Module1.0
# Installed as share/modulefiles/rocprofiler-systems/VERSION. It finds the prefix from there.

module-whatis "The Sonde profiler, with the commands and the user API of rocprof-sys"

proc ModulesHelp {} {
    puts stderr "Puts Sonde, which stands in for rocprof-sys, on the search paths."
}

# normalize follows links in all but the last part of a path, and this file may be a link.
set root [file normalize [file join $ModulesCurrentModulefile last]]
for {set level 0} {$level < 5} {incr level} {
    set root [file dirname $root]
}

setenv rocprofiler_systems_ROOT $root
setenv rocprofiler_systems_DIR $root/lib/cmake/rocprofiler-systems
set folders {PATH libexec/rocprofiler-systems PYTHONPATH lib/python/site-packages}
# /usr is searched anyway, and in front it would hide the user's own compilers and Python.
if {$root ne "/usr"} {
    prepend-path CMAKE_PREFIX_PATH $root
    lappend folders PATH bin LD_LIBRARY_PATH lib
}
foreach {name folder} $folders {
    if {[file isdirectory $root/$folder]} {
        prepend-path $name $root/$folder
    }
}
