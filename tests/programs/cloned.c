/* At -O3, and if asked to be eager, gcc makes a copy of `scale` for each constant. */
static volatile int sink;

static __attribute__((noinline)) void scale(int count, int kind)
{
    for (int i = 0; i < count; i++)
        sink += kind == 1 ? i : kind == 2 ? i * i : i / kind;
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < 1000; i++) {
        scale(argc * 10, 1);
        scale(argc * 10, 2);
        scale(argc * 10, argc + 2);
    }
    return 0;
}
