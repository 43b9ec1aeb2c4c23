/* Says why a causal run had no experiments, or only a poor one, and what to do about it. */
#pragma once

#include "recorder/causal/lab.h"

void excuses_note(struct lab *lab);
