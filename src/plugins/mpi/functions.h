/* What is known of each MPI function, from functions.def. */
#pragma once

#include "format/exchange.h"

/* Every parameter of every function, under either ABI, is an integer or a pointer. */
typedef uintptr_t mpi_word;

enum function_kind {
    CALL_TIMED,
    CALL_UNFOLLOWED, /* it moves data, of which nothing is recorded */
    CALL_OTHER_JOB,
    CALL_INIT,
    CALL_SESSION,
    CALL_FINALIZE,
    CALL_MESSAGE,
    CALL_PERSISTENT,
    CALL_MATCH,   /* a probe that sets its message aside */
    CALL_MATCHED, /* the receive of such a message */
    CALL_START,
    CALL_COMPLETE,
    CALL_FREE_REQUEST,
    CALL_COLLECTIVE,
    CALL_PERSISTENT_COLLECTIVE,
    CALL_COPY,   /* makes a communicator or a window with the members of `comm` */
    CALL_DERIVE, /* makes one with others; with no `comm`, only they take part */
    CALL_FREE_GROUP,
    CALL_ACCESS,
    CALL_READ,
    CALL_WRITE,
};

/* How a collective's count gives the size of a buffer. */
enum spread {
    ONCE,
    EACH,   /* for each partner */
    VECTOR, /* an array, by partner */
    TYPED,  /* the same, with an array of types */
    OWN,    /* this rank's entry of an array */
};

enum partners { AMONG_PEERS, AMONG_OWN_GROUP, AMONG_NEIGHBOURS };

/* With no `count`, it is one element. */
struct side {
    uint8_t count, type, peer, tag;
    uint8_t spread;
};

/* It holds no pointer, so the table costs nothing to load. A role that is absent is 0. */
struct function {
    char name[36];
    uint8_t kind, flow, among;
    bool has_large_counts;
    bool spares_root; /* the root, or else rank 0, gets nothing */
    struct side sends, receives;
    uint8_t comm, root, op;
    uint8_t in_place;      /* the buffer whose count and type MPI_IN_PLACE makes void */
    uint8_t request, made; /* handles that the call gives */
    uint8_t taken, length; /* handles that it is given by address, and their number */
    uint8_t status, done, indices;
    uint8_t flag; /* it is a poll, and this is 0 if it found nothing */
};

enum function_id {
#define FUNCTION(Name, ...) MPI_ID_##Name,
#define COUNTED(Name, ...) MPI_ID_##Name, MPI_ID_##Name##_c,
#include "plugins/mpi/functions.def"
#undef FUNCTION
#undef COUNTED
    MPI_FUNCTION_COUNT
};

extern const struct function mpi_functions[MPI_FUNCTION_COUNT];
