/*
 * Collectives and one-sided access. A collective's bytes are those of this rank's own buffers,
 * which do not depend on MPI's algorithm, nor on whether they are in place.
 */
#include "plugins/mpi/groups.h"

#define MOST_SIDES 64

static const struct neighbours *neighbours_of(struct group *group, mpi_word comm)
{
    struct neighbours *found = &group->neighbours;
    int topology = ABI_UNDEFINED, dimensions = 0, is_weighted;

    if (found->are_known)
        return found;
    found->are_known = true;
    mpi.Topo_test(comm, &topology);
    if (topology == ABI_DIST_GRAPH) {
        mpi.Dist_graph_neighbors_count(comm, &found->sources, &found->destinations, &is_weighted);
        return found;
    }
    if (topology == mpi.abi.graph) {
        mpi.Graph_neighbors_count(comm, (int)group->rank, &found->sources);
    } else if (topology == mpi.abi.cartesian) {
        mpi.Cartdim_get(comm, &dimensions);
        found->sources = 2 * dimensions;
    }
    for (int side = 0; side < MIN(2 * dimensions, MOST_SIDES); side++) {
        int ranks[2];

        mpi.Cart_shift(comm, side / 2, 1, &ranks[0], &ranks[1]);
        found->absent |= (uint64_t)(ranks[side % 2] == mpi.abi.proc_null) << side;
    }
    found->destinations = found->sources;
    return found;
}

/* What one side has for one partner. */
static int64_t count_for(const struct call *call, const struct side *side, size_t partner)
{
    mpi_word counts = call->arguments[side->count];

    if (side->spread == ONCE || side->spread == EACH)
        return call_count(call, side->count);
    return call->function->has_large_counts ? ((const int64_t *)counts)[partner]
                                            : ((const int *)counts)[partner];
}

static uint64_t own_share(const struct call *call, const struct group *group,
                          const struct side *side)
{
    return library_bytes(count_for(call, side, group->rank), call->arguments[side->type]);
}

static uint64_t size_of(const struct call *call, struct group *group, const struct side *side)
{
    const struct function *function = call->function;
    size_t partners = function->among == AMONG_OWN_GROUP ? group->own_count : group->peer_count;
    uint64_t absent = 0, bytes = 0;
    mpi_word type = call->arguments[side->type];
    int64_t count = 0;

    if (!side->count)
        return 0;
    if (side->spread == ONCE || side->spread == OWN)
        return own_share(call, group, side);
    if (function->among == AMONG_NEIGHBOURS) {
        const struct neighbours *around = neighbours_of(group, call->arguments[function->comm]);

        partners = (size_t)(side == &function->sends ? around->destinations : around->sources);
        absent = around->absent;
    }
    if (side->spread == EACH)
        return call_bytes(call, side) * (partners - (size_t)__builtin_popcountll(absent));
    for (size_t i = 0; i < partners; i++, absent >>= 1) {
        if (absent & 1)
            continue;
        if (side->spread == TYPED)
            bytes += library_bytes(count_for(call, side, i), handle_at(type, i));
        else
            count += count_for(call, side, i);
    }
    return bytes + library_bytes(count, type);
}

/* A side that does not concern this rank may hold anything, so it is not read. */
static void measure(const struct call *call, struct group *group, bool gives, bool gets,
                    struct exchange *exchange)
{
    const struct function *function = call->function;
    const struct side *sends = &function->sends, *receives = &function->receives;
    bool is_in_place = function->in_place && gives && gets &&
                       call->arguments[function->in_place] == mpi.abi.in_place;

    if (is_in_place && function->flow == COLLECTIVE_FROM_ROOT) {
        exchange->bytes = size_of(call, group, sends);
        exchange->received_bytes = own_share(call, group, sends);
        return;
    }
    exchange->received_bytes = gets ? size_of(call, group, receives) : 0;
    if (is_in_place)
        exchange->bytes =
            sends->spread == ONCE ? own_share(call, group, receives) : exchange->received_bytes;
    else
        exchange->bytes = gives ? size_of(call, group, sends) : 0;
}

void collectives_exchange(struct call *call)
{
    const struct function *function = call->function;
    struct group *group = groups_find(call);

    if (!group)
        return;

    struct exchange exchange = {.kind = EXCHANGE_COLLECTIVE,
                                .peer = EXCHANGE_NO_PEER,
                                .group = group->id,
                                .order = group->collectives++};
    int root = call_int(call, function->root);
    bool is_root = root == (group->is_inter ? mpi.abi.root : (int)group->rank);
    bool is_leaf = root >= 0;
    bool gives = true, gets = true;

    if (function->root) {
        gives = function->flow == COLLECTIVE_FROM_ROOT ? is_root : is_leaf;
        gets = function->flow == COLLECTIVE_FROM_ROOT ? is_leaf : is_root;
        if (is_root || is_leaf)
            exchange.peer = is_root ? group_job_rank(group, group->own_first + group->rank)
                                    : group_peer(group, root);
    }
    measure(call, group, gives, gets && !(function->spares_root && is_root), &exchange);

    /* With nothing to move, MPI returns at once. */
    bool is_empty = function->sends.count && !exchange.bytes && !exchange.received_bytes;
    exchange.tag =
        function->request || group->is_inter || is_empty ? COLLECTIVE_LOOSE : function->flow;
    if (function->kind == CALL_PERSISTENT_COLLECTIVE)
        messages_prepare_collective(call, exchange);
    else
        call_add(call, exchange);
}

static void add_access(struct call *call, const struct group *group, const struct side *side,
                       uint32_t kind)
{
    if (side->peer && call_int(call, side->peer) != mpi.abi.proc_null)
        call_add(call, (struct exchange){.kind = kind,
                                         .peer = group_peer(group, call_int(call, side->peer)),
                                         .group = group->id,
                                         .bytes = call_bytes(call, side)});
}

void collectives_access(struct call *call)
{
    const struct function *function = call->function;
    const struct group *group = groups_find(call);

    if (!group)
        return;
    if (!function->op || call_handle(call, function->op) != mpi.abi.no_op)
        add_access(call, group, &function->sends, EXCHANGE_PUT);
    add_access(call, group, &function->receives, EXCHANGE_GET);
}
