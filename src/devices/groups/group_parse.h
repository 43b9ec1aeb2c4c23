/* Reads a group from its text. On failure the group holds what was read, and must be freed. */
#pragma once

#include "devices/groups/group.h"

/* Reads the file at the group's path. */
int group_parse_file(struct group *group);
/* `EVENT:ROCM0,EVENT:ROCM1`, in which the counters' names may be left out. */
int group_parse_list(struct group *group, const char *list);
