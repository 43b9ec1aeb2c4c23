/* Begins a plug-in's region, with its call stack if the settings ask for that. */
#pragma once

#include "base/common.h"

void calls_begin(uint32_t name, uint64_t flow);
void calls_begin_transfer(uint32_t name, uint64_t flow, uint64_t bytes);
