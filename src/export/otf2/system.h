/* Defines where things ran: nodes, processes, locations, and the communicators among them. */
#pragma once

#include "export/otf2/definitions.h"

/*
 * Call after the events are written. A rank that has no location gets an empty one, after those of
 * `events`, so that it can be a peer. Gives the number of locations with those.
 */
uint64_t otf2_define_system(struct otf2_definitions *definitions, const struct otf2_events *events);
