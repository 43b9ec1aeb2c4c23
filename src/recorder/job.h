/* Which parallel job a launcher belongs to, as MPI, Slurm or torchrun tell it. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "settings/settings.h"

struct job {
    bool is_shared; /* other launchers on this node may be part of it */
    int rank;       /* -1 if there is none */
    unsigned launchers_on_node;
    /* Where its recorder listens: an abstract socket, so nothing is left behind. */
    struct sockaddr_un address;
    socklen_t address_size;
};

void job_identify(struct job *job, const struct settings *settings);
/* Anyone can reach an abstract socket, so both ends check who is at the other. */
bool job_peer_is_us(int fd);
