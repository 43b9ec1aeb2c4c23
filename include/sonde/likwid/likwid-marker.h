/*
 * LIKWID's GPU marker macros, as regions of Sonde. Define LIKWID_NVMON or LIKWID_ROCMON to turn
 * them on, and link with -lsonde-likwid. Without the profiler, they do nothing.
 */
#ifndef SONDE_LIKWID_MARKER_H
#define SONDE_LIKWID_MARKER_H

#include "likwid.h"

#ifdef LIKWID_NVMON
#define SONDE_IF_NVMON(call) call
#else
#define SONDE_IF_NVMON(call)
#endif

#ifdef LIKWID_ROCMON
#define SONDE_IF_ROCMON(call) call
#else
#define SONDE_IF_ROCMON(call)
#endif

#define NVMON_MARKER_INIT SONDE_IF_NVMON(nvmon_markerInit())
#define NVMON_MARKER_THREADINIT
#define NVMON_MARKER_REGISTER(tag) SONDE_IF_NVMON(nvmon_markerRegisterRegion(tag))
#define NVMON_MARKER_START(tag) SONDE_IF_NVMON(nvmon_markerStartRegion(tag))
#define NVMON_MARKER_STOP(tag) SONDE_IF_NVMON(nvmon_markerStopRegion(tag))
#define NVMON_MARKER_RESET(tag) SONDE_IF_NVMON(nvmon_markerResetRegion(tag))
#define NVMON_MARKER_GET(...) SONDE_IF_NVMON(nvmon_markerGetRegion(__VA_ARGS__))
#define NVMON_MARKER_SWITCH SONDE_IF_NVMON(nvmon_markerNextGroup())
#define NVMON_MARKER_WRITE_FILE(path) SONDE_IF_NVMON(nvmon_markerWriteFile(path))
#define NVMON_MARKER_CLOSE SONDE_IF_NVMON(nvmon_markerClose())

#define ROCMON_MARKER_INIT SONDE_IF_ROCMON(rocmon_markerInit())
#define ROCMON_MARKER_THREADINIT
#define ROCMON_MARKER_REGISTER(tag) SONDE_IF_ROCMON(rocmon_markerRegisterRegion(tag))
#define ROCMON_MARKER_START(tag) SONDE_IF_ROCMON(rocmon_markerStartRegion(tag))
#define ROCMON_MARKER_STOP(tag) SONDE_IF_ROCMON(rocmon_markerStopRegion(tag))
#define ROCMON_MARKER_RESET(tag) SONDE_IF_ROCMON(rocmon_markerResetRegion(tag))
#define ROCMON_MARKER_GET(...) SONDE_IF_ROCMON(rocmon_markerGetRegion(__VA_ARGS__))
#define ROCMON_MARKER_SWITCH SONDE_IF_ROCMON(rocmon_markerNextGroup())
#define ROCMON_MARKER_WRITE_FILE(path) SONDE_IF_ROCMON(rocmon_markerWriteFile(path))
#define ROCMON_MARKER_CLOSE SONDE_IF_ROCMON(rocmon_markerClose())

/* The CPU's markers compile, and record nothing. */
#define LIKWID_MARKER_INIT
#define LIKWID_MARKER_THREADINIT
#define LIKWID_MARKER_REGISTER(tag)
#define LIKWID_MARKER_START(tag)
#define LIKWID_MARKER_STOP(tag)
#define LIKWID_MARKER_RESET(tag)
#define LIKWID_MARKER_SWITCH
#define LIKWID_MARKER_WRITE_FILE(path)
#define LIKWID_MARKER_CLOSE
#ifdef LIKWID_PERFMON
#define LIKWID_MARKER_GET(tag, event_count, events, seconds, calls) \
    (void)(*(event_count) = 0, *(seconds) = 0, *(calls) = 0)
#else
#define LIKWID_MARKER_GET(tag, event_count, events, seconds, calls)
#endif

#endif
