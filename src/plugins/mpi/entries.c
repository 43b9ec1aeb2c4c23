/*
 * The symbols that the program calls. Fortran's libraries pass each call on to MPI_X or PMPI_X,
 * with C's handles, so both of those are traced, and a Fortran entry only keeps who called it.
 */
#include "plugins/mpi/calls.h"
#include "runtime/unseen.h"

#define LIST_1(type) type a1
#define LIST_2(type) LIST_1(type), type a2
#define LIST_3(type) LIST_2(type), type a3
#define LIST_4(type) LIST_3(type), type a4
#define LIST_5(type) LIST_4(type), type a5
#define LIST_6(type) LIST_5(type), type a6
#define LIST_7(type) LIST_6(type), type a7
#define LIST_8(type) LIST_7(type), type a8
#define LIST_9(type) LIST_8(type), type a9
#define LIST_10(type) LIST_9(type), type a10
#define LIST_11(type) LIST_10(type), type a11
#define LIST_12(type) LIST_11(type), type a12
#define LIST_13(type) LIST_12(type), type a13

const struct function mpi_functions[] = {
#define FUNCTION(Name, lower, arity, of_kind, ...) \
    {"MPI_" #Name, .kind = CALL_##of_kind, __VA_ARGS__},
#define COUNTED(Name, lower, arity, of_kind, ...) \
    FUNCTION(Name, , , of_kind, __VA_ARGS__) \
    FUNCTION(Name##_c, , , of_kind, .has_large_counts = true, __VA_ARGS__)
#include "plugins/mpi/functions.def"
#undef FUNCTION
#undef COUNTED
};

/* After a tail call, the return address is not in the module that named the function. */
static void *find_in_any_module(const char *name)
{
    void *found = NULL;

    for (const struct link_map *module = _r_debug.r_map; module && !found; module = module->l_next)
        found = unseen_find_near(name, module->l_ld);
    return found;
}

static __attribute__((noinline, cold)) void *find(void *_Atomic *kept, const char *name,
                                                  const void *caller)
{
    void *found = unseen_next(name, caller);

    found = found ? found : find_in_any_module(name);
    *kept = found;
    return found;
}

#define NEXT(symbol) \
    (likely(next) ? atomic_load(&next) : find(&next, #symbol, __builtin_return_address(0)))

#define C_ENTRY(symbol, Name, arity) \
    UNSEEN(int, symbol, LIST_##arity(mpi_word)) \
    { \
        static void *_Atomic next; \
        mpi_word arguments[1 + MOST_PARAMETERS] = {0, LIST_##arity()}; \
        return call_from_c(MPI_ID_##Name, NEXT(symbol), arguments, __builtin_return_address(0)); \
    }

/* Fortran adds the error code, and the length of each string. */
#define FORTRAN_ENTRY(symbol, arity) \
    UNSEEN(void, symbol, LIST_##arity(mpi_word), mpi_word code, mpi_word length, \
           mpi_word second_length) \
    { \
        static void *_Atomic next; \
        mpi_word arguments[1 + MOST_FORTRAN_PARAMETERS] = {0, LIST_##arity(), code, length, \
                                                           second_length}; \
        call_from_fortran(NEXT(symbol), arguments, __builtin_return_address(0)); \
    }

#define FUNCTION(Name, lower, arity, ...) \
    C_ENTRY(MPI_##Name, Name, arity) \
    C_ENTRY(PMPI_##Name, Name, arity) \
    FORTRAN_ENTRY(mpi_##lower##_, arity) \
    FORTRAN_ENTRY(mpi_##lower##_f08_, arity)
#define COUNTED(Name, lower, arity, ...) \
    FUNCTION(Name, lower, arity, ) \
    FORTRAN_ENTRY(mpi_##lower##_f08ts_, arity) \
    C_ENTRY(MPI_##Name##_c, Name##_c, arity) \
    C_ENTRY(PMPI_##Name##_c, Name##_c, arity)
#include "plugins/mpi/functions.def"
