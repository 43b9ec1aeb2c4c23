/* The functions behind LIKWID's GPU markers. The rest of LIKWID's library is not here. */
#ifndef SONDE_LIKWID_H
#define SONDE_LIKWID_H

#ifdef __cplusplus
extern "C" {
#endif

/* They have names of their own, so a real LIKWID can be in the same process. All give 0. */
#pragma GCC visibility push(default)
int sonde_likwid_init(void);
int sonde_likwid_register(const char *tag);
int sonde_likwid_start(const char *tag, int may_wait);
int sonde_likwid_stop(const char *tag, int may_wait);
int sonde_likwid_reset(const char *tag);
/* Counts are read from outside the program, so this gives no GPUs and no events. */
int sonde_likwid_get(const char *tag, int *gpu_count, int *event_count, double **events,
                     double *seconds, int *calls);
int sonde_likwid_switch(void);
int sonde_likwid_write_file(const char *path);
int sonde_likwid_close(void);
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

/* While a group is counted, starts and stops wait for the GPU, unless this is defined as 0. */
#ifndef SONDE_LIKWID_WAIT
#define SONDE_LIKWID_WAIT 1
#endif

#define nvmon_markerInit sonde_likwid_init
#define nvmon_markerRegisterRegion sonde_likwid_register
#define nvmon_markerStartRegion(tag) sonde_likwid_start(tag, SONDE_LIKWID_WAIT)
#define nvmon_markerStopRegion(tag) sonde_likwid_stop(tag, SONDE_LIKWID_WAIT)
#define nvmon_markerResetRegion sonde_likwid_reset
#define nvmon_markerGetRegion sonde_likwid_get
#define nvmon_markerNextGroup sonde_likwid_switch
#define nvmon_markerWriteFile sonde_likwid_write_file
#define nvmon_markerClose sonde_likwid_close

#define rocmon_markerInit sonde_likwid_init
#define rocmon_markerRegisterRegion sonde_likwid_register
#define rocmon_markerStartRegion(tag) sonde_likwid_start(tag, SONDE_LIKWID_WAIT)
#define rocmon_markerStopRegion(tag) sonde_likwid_stop(tag, SONDE_LIKWID_WAIT)
#define rocmon_markerResetRegion sonde_likwid_reset
#define rocmon_markerGetRegion sonde_likwid_get
#define rocmon_markerNextGroup sonde_likwid_switch
#define rocmon_markerWriteFile sonde_likwid_write_file
#define rocmon_markerClose sonde_likwid_close

#include "likwid-marker.h"

#endif
