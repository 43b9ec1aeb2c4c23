/* A launcher's side of its talk with the recorder. */
#pragma once

#include "recorder/protocol.h"
#include "runtime/executable.h"
#include "settings/settings.h"

struct client {
    int fd;
    struct welcome welcome;
};

/* Joins the job's recorder on this node, starting it if need be. `obstacle` may be NULL. */
int client_join(struct client *client, const struct settings *settings, char *const command[],
                const struct obstacle *obstacle);
/* Whether this launcher should write the outputs. If so, the recorder has finished or is lost. */
bool client_leave(struct client *client, struct done done);
