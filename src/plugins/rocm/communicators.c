/*
 * The ranks of RCCL's communicators, which are the length of ncclAllToAllv's arrays. They are
 * learned from the program's own calls, since a call of ours could wait or leave an error behind.
 */
#include <string.h>

#include "plugins/rocm/rocm.h"

static struct word_map ranks_of;

enum communicator_use communicators_use_of(const char *call)
{
    static const struct {
        const char *call;
        enum communicator_use use;
    } uses[] = {
        {"ncclCommInitRank", COMMUNICATOR_MAKES_ONE},
        {"ncclCommInitRankConfig", COMMUNICATOR_MAKES_ONE},
        {"ncclCommInitAll", COMMUNICATOR_MAKES_ALL},
        {"ncclCommDestroy", COMMUNICATOR_ENDS},
        {"ncclCommAbort", COMMUNICATOR_ENDS},
        {"ncclAllToAllv", COMMUNICATOR_EXCHANGES},
    };

    for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
        if (!strcmp(call, uses[i].call))
            return uses[i].use;
    return COMMUNICATOR_UNUSED;
}

static void learn(uint64_t communicator, int ranks)
{
    if (communicator && ranks > 0)
        id_map_add(&ranks_of, communicator, (uint64_t)ranks);
}

void communicators_follow(enum communicator_use use, const struct rocp_call *call)
{
    const struct rocp_communicator_call *given = sdk_payload(call->payload, sizeof(*given));

    if (!given || !given->communicator)
        return;
    /* On entry, since another thread may get the address before the exit. */
    if (use == COMMUNICATOR_ENDS && call->phase == ROCP_PHASE_ENTER)
        id_map_take(&ranks_of, given->communicator);
    if (call->phase != ROCP_PHASE_EXIT)
        return;
    if (use == COMMUNICATOR_MAKES_ONE)
        learn(*given->made, given->ranks);
    for (int i = 0; use == COMMUNICATOR_MAKES_ALL && i < given->ranks; i++)
        learn(given->made[i], given->ranks);
}

uint64_t communicators_exchanged(const struct rocp_call *call, uint64_t *type)
{
    const struct rocp_all_to_all_v *given = sdk_payload(call->payload, sizeof(*given));
    uint64_t elements = 0;

    if (!given || !given->communicator || !given->received_counts)
        return 0;
    for (uint64_t rank = id_map_get(&ranks_of, given->communicator); rank--;)
        elements += given->received_counts[rank];
    *type = given->type;
    return elements;
}
