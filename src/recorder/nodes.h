/*
 * How the recorders of a job's nodes find one run folder, and which of them ends last. They talk
 * only through the file system, and by what NFS and Lustre keep true between machines: a file is
 * created exclusively once, and one that is opened anew shows what was written before its closing.
 * They take no locks and compare no clocks.
 */
#pragma once

#include "recorder/job.h"

/* The run's folder goes in `root`, and has the program's name in its own. */
struct run_place {
    const char *root, *program;
    const char *base; /* the start of `root` that does not depend on the time */
    const struct job *job;
};

struct nodes {
    struct job job;
    char *folder;
    char *notice; /* the file that leads other nodes to the folder; NULL if there are none */
    uint64_t joined_ns, beat_ns;
    bool is_marked_done;
};

enum nodes_turn { NODES_WAIT, NODES_OTHER_WRITES, NODES_WE_WRITE };

/* Finds or creates the folder. `nodes` must last as long as the process. */
int nodes_join(struct nodes *nodes, const struct run_place *place);
/* Once this node's recording is closed, or will never be made. */
void nodes_mark_done(struct nodes *nodes, uint32_t launch_count);
/* Who writes the outputs. NODES_WAIT is given for 3 s from joining at most. */
enum nodes_turn nodes_whose_turn(const struct nodes *nodes);
