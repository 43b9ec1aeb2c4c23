// Spends its time in an inlined function, inside a C++ method, and in a function that is not
// exported.
#include "harness.h"

static inline __attribute__((always_inline)) void inlined_leaf()
{
    __asm__ volatile("mov $300000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "ecx"); // HOT LINE
}

namespace physics
{
template <typename T> struct Solver {
    KEEP void advance(T seconds)
    {
        for (T end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
             seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
            inlined_leaf();
    }
};
} // namespace physics

extern "C" {
KEEP void exported_neighbour()
{
    BURN(0.05);
}

static KEEP void not_exported()
{
    BURN(0.15);
}
}

int main()
{
    physics::Solver<double>().advance(0.2);
    exported_neighbour();
    not_exported();
    return 0;
}
