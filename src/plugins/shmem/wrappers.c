/* A row and a wrapper for each function in the table. */
#include "plugins/shmem/row.h"

#define CALL(name, kind, action, size, count_at, peer_at) \
    static struct row row_##name = {{.symbol = #name}, KIND_##kind, ACTION_##action, size, \
                                    count_at,          peer_at,     UNDECIDED}; \
    FORWARD(name, row_##name)
#include "plugins/shmem/calls.def"
