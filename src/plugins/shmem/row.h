/* What the table says of one OpenSHMEM function. */
#pragma once

#include "plugins/forward/forward.h"

/* As the permit and reject lists name them. */
enum kind {
    KIND_INIT,
    KIND_SYNC,
    KIND_RMA,
    KIND_COLLECTIVE,
    KIND_REDUCTION,
    KIND_ATOMICS,
    KIND_MEMORY
};

enum action {
    ACTION_PLAIN,
    ACTION_START,
    ACTION_TEST,
    ACTION_TEST_LOCK,
    ACTION_PUT,
    ACTION_GET,
    /* The rest are collectives. */
    ACTION_BARRIER,
    ACTION_BROADCAST,
    ACTION_COLLECT,
    ACTION_FIXED_COLLECT,
    ACTION_ALL_TO_ALL,
    ACTION_REDUCE,
};

enum verdict { UNDECIDED, TRACED, LEFT_OUT };

struct row {
    struct wrapped function;
    uint8_t kind, action, size, count_at, peer_at;
    _Atomic uint8_t verdict;
};
