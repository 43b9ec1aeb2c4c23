/* Calls each function of shapes.s as many times, and prints a sum of its results. */
#include "traced.h"

/* clang-format off */
#define SHAPES(X) \
    X(three_bytes) X(only_jump) X(loop_at_entry) X(loop_after_endbr) X(loop_at_third_byte) \
    X(tail_calls_itself) X(branch_to_return) X(two_returns) X(conditional_tail_call) \
    X(counts_with_rcx) X(reads_beside_code) X(keeps_flags) X(calls_at_once) X(jumps_either_way) \
    X(keeps_registers) X(packed_first) X(packed_second) X(packed_third) X(falls_into_next) \
    X(fallen_into) X(entered_midway) X(enters_midway) X(holds_data) X(finds_own_address) \
    X(returns_to_target)
/* clang-format on */

#define DECLARE(name) unsigned name(long);
#define CALL(name) \
    for (long i = 0; i < MANY; i++) \
        sum = sum * 31 + name(i % 8); \
    printf(#name " %x\n", sum);

SHAPES(DECLARE)
void only_endbr(void);

int main(void)
{
    unsigned sum = 0;

    SHAPES(CALL)
    for (long i = 0; i < MANY; i++)
        only_endbr();
    return 0;
}
