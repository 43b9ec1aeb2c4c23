/* The recorder's side of its talk with launchers. It never blocks. */
#pragma once

#include "recorder/protocol.h"
#include "recorder/session.h"

struct launcher {
    int fd; /* -1 once it has gone */
    uint32_t launch;
    bool is_done;
    struct record record;
};

struct server {
    int listener; /* -1 if the job has only one launcher */
    const char *folder;
    VEC(struct launcher) launchers;
    uint32_t launch_count, expected_count;
    uint64_t started_ns;
    struct record last_end;
};

/* Each message or hang-up raises SIGCONT, which also continues a recorder that is stopped. */
void server_start(struct server *server, int first_fd, int listener, const char *folder);
/* Answers what has come. False once the last launcher is done. */
bool server_serve(struct server *server, struct session *session);
/* Tells the waiting launcher that we are still at work. */
void server_keep_last(struct server *server);
void server_dismiss_last(struct server *server, bool writes_outputs, int write_error);
/* Tells the first launcher why there will be no recording. */
void server_refuse(int fd, int status);
