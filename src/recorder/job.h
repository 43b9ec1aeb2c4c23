/* Which parallel job a launcher belongs to, as MPI, Slurm or torchrun tell it. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "settings/settings.h"

struct job {
    bool is_shared; /* other launchers on this node may be part of it */
    int rank;       /* -1 if there is none */
    unsigned launchers_on_node,
        rank_count;    /* 0 if unknown, or if ranks have folders of their own */
    bool spans_nodes;  /* other nodes may be part of it */
    uint64_t identity; /* the same on every node, but a later job may have it */
    uint64_t node;     /* tells its recorder from those of other nodes */
    /* Where its recorder listens: an abstract socket, so nothing is left behind. */
    struct sockaddr_un address;
    socklen_t address_size;
};

void job_identify(struct job *job, const struct settings *settings);
/* Fails if a filter is to go by a variable that holds no number. */
int job_check_filters(const struct settings *settings);
/* Whether RANK_FILTER_OUTPUT or RANK_FILTER_LOGS leaves out this launcher. Never if it has no rank.
 */
bool job_is_filtered_out(const struct settings *settings, enum setting_id filter);
/* Notes on the settings are alike in all ranks, so the first prints them, unless more are asked. */
bool job_prints_notes(const struct settings *settings);
/* Anyone can reach an abstract socket, so both ends check who is at the other. */
bool job_peer_is_us(int fd);
