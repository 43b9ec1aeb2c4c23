/*
 * What launchers and their recorder say to each other, one message to a packet. A launcher joins,
 * is welcomed, runs its program and says that it is done. The last one is kept waiting until the
 * recording is whole, and then writes the outputs.
 */
#pragma once

#include "format/command.h"
#include "format/recording.h"
#include "format/wire.h"

#define PROTOCOL_COMMAND_SIZE RECORDED_COMMAND_SIZE

enum message_kind { MESSAGE_JOIN = 1, MESSAGE_WELCOME, MESSAGE_DONE, MESSAGE_BUSY, MESSAGE_BYE };

struct join {
    uint32_t kind, version;
    int32_t rank;                           /* -1 if it has none */
    uint32_t launchers_on_node, rank_count; /* 0 if that is not known */
    uint64_t settings_hash;
    /* Set if the program cannot be profiled. */
    char missed_what[512], missed_why[256], missed_fix[256];
    uint32_t command_size;
    char command[PROTOCOL_COMMAND_SIZE];
};

struct welcome {
    uint32_t kind;
    int32_t status;
    char handle[WIRE_HANDLE_SIZE];
    char text[PATH_MAX]; /* the run's folder, from the root; or what went wrong */
    struct wire_settings settings;
    /* For the first launcher to print. */
    uint32_t may_reboot;
    char warnings[2048]; /* lines */
};

struct done {
    uint32_t kind;
    int32_t pid, code, signal; /* the code is -1 if there is none */
    uint64_t start_tick, end_tick;
    uint64_t user_ns, system_ns; /* each plus one; 0 if unknown */
};

struct bye {
    uint32_t kind, is_last;
    int32_t write_error; /* an errno, if part of the recording could not be written */
};

/* Its text points into `join`. */
static inline struct record protocol_launch_record(uint32_t launch, const struct join *join,
                                                   uint64_t tick)
{
    return (struct record){RECORD_LAUNCH,
                           {[LAUNCH_ID] = launch,
                            [LAUNCH_TICK] = tick,
                            [LAUNCH_RANK] = (uint64_t)MAX(join->rank, -1) + 1,
                            [LAUNCH_RANK_COUNT] = join->rank_count},
                           join->command,
                           MIN(join->command_size, sizeof(join->command))};
}

static inline struct record protocol_end_record(uint32_t launch, const struct done *done)
{
    return (struct record){RECORD_LAUNCH_END, .fields = {
                                                  [LAUNCH_END_ID] = launch,
                                                  [LAUNCH_END_TICK] = done->end_tick,
                                                  [LAUNCH_END_CODE] = (uint32_t)(done->code + 1),
                                                  [LAUNCH_END_SIGNAL] = (uint32_t)done->signal,
                                                  [LAUNCH_END_USER_NS] = done->user_ns,
                                                  [LAUNCH_END_SYSTEM_NS] = done->system_ns,
                                              }};
}
