/* Tells unoptimised machine code by its look, where no debug info says how it was built. */
#pragma once

#include "base/common.h"

/* Takes a function from its first byte. In doubt the answer is no. */
bool code_looks_unoptimised(const uint8_t *code, size_t size);
