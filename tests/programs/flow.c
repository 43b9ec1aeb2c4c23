/* The ways in which compiled code jumps. It is compiled and read, and never run. */
#include <stdlib.h>

#define KEPT __attribute__((noinline))

volatile int sink;
int (*volatile hook)(int);
int (*hooks[8])(int);

KEPT int work(int x)
{
    return sink += x;
}

KEPT __attribute__((cold)) int complain(int x)
{
    return sink -= x;
}

KEPT __attribute__((noreturn)) void give_up(int x)
{
    sink = x;
    abort();
}

#define CASES(action) \
    case 0: \
        action(11); \
        /* fall through */ \
    case 1: \
        action(x + 5); \
        break; \
    case 2: \
        action(x * 7); \
        /* fall through */ \
    case 3: \
        action(x ^ 91); \
        break; \
    case 5: \
        action(x >> 3); \
        break; \
    case 6: \
        action(x *x); \
        break;

#define STORE(value) sink = (value)

KEPT int switch_in_leaf(int key, int x)
{
    switch (key) {
        CASES(STORE)
    }
    return sink;
}

KEPT int switch_in_loop(const int *keys, int count, int x)
{
    for (int i = 0; i < count; i++) {
        switch (keys[i]) {
            CASES(work)
        case 7:
            complain(x);
            complain(i);
            break;
        }
    }
    return sink;
}

KEPT int switch_without_default(int key, int x)
{
    switch (key) {
        CASES(STORE)
    default:
        __builtin_unreachable();
    }
    return sink;
}

KEPT int switch_and_tail_call(int key, int x)
{
    switch (key) {
        CASES(STORE)
    case 7:
        return hooks[x & 7](x);
    }
    return hook(x);
}

KEPT int tail_call_by_pointer(int x)
{
    return hook(x);
}

KEPT int interpret(const unsigned char *code)
{
    static void *const labels[] = {&&add, &&add_twice, &&call, &&rare, &&stop};

    goto *labels[*code++];
add_twice:
    sink++;
add:
    sink++;
    goto *labels[*code++];
call:
    work(*code++);
    goto *labels[*code++];
rare:
    complain(*code++);
    goto *labels[*code++];
stop:
    return sink;
}

KEPT int interpret_by_distances(const unsigned char *code)
{
    static const int distances[] = {0, &&once - &&twice, &&stop - &&twice};

    goto *(&&twice + distances[*code++]);
twice:
    sink++;
once:
    sink++;
    goto *(&&twice + distances[*code++]);
stop:
    return sink;
}

KEPT int cold_with_frame(int x)
{
    if (work(x) == 5)
        x = complain(x) + 9;
    return work(x) + 1;
}

KEPT int cold_without_frame(int x)
{
    if (x == 77)
        abort();
    return sink + x;
}

static KEPT int only_tail_called(int x)
{
    return sink * x;
}

KEPT int tail_caller(int x)
{
    return only_tail_called(x + 1);
}

KEPT int ends_in_call(int x)
{
    give_up(work(x));
}

KEPT void three_loops(int count)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j < sink; j++)
            work(j);
    while (work(1))
        ;
}

int main(int count, char **arguments)
{
    (void)arguments;
    return work(count);
}
