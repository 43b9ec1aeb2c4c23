/* What the files of the OMPT tool share. */
#pragma once

#include "plugins/openmp/ompt_abi.h"

void ompt_follow_host(tool_set_callback *set);
void ompt_follow_targets(tool_set_callback *set);
