/* Applies the choice of GPU domains, and their lists of operations, once for each label. */
#pragma once

#include <regex.h>

#include "recorder/catalog.h"
#include "recorder/gpu_choice.h"

enum gpu_verdict { VERDICT_NONE, VERDICT_LEAVE_OUT, VERDICT_KEEP, VERDICT_KEEP_WITH_STACK };

struct gpu_filter {
    struct wire_gpu choice;
    struct operation_patterns {
        bool is_set;
        regex_t regex;
    } patterns[GPU_DOMAIN_COUNT][OPERATION_LISTS];
    VEC(uint8_t) verdicts; /* by label */
};

/* Fails if a pattern is no regular expression. The filter must be freed even then. */
int gpu_filter_init(struct gpu_filter *filter, const struct settings *settings);
void gpu_filter_free(struct gpu_filter *filter);
/* Only says whether gpu_filter_init would fail. */
int gpu_filter_check(const struct settings *settings);

/* A label that has not been judged is allowed. */
void gpu_filter_judge(struct gpu_filter *filter, const struct catalog *catalog, uint32_t label,
                      enum gpu_operation operation);

static inline enum gpu_verdict gpu_filter_verdict(const struct gpu_filter *filter, uint32_t label)
{
    return label < filter->verdicts.count ? filter->verdicts.items[label] : VERDICT_NONE;
}

static inline bool gpu_filter_allows(const struct gpu_filter *filter, uint32_t label)
{
    return gpu_filter_verdict(filter, label) != VERDICT_LEAVE_OUT;
}

static inline bool gpu_filter_wants_stack(const struct gpu_filter *filter, uint32_t label)
{
    return gpu_filter_verdict(filter, label) == VERDICT_KEEP_WITH_STACK;
}
