/*
 * Stands in front of a library's functions without knowing their signatures: a call is handed on
 * with every register and stack word that could hold an argument. So one table serves for a
 * thousand functions, and an unrelated function that has the same name still works.
 */
#pragma once

#include "runtime/plugin.h"
#include "runtime/unseen.h"

#define FORWARD_TLS __thread __attribute__((tls_model("initial-exec")))
#define FORWARD_REGISTERS long a, long b, long c, long d, long e, long f, double x, double y
#define FORWARD_STACK long g, long h, long i, long j

/* Comes back in two registers. A long double comes in a third, which none of our code touches. */
struct result {
    long word;
    double real;
};

/* It holds no pointer at first, so the loader has nothing to relocate. */
struct wrapped {
    char symbol[48];
    void *_Atomic target; /* if it is the library's own, and the same for every caller */
    _Atomic uint32_t name;
};

struct call {
    struct wrapped *function;
    void *target;
    const void *caller;
    long words[10]; /* the integers and pointers, in order */
    double reals[2];
};

/* Each plug-in defines these two. */
extern const struct forwarded_library {
    const char *own_symbol; /* not wrapped, and in no other library */
    enum category category;
} forwarded_library;
/* Gets the calls that the program makes, and not those that the library makes of itself. */
struct result trace_call(const struct sonde_runtime *runtime, const struct call *call);

struct result forward(const struct call *call);
/* The same for a call that runs the program's callbacks, whose own calls are traced. */
struct result forward_with_callbacks(const struct call *call);
uint32_t forward_name(const struct sonde_runtime *runtime, struct wrapped *function);
/* NULL if the library that the call goes to has no such symbol. */
void *forward_find_beside(const struct call *call, const char *symbol);

/* Polls are counted and timed together. One that succeeds ends the series. */
struct result polls_forward(const struct sonde_runtime *runtime, const struct call *call,
                            bool is_zero_success);
void polls_flush(void);

/* A wrapper jumps here and leaves the stack as it is. Its row comes in a spare register. */
struct result forward_enter(FORWARD_REGISTERS, double row) __asm__("forward_entry");

union forwarded_row {
    struct wrapped *function;
    double bits;
};

/* `row` is a variable that begins with a struct wrapped. */
#define FORWARD(symbol, row) \
    UNSEEN(struct result, symbol, FORWARD_REGISTERS) \
    { \
        return forward_enter(a, b, c, d, e, f, x, y, (union forwarded_row){(void *)&(row)}.bits); \
    }
