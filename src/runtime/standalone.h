/* For a runtime that was preloaded by hand, and so has no recorder waiting for it. */
#pragma once

#include "format/wire.h"

/* Starts `sonde watch` where the program's wait cannot see it, and gives its handle. */
bool standalone_start_recorder(char handle[WIRE_HANDLE_SIZE]);
