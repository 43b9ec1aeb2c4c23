/* Turns OpenSHMEM's calls into regions, with their peers and bytes. A PE's number is its rank. */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "plugins/shmem/row.h"

#define MAX_SETS 1024

const struct forwarded_library forwarded_library = {"shmem_n_pes", CATEGORY_SHMEM};

static _Atomic uint32_t own_pe, pe_count;

/* The active sets that this PE has been in. */
static struct active_set {
    _Atomic uint64_t group, collectives;
} sets[MAX_SETS];

static bool is_listed(const char *list, const struct row *row)
{
    static const char *const kinds[] = {"init",      "sync",    "rma",   "collective",
                                        "reduction", "atomics", "memory"};
    char word[128];

    for (size_t size; *list; list += size + (list[size] == ',')) {
        size = strcspn(list, ",");
        snprintf(word, sizeof(word), "%.*s", (int)size, list);
        if (!strcmp(word, "all") || !strcmp(word, kinds[row->kind]) ||
            !fnmatch(word, row->function.symbol, 0))
            return true;
    }
    return false;
}

static bool is_traced(const struct sonde_runtime *runtime, struct row *row)
{
    const struct wire_parallel *choice = &runtime->settings->parallel;

    if (unlikely(row->verdict == UNDECIDED)) {
        int saved_errno = errno;
        bool is_permitted =
            !*choice->shmem_permit_list || is_listed(choice->shmem_permit_list, row);

        row->verdict =
            is_permitted && !is_listed(choice->shmem_reject_list, row) ? TRACED : LEFT_OUT;
        errno = saved_errno;
    }
    return row->verdict == TRACED;
}

static void join_job(const struct sonde_runtime *runtime, const struct call *call)
{
    int saved_errno = errno;
    int (*my_pe)(void) = forward_find_beside(call, "shmem_my_pe");
    int (*n_pes)(void) = forward_find_beside(call, "shmem_n_pes");

    if (my_pe && n_pes) {
        own_pe = (uint32_t)my_pe();
        pe_count = (uint32_t)n_pes();
        runtime->joins_job(own_pe, pe_count);
    }
    errno = saved_errno;
}

/* NULL if there are too many. */
static struct active_set *find_set(const struct sonde_runtime *runtime, struct rank_run members)
{
    static _Atomic bool has_noted;
    uint64_t group = hash_bytes(&members, sizeof(members), CATEGORY_SHMEM) | 1;

    for (size_t probe = 0; probe < MAX_SETS; probe++) {
        struct active_set *set = &sets[(group / 2 + probe) % MAX_SETS];
        uint64_t seen = set->group;

        if (!seen && atomic_compare_exchange_strong(&set->group, &seen, group)) {
            runtime->communicator(group, members.count == pe_count ? "all PEs" : "active set",
                                  &members, 1);
            return set;
        }
        if (seen == group)
            return set;
    }
    if (!atomic_exchange(&has_noted, true))
        runtime->note(true, "the members and bytes of some OpenSHMEM collectives",
                      "a PE was in more than 1,024 active sets", "use fewer");
    return NULL;
}

static uint32_t int_at(const struct call *call, size_t place)
{
    return (uint32_t)call->words[place - 1];
}

static uint64_t bytes_of(const struct row *row, const struct call *call)
{
    if (!row->count_at)
        return row->size;
    /* The upper half of an int's register can hold anything. */
    return row->size * (row->action == ACTION_REDUCE ? int_at(call, row->count_at)
                                                     : (uint64_t)call->words[row->count_at - 1]);
}

static struct rank_run members_of(const struct row *row, const struct call *call)
{
    if (!row->peer_at)
        return (struct rank_run){0, pe_count, 1};

    uint32_t count = int_at(call, row->peer_at + 2U), stride = int_at(call, row->peer_at + 1U);
    return (struct rank_run){int_at(call, row->peer_at), count, count > 1 ? 1 << stride % 31 : 1};
}

/* Its kind is 0 if there is none to tell of. */
static struct exchange exchange_of(const struct sonde_runtime *runtime, const struct row *row,
                                   const struct call *call)
{
    if (row->action < ACTION_PUT || !pe_count)
        return (struct exchange){0};

    bool is_collective = row->action >= ACTION_BARRIER;
    struct rank_run members =
        is_collective ? members_of(row, call) : (struct rank_run){0, pe_count, 1};
    struct active_set *set = find_set(runtime, members);
    uint64_t bytes = bytes_of(row, call);

    if (!set)
        return (struct exchange){0};
    if (!is_collective)
        return (struct exchange){row->action == ACTION_PUT ? EXCHANGE_PUT : EXCHANGE_GET,
                                 int_at(call, row->peer_at), .group = set->group, .bytes = bytes};

    struct exchange exchange = {EXCHANGE_COLLECTIVE,
                                EXCHANGE_NO_PEER,
                                COLLECTIVE_ALL_TO_ALL,
                                set->group,
                                atomic_fetch_add(&set->collectives, 1),
                                .bytes = bytes};
    if (row->action == ACTION_BROADCAST) {
        exchange.tag = COLLECTIVE_FROM_ROOT;
        exchange.peer = members.first + int_at(call, row->peer_at - 1U) * (uint32_t)members.step;
        exchange.bytes = exchange.peer == own_pe ? bytes : 0;
        exchange.received_bytes = bytes - exchange.bytes;
    } else if (row->action == ACTION_ALL_TO_ALL) {
        exchange.received_bytes = exchange.bytes = bytes * members.count;
    } else if (row->action != ACTION_COLLECT) {
        exchange.received_bytes = bytes * (row->action == ACTION_REDUCE ? 1 : members.count);
    }
    return exchange;
}

struct result trace_call(const struct sonde_runtime *runtime, const struct call *call)
{
    struct row *row = (struct row *)call->function;
    bool traces = is_traced(runtime, row);

    if (traces && (row->action == ACTION_TEST || row->action == ACTION_TEST_LOCK))
        return polls_forward(runtime, call, row->action == ACTION_TEST_LOCK);

    /* Also of a call that is left out, so that all PEs number their collectives alike. */
    struct exchange exchange = exchange_of(runtime, row, call);
    if (traces) {
        polls_flush();

        uint64_t site = runtime->site(call->caller);
        runtime->begin_at(forward_name(runtime, call->function), site);
    }

    struct result result = forward(call);
    if (traces && exchange.kind)
        runtime->end_with(&exchange);
    else if (traces)
        runtime->end();
    if (row->action == ACTION_START)
        join_job(runtime, call);
    return result;
}
