/* Answers the processes' questions about their modules, on a thread of its own. */
#pragma once

#include "base/bytes.h"
#include "format/wire.h"
#include "settings/settings.h"

struct catalog;

/* What came of one file, however many processes load it. The taker frees the texts and the image.
 */
struct planned {
    char *path;
    char *failure; /* why it could not be read; NULL if it could */
    uint32_t first_site;
    bool counts_progress; /* its sites are progress points, and send no events */
    byte_vec image;       /* starts with a probe_header; empty if there are no sites */
    /* Of the functions that the rules chose. */
    size_t wanted_count, skipped_count;
    char *commonest_obstacle;
    size_t skipped_parts; /* loops and blocks of the others */
};

typedef VEC(struct planned) planned_files;

struct planning *planning_start(const struct settings *settings, struct wire_control *control);
/* The files since the last call. Each is here before any process hears of its sites. */
planned_files planning_take(struct planning *planning);
/* Allocates both texts. False, and no texts, if a module is being planned. */
bool planning_explain_nothing(struct planning *planning, char **why, char **fix);
/* As function_points_explain, in a run that has some. */
void planning_explain_points(struct planning *planning, struct catalog *catalog);
/* As choice_idle_patterns. */
text_vec planning_idle_patterns(struct planning *planning);
