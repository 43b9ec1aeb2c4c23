/* What a launcher does for a recorder that has been stopped or killed. */
#pragma once

#include "recorder/client.h"

/* Continues it, if it is stopped. Only while it is connected, or its pid may be another's. */
void lifeline_wake(const struct client *client);
/* If it has died, tells the programs, so that none waits for it or goes on with its experiment. */
void lifeline_check(const struct client *client);
