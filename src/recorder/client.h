/* A launcher's side of its talk with the recorder. */
#pragma once

#include "recorder/protocol.h"
#include "recorder/timebase.h"
#include "runtime/executable.h"
#include "settings/settings.h"

struct client {
    int fd;
    struct welcome welcome;
    struct join join;
    struct timebase timebase;
    int write_error; /* the recorder's, once it has been left */
};

/* The folder that holds the run's own, with its keys. Allocated. */
char *client_root_pattern(const struct settings *settings);
/* Joins the job's recorder on this node, starting it if need be. `obstacle` may be NULL. */
int client_join(struct client *client, const struct settings *settings, char *const command[],
                const struct obstacle *obstacle);
/* Whether this launcher should write the outputs. If so, the recorder has finished or is lost. */
bool client_leave(struct client *client, struct done done);
