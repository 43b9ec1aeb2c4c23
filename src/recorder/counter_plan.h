/* Turns the settings of CPU counters and overflow sampling into what each thread is to open. */
#pragma once

#include "format/wire_counters.h"
#include "settings/settings.h"

struct counter_note {
    char what[192], why[256], fix[192];
};

/* Fails on a name that is no event. An event that cannot be counted here is left out, and noted. */
int counter_plan(const struct settings *settings, struct wire_counters *wire);
/* The notes of this process's last plan. A recorder has those of the launcher that forked it. */
const struct counter_note *counter_plan_notes(size_t *count);
