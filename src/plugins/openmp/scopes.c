#include "plugins/openmp/scopes.h"

#include <errno.h>
#include <stdlib.h>

PER_THREAD struct scope *innermost;
uint64_t ompt_own_site;

static PER_THREAD struct scope *spare;
static PER_THREAD bool has_given_up;

static struct scope *allocate(void)
{
    int saved_errno = errno;
    struct scope *scope = malloc(sizeof(*scope));

    errno = saved_errno;
    if (scope)
        return scope;
    /* The scopes that are open stay allocated: other threads may be reading a team. */
    for (; innermost; innermost = innermost->outer)
        scope_end_region();
    has_given_up = true;
    runtime->note(true, "OpenMP regions of a thread", "the program ran out of memory",
                  "give it more");
    return NULL;
}

struct scope *scope_open(enum scope_kind kind, enum region region, uint64_t site)
{
    struct scope *scope = spare;

    if (likely(scope))
        spare = scope->outer;
    else if (has_given_up || !(scope = allocate()))
        return NULL;
    scope->outer = innermost;
    scope->kind = kind;
    scope->region = region;
    scope->member = scope_member();
    innermost = scope;
    thread_set_idle(kind == IN_WAIT);
    if (region)
        region_begin(region, site);
    return scope;
}

void scope_end_region(void)
{
    if (innermost->region)
        runtime->end();
    innermost->region = REGION_NONE;
}

void scope_close(void)
{
    struct scope *scope = innermost;

    scope_end_region();
    innermost = scope->outer;
    scope->outer = spare;
    spare = scope;
    thread_set_idle(innermost && innermost->kind == IN_WAIT);
}

struct scope *scope_return_to(enum scope_kind kind)
{
    struct scope *scope = innermost;

    /* Nothing outside a team ends from within it. */
    for (; scope && scope->kind != kind; scope = scope->outer)
        if (scope->kind == IN_TEAM && kind != IN_PARALLEL)
            return NULL;
    while (scope && innermost != scope)
        scope_close();
    return scope;
}

void scopes_end_thread(void)
{
    while (spare) {
        struct scope *scope = spare;

        spare = scope->outer;
        free(scope);
    }
}
