/* How a piece of code was compiled. Recordings hold these numbers. */
#pragma once

enum code_build {
    BUILD_UNKNOWN = 0,
    BUILD_OPTIMISED = 1,
    BUILD_UNOPTIMISED = 2,
    BUILD_WITHOUT_DEBUG_INFO = 3,
    BUILD_COUNT
};
