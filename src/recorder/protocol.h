/*
 * What launchers and their recorder say to each other, one message to a packet. A launcher joins,
 * is welcomed, runs its program and says that it is done. The last one is kept waiting until the
 * recording is whole, and then writes the outputs.
 */
#pragma once

#include "format/wire.h"

#define PROTOCOL_COMMAND_SIZE (32 * KIB)

enum message_kind { MESSAGE_JOIN = 1, MESSAGE_WELCOME, MESSAGE_DONE, MESSAGE_BUSY, MESSAGE_BYE };

struct join {
    uint32_t kind, version;
    int32_t rank;               /* -1 if it has none */
    uint32_t launchers_on_node; /* 0 if that is not known */
    /* Set if the program cannot be profiled. */
    char missed_what[512], missed_why[256], missed_fix[256];
    uint32_t command_size;
    char command[PROTOCOL_COMMAND_SIZE];
};

struct welcome {
    uint32_t kind;
    int32_t status;
    char handle[WIRE_HANDLE_SIZE];
    char text[PATH_MAX]; /* the run's folder, or what went wrong */
    struct wire_settings settings;
};

struct done {
    uint32_t kind;
    int32_t pid, code, signal; /* the code is -1 if there is none */
    uint64_t start_tick, end_tick;
    uint64_t user_ns, system_ns; /* each plus one; 0 if unknown */
};

struct bye {
    uint32_t kind, is_last;
};
