/* The places that have probes, by the numbers that their events carry, and the notes on them. */
#pragma once

#include "format/probes.h"
#include "recorder/planning.h"

struct session;

/* In place of a label: the budget has switched the site off. */
#define SITE_IS_OFF UINT32_MAX

struct probed_file {
    struct planned planned;
    bool is_in_use;
};

struct sites {
    struct planning *planning;
    VEC(struct probed_file) files; /* those with sites, in the order of their numbers */
    id_vec labels;                 /* by site; 0 until it is defined */
    bool has_notes_of_failure, was_hit;
};

void sites_start(struct session *session);
/* Takes in the files that have been planned. */
void sites_catch_up(struct session *session);
/* Defines the site if that has not been done. 0 if there is no such site. */
uint32_t sites_label(struct session *session, uint32_t site);
const char *sites_name(struct session *session, uint32_t site);
/* A process tells what became of a module. */
void sites_take_outcome(struct session *session, uint32_t module, uint64_t outcome,
                        uint64_t first_site);
/* Says what is missing at the end of a run. */
void sites_finish(struct session *session);
