/* The flags that select a part of a run: their values, and whether the run has such a part. */
#pragma once

#include "analysis/extent.h"

/* Each adds to the selection, or fails with what to give. */
int filters_parse_time(const char *flag, const char *text, uint64_t *ns);
int filters_parse_ranks(const char *text, struct selection *selection);
int filters_parse_pids(const char *text, struct selection *selection);
void filters_free(struct selection *selection);

/* Fails, with a list of what there is, if a filter matches nothing. The whole team must call it. */
int filters_check(struct run *run, const struct selection *selection, struct extent *extent);
