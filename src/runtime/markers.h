/* The ranges and marks of a vendor's annotation library. plugin.h describes them. */
#pragma once

#include "format/wire.h"

void markers_push(const char *domain, const char *text);
void markers_pop(const char *domain);
void markers_mark(const char *domain, const char *text);
uint64_t markers_start(const char *domain, const char *text);
void markers_stop(uint64_t range);
/* Ends the ranges that are still open, as the process ends. */
void markers_stop_all(void);
/* In the child of a fork, where the parent's ranges are not open. */
void markers_restart_alone(void);
