/* Makes each call, and records it once: what MPI calls on its way is part of that call. */
#include "plugins/mpi/calls.h"

#include <errno.h>
#include <stdlib.h>

#include "plugins/forward/series.h"
#include "plugins/mpi/groups.h"

/* What MPI gives for "other error" in Open MPI; in MPICH it is an error too. */
#define NO_SUCH_FUNCTION 16

typedef int c_function(mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word,
                       mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word);
typedef void fortran_function(mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word,
                              mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word, mpi_word,
                              mpi_word, mpi_word);

static _Atomic bool is_tracing;
static _Atomic uint32_t names[MPI_FUNCTION_COUNT];
static __thread __attribute__((tls_model("initial-exec"))) struct {
    /* Of the call in progress. Unlike a depth, it mends itself after an error handler's longjmp. */
    const mpi_word *frame;
    const void *fortran_caller;
} thread;

static inline int pass_on(void *next, const mpi_word *a)
{
    return ((c_function *)next)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                                a[12], a[13]);
}

void call_from_fortran(void *next, const mpi_word *a, const void *caller)
{
    const void *outer = thread.fortran_caller;

    thread.fortran_caller = outer ? outer : caller;
    if (next)
        ((fortran_function *)next)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                                   a[11], a[12], a[13], a[14], a[15], a[16]);
    thread.fortran_caller = outer;
}

static uint32_t name_of(enum function_id id)
{
    uint32_t name = names[id];

    if (unlikely(!name)) {
        name = mpi.runtime->name(mpi_functions[id].name, CATEGORY_MPI);
        names[id] = name >= WIRE_NAME_FIRST ? name : 0;
    }
    return name;
}

enum gap { GAP_UNFOLLOWED, GAP_OTHER_JOB, GAP_FAILED, GAP_COUNT };

static __attribute__((cold)) void note_once(enum gap gap)
{
    static const char *const texts[GAP_COUNT][3] = {
        [GAP_UNFOLLOWED] = {"some MPI messages",
                            "MPI_Isendrecv and partitioned messages are "
                            "timed, but not followed",
                            "use the plain non-blocking calls where peers and bytes matter"},
        [GAP_OTHER_JOB] = {"MPI messages between jobs",
                           "the program spawns or connects to another job, whose ranks are "
                           "numbered from 0 too",
                           "start all ranks with one mpirun"},
        [GAP_FAILED] = {"bytes and matching of some MPI messages",
                        "a receive or a wait returned an error", "correct that error"},
    };
    static bool has_noted[GAP_COUNT];

    if (!has_noted[gap])
        mpi.runtime->note(false, texts[gap][0], texts[gap][1], texts[gap][2]);
    has_noted[gap] = true;
}

static inline void work_out_exchanges(struct call *call)
{
    const struct function *function = call->function;

    switch ((enum function_kind)function->kind) {
    case CALL_MESSAGE:
        messages_exchange(call);
        break;
    case CALL_PERSISTENT:
        messages_prepare(call);
        break;
    case CALL_MATCH:
        messages_match(call);
        break;
    case CALL_COLLECTIVE:
    case CALL_PERSISTENT_COLLECTIVE:
        collectives_exchange(call);
        break;
    case CALL_ACCESS:
        collectives_access(call);
        break;
    case CALL_READ:
        messages_read_file(call);
        break;
    case CALL_WRITE:
        call_add(call, (struct exchange){.kind = EXCHANGE_FILE_WRITE,
                                         .peer = EXCHANGE_NO_PEER,
                                         .bytes = call_bytes(call, &function->sends)});
        break;
    case CALL_UNFOLLOWED:
        note_once(GAP_UNFOLLOWED);
        break;
    case CALL_OTHER_JOB:
        note_once(GAP_OTHER_JOB);
        break;
    default:
        break;
    }
}

static inline __attribute__((always_inline)) int make(struct call *call, void *next)
{
    const struct function *function = call->function;
    mpi_word *arguments = call->arguments;
    struct group *freed = NULL;

    if (function->kind == CALL_FREE_GROUP) {
        freed = groups_take(call);
    } else if (function->taken) {
        library_lock();
        messages_claim(call);
        library_unlock();
    } else if (function->status && arguments[function->status] == mpi.abi.status_ignore) {
        arguments[function->status] = (mpi_word)call->few_statuses;
    }

    int result = pass_on(next, arguments);
    call->has_succeeded = !result;
    if (freed) {
        groups_end_freeing(call, freed);
    } else if (function->kind == CALL_COPY || function->kind == CALL_DERIVE) {
        groups_add_made(call);
    } else {
        library_lock();
        if (call->length)
            messages_settle(call);
        else if (!result)
            work_out_exchanges(call);
        if (unlikely(result) && function->status && function->kind != CALL_READ)
            note_once(GAP_FAILED);
        library_unlock();
    }
    return result;
}

/* Gives the site of the call that ends the series. */
static inline uint64_t end_polls_at(const void *caller)
{
    if (series_count)
        series_send(mpi.runtime);
    return mpi.runtime->site(caller);
}

static HOT int trace(enum function_id id, void *next, mpi_word *arguments, const void *caller)
{
    const struct sonde_runtime *runtime = mpi.runtime;
    struct call call; /* too large to clear */
    int result;

    call.function = &mpi_functions[id];
    call.arguments = arguments;
    call.length = call.exchange_count = 0;
    call.exchanges = call.few_exchanges;
    call.heap = NULL;
    if (call.function->flag) {
        uint64_t start = runtime->tick();

        result = make(&call, next);
        if (!call_is_idle(&call)) {
            uint64_t site = end_polls_at(caller);

            runtime->whole_call(name_of(id), site, start, call.exchanges, call.exchange_count);
        } else if (runtime->is_recorded()) {
            series_add(runtime, (struct poll){call.function->name, CATEGORY_MPI, caller}, start,
                       runtime->tick());
        }
    } else {
        uint64_t site = end_polls_at(caller);

        runtime->begin_at(name_of(id), site);
        result = make(&call, next);
        for (size_t i = 0; i + 1 < call.exchange_count; i++)
            runtime->exchange(&call.exchanges[i]);
        if (call.exchange_count)
            runtime->end_with(&call.exchanges[call.exchange_count - 1]);
        else
            runtime->end();
    }
    if (unlikely(call.heap))
        free(call.heap);
    return result;
}

static __attribute__((cold)) int initialize(enum function_id id, void *next,
                                            const mpi_word *arguments, const void *caller)
{
    const struct sonde_runtime *runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;

    if (!runtime)
        return pass_on(next, arguments);
    if (mpi_functions[id].kind == CALL_SESSION) {
        runtime->note(false, "MPI calls outside MPI_Init and MPI_Finalize",
                      "the program uses MPI sessions", "call MPI_Init too");
        return pass_on(next, arguments);
    }
    mpi.runtime = runtime;

    uint64_t site = runtime->site(caller);
    runtime->begin_at(name_of(id), site);

    int result = pass_on(next, arguments), saved_errno = errno;
    if (!result && library_open(next)) {
        groups_start();
        is_tracing = true;
    }
    runtime->end();
    errno = saved_errno;
    return result;
}

HOT int call_from_c(enum function_id id, void *next, mpi_word *arguments, const void *caller)
{
    enum function_kind kind = mpi_functions[id].kind;

    if (unlikely(!next))
        return NO_SUCH_FUNCTION;
    if ((mpi_word)arguments < (mpi_word)thread.frame ||
        (!is_tracing && kind != CALL_INIT && kind != CALL_SESSION))
        return pass_on(next, arguments);

    thread.frame = arguments;
    caller = thread.fortran_caller ? thread.fortran_caller : caller;
    int result =
        is_tracing ? trace(id, next, arguments, caller) : initialize(id, next, arguments, caller);
    if (kind == CALL_FINALIZE && !result)
        is_tracing = false;
    thread.frame = NULL;
    return result;
}
