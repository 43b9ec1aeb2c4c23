/* A recording holds this much of a command, with the NUL that ends each word. */
#pragma once

#include "base/common.h"

#define RECORDED_COMMAND_SIZE (32 * KIB)
