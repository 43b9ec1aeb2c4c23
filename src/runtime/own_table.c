#include "runtime/own_table.h"

#include <sched.h>

#define CLOSE_IN_OWN_TABLE 2

struct errand {
    void (*work)(void *);
    void *argument;
    long status;
};

static void run_errand(void *argument)
{
    struct errand *errand = argument;

    /* The first way copies no descriptor, but needs Linux 5.9. */
    errand->status = SYS(SYS_close_range, 0, ~0U, CLOSE_IN_OWN_TABLE);
    if (errand->status)
        errand->status = SYS(SYS_unshare, CLONE_FILES);
    if (!errand->status)
        errand->work(errand->argument);
}

long own_table_call(struct thread *thread, void (*work)(void *), void *argument)
{
    const long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                       CLONE_SYSVSEM | CLONE_VFORK;
    struct errand errand = {work, argument, 0};
    uint64_t mask = sys_block_signals();
    long helper = cpu_clone_and_call(
        flags, (uintptr_t)thread->helper_stack + sizeof(thread->helper_stack), run_errand, &errand);

    sys_restore_signals(mask);
    return helper < 0 ? helper : errand.status;
}
