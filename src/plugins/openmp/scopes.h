/*
 * What a thread is inside, by OMPT's callbacks. Those do not always pair: cancellation, untied
 * tasks and gcc's `single` leave out ends. So each end also closes what was left open inside it.
 */
#pragma once

#include "plugins/openmp/regions.h"

enum scope_kind { IN_PARALLEL, IN_TEAM, IN_WORK, IN_WAIT, IN_TASK, IN_TARGET };

struct scope {
    struct scope *outer;
    enum scope_kind kind;
    enum region region;    /* REGION_NONE if none is open for it */
    struct member *member; /* of the innermost team, or NULL */
    union {
        struct {
            struct team team;
            const void *address;
        } parallel;
        struct member own;
        struct {
            const void *self, *suspended;
        } task;
        uint64_t target_site;
    };
};

extern PER_THREAD struct scope *innermost;
/* A site in the OpenMP runtime. */
extern uint64_t ompt_own_site;

static inline struct member *scope_member(void)
{
    return innermost ? innermost->member : NULL;
}

static inline bool scope_is(enum scope_kind kind)
{
    return innermost && innermost->kind == kind;
}

static inline uint64_t scope_site(const void *address)
{
    return region_site(address, ompt_own_site, scope_member());
}

/* NULL if there is no memory, after which the thread records no more scopes. */
struct scope *scope_open(enum scope_kind kind, enum region region, uint64_t site);
/* Closes what is inside the innermost scope of a kind, and gives that; NULL if there is none. */
struct scope *scope_return_to(enum scope_kind kind);
/* Both act on the innermost. The first ends only its region. */
void scope_end_region(void);
void scope_close(void);
void scopes_end_thread(void);
