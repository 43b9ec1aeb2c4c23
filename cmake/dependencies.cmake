# The libraries that the command uses. What runs inside a program uses none of them.
function(sonde_require name header library debian_package fedora_package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    # Not fatal, so that one attempt names all that is missing.
    message(SEND_ERROR "lib${library} and ${header} are needed. Install ${debian_package} (apt) "
                       "or ${fedora_package} (dnf), or add their prefix to CMAKE_PREFIX_PATH.")
  endif()
  add_library(dependency::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(dependency::${name} PROPERTIES
    IMPORTED_LOCATION "${${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()

sonde_require(elf gelf.h elf libelf-dev elfutils-libelf-devel)
sonde_require(dw elfutils/libdw.h dw libdw-dev elfutils-devel)
sonde_require(zstd zstd.h zstd libzstd-dev libzstd-devel)
sonde_require(deflate libdeflate.h deflate libdeflate-dev libdeflate-devel)
sonde_require(jansson jansson.h jansson libjansson-dev jansson-devel)
sonde_require(expat expat.h expat libexpat1-dev expat-devel)
sonde_require(sqlite sqlite3.h sqlite3 libsqlite3-dev sqlite-devel)
sonde_require(zydis Zydis/Zydis.h Zydis libzydis-dev zydis-devel)
# A static Zydis, as Spack builds it, leaves its own dependency to us.
find_library(zycore_LIBRARY Zycore)
if(zydis_LIBRARY MATCHES "\\.a$" AND zycore_LIBRARY)
  target_link_libraries(dependency::zydis INTERFACE "${zycore_LIBRARY}")
endif()

# Distributions disagree on where libiberty's headers go.
find_path(iberty_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
sonde_require(iberty demangle.h iberty libiberty-dev binutils-devel)

find_package(Threads REQUIRED)

# Optional, and not linked: they are loaded when a CPU counter is asked for.
option(SONDE_PAPI "Count CPU events, if PAPI and libpfm are found" ON)
if(SONDE_PAPI)
  find_library(papi_LIBRARY papi)
  find_path(papi_INCLUDE_DIR papi.h)
  find_path(pfm_INCLUDE_DIR perfmon/pfmlib_perf_event.h HINTS "${papi_INCLUDE_DIR}")
else()
  unset(papi_LIBRARY CACHE)
  unset(papi_INCLUDE_DIR CACHE)
endif()

# Likewise libotf2, for that format. Distributions rename it, so its soname is taken from its file.
option(SONDE_OTF2 "Export OTF2 archives, if that library is found" ON)
if(SONDE_OTF2)
  find_library(otf2_LIBRARY otf2)
  find_path(otf2_INCLUDE_DIR otf2/otf2.h)
else()
  unset(otf2_LIBRARY CACHE)
endif()
if(otf2_LIBRARY AND otf2_INCLUDE_DIR)
  file(STRINGS "${otf2_INCLUDE_DIR}/otf2/OTF2_GeneralDefinitions.h" otf2_is_version_3
    REGEX "define OTF2_VERSION_MAJOR +3")
  file(REAL_PATH "${otf2_LIBRARY}" otf2_file)
  if(otf2_is_version_3)
    string(REGEX MATCH "lib[^/]*\\.so\\.[0-9]+" otf2_SONAME "${otf2_file}")
  endif()
endif()
