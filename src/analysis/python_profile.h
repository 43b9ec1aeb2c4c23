/* Time and GPU work by the Python line that is responsible for them. */
#pragma once

#include "analysis/gpu_profile.h"

struct stack_total;

/* The frame that answers for a stack. */
struct python_owner {
    uint32_t stack; /* 0 if there is no Python frame */
    bool is_own;
    bool is_waiting; /* for the thread that the frames inside it belong to */
};

struct kernel_share {
    const struct label *label;
    struct work_sum sum;
};

struct python_line {
    const struct function *function;
    const char *file;
    uint32_t line;
    bool is_own; /* the user's code, and no library's */
    uint64_t python_ns, native_ns, wait_ns;
    struct work_sum kernels, copies;
    uint64_t indirect_kernels; /* those that another thread launched while this line waited */
    VEC(struct kernel_share) by_kernel; /* the most time first */
};

/* The work of one label from one stack, which are its key. */
struct launched_work {
    uint32_t stack, label;
    struct work_sum sum;
};

struct python_profile {
    VEC(struct python_line) lines; /* the most time first, that of the GPU included */
    uint64_t sampled_ns;
    bool has_gpu_work;
    /* Only while it is filled. */
    VEC(struct launched_work) work;
    struct map work_links;
};

/* By stack. Allocated. */
struct python_owner *python_owners(const struct run *run);

void python_profile_see_work(struct python_profile *profile, const struct run *run, uint32_t origin,
                             uint32_t label, struct work_sum sum);
/* `stacks` has the samples of the whole team. The work of the others is added here. */
void python_profile_finish(struct python_profile *profile, const struct run *run,
                           const struct stack_total *stacks);
void python_profile_free(struct python_profile *profile);

static inline uint64_t python_line_ns(const struct python_line *line)
{
    return line->python_ns + line->native_ns + line->wait_ns;
}
