/* Adds up each rank's computing and waiting, and the traffic between ranks, from any recording. */
#pragma once

#include "analysis/parallel/steps.h"

struct rank_timer {
    const struct survey *given;
    struct parallel *parallel;
    VEC(struct rank_lane) lanes;
    VEC(bool) is_in_call; /* by the id of folded calls */
    struct map traffic_links;
};

void rank_times_begin(struct rank_timer *timer, const struct region *region);
void rank_times_end(struct rank_timer *timer, const struct region *region);
void rank_times_add_exchanges(struct rank_timer *timer, const struct region *region);
void rank_times_add_repeat(struct rank_timer *timer, const struct repeat *repeat);
void rank_times_add_folded(struct rank_timer *timer, const struct folded_calls *calls);
/* Fills in the ranks and the traffic, and frees the timer. Gives each rank's track; allocated. */
id_vec rank_times_finish(struct rank_timer *timer);
