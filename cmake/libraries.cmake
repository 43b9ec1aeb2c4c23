# The plug-ins for MPI, Kokkos, OpenSHMEM and UCX.
set(forward_sources src/plugins/forward/forward.c src/plugins/forward/polls.c
  src/plugins/forward/series.c)

file(GLOB mpi_sources CONFIGURE_DEPENDS src/plugins/mpi/*.c)
sonde_inside_library(sonde_mpi sonde-mpi lib/sonde ${mpi_sources} src/plugins/forward/series.c
  src/plugins/forward/word_map.c)
sonde_inside_library(sonde_kokkos sonde-kokkos lib/sonde src/plugins/kokkos/tool.c)
sonde_inside_library(sonde_kokkos_gate sonde-kokkos-gate lib/sonde src/plugins/kokkos_gate/gate.c)
sonde_inside_library(sonde_shmem sonde-shmem lib/sonde ${forward_sources}
  src/plugins/shmem/shmem.c src/plugins/shmem/wrappers.c)
sonde_inside_library(sonde_ucx sonde-ucx lib/sonde ${forward_sources} src/plugins/ucx/ucx.c)

foreach(target sonde_mpi sonde_shmem sonde_ucx)
  target_link_options(${target} PRIVATE "-Wl,--version-script=${PROJECT_SOURCE_DIR}/src/runtime/unseen.map")
endforeach()
