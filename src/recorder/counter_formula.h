/* PAPI's formulas for derived presets, as a weight for each of their native events. */
#pragma once

#include "base/common.h"

#define FORMULA_MAX_TERMS 32

/* `kind` and `postfix` are PAPI's. False unless it is a weighted sum, as a rate or ratio is not. */
bool counter_formula_weigh(const char *kind, const char *postfix, size_t term_count,
                           double weights[FORMULA_MAX_TERMS]);
