/* Follows the threads that the program starts. */
#pragma once

#include <stdbool.h>

/* Starts a detached thread for a plug-in: not sampled, not counted, and deaf to signals. */
int threads_start_ours(void *(*routine)(void *));
void threads_claim_new(bool claiming);
