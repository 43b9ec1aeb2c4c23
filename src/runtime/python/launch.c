#include "runtime/python/launch.h"

#include <string.h>
#include <sys/prctl.h>

#include "runtime/python/frames.h"

/*
 * Another thread's frames may be read only while it stands still. The caller of `backward` cannot
 * go on before these threads are done, and no such thing is known of others.
 */
#define AUTOGRAD_THREAD "pt_autograd_"
/* The CPU time of one thread of this process, as pthread_getcpuclockid makes it. */
#define CLOCK_OF_THREAD(tid) ((clockid_t)(~(unsigned)(tid) << 3 | 6))

/* As of the main thread's last launch. A forked child cannot read the clock of its parent's. */
static _Atomic uintptr_t main_thread_state;
static _Atomic int main_tid;

bool python_launch_is_possible(void)
{
    return recorder.settings.python_stacks && python_found;
}

static enum launcher_role role_of(struct thread *thread)
{
    struct python_launcher *launcher = &thread->state.python_launcher;
    int tid = thread->state.slot->tid;
    char name[16] = "";

    if (likely(launcher->tid == tid))
        return launcher->role;
    SYS(SYS_prctl, PR_GET_NAME, name);
    *launcher = (struct python_launcher){.tid = tid, .role = LAUNCHER_OTHER};
    if (SYS(SYS_gettid) == SYS(SYS_getpid))
        launcher->role = LAUNCHER_MAIN;
    else if (!memcmp(name, AUTOGRAD_THREAD, strlen(AUTOGRAD_THREAD)))
        launcher->role = LAUNCHER_AUTOGRAD;
    return launcher->role;
}

static void append(struct unwinder *unwinder, const uint64_t *frames, size_t count)
{
    for (size_t i = 0; i < count && unwinder->frame_count < WIRE_MAX_FRAMES; i++)
        unwinder->frames[unwinder->frame_count++] = frames[i] & ~PYTHON_FRAME_IS_ENTRY;
}

bool python_launch_add_own_frames(struct thread *thread)
{
    const struct python_interpreter *python = python_hold();
    struct unwinder *unwinder = &thread->in_call;
    struct python_walk walk = {0};

    if (!python)
        return true;

    uintptr_t thread_state = python_thread_state(python);
    /* In a call, unlike in a signal handler, the chain is whole, so no page needs probing. */
    unwinder->memory = (struct stack_memory){.start = CPU_PAGE_SIZE, .size = INTPTR_MAX};
    if (thread_state)
        walk = python_frames_read(python, thread_state, unwinder);
    unwinder->memory = (struct stack_memory){0};
    python_release(python);
    append(unwinder, unwinder->python_frames, walk.count);
    return !walk.is_cut;
}

/* A thread that has used no CPU time has not moved, so its frames are read once for each wait. */
static void follow_main_thread(const struct python_interpreter *python, struct thread *thread)
{
    struct python_launcher *launcher = &thread->state.python_launcher;
    struct unwinder *unwinder = &thread->in_call;
    clockid_t clock = CLOCK_OF_THREAD(main_tid);
    bool has_state = main_thread_state && !*python->finalizing_thread;
    uint64_t cpu_ns = has_state ? sys_clock_ns(clock) : 0;

    if (cpu_ns == launcher->waiters_cpu_ns)
        return;
    launcher->waiters_cpu_ns = launcher->waiters_frame_count = 0;
    if (!cpu_ns || sys_clock_ns(clock) != cpu_ns)
        return;
    unwinder->memory = (struct stack_memory){0};

    struct python_walk walk = python_frames_read(python, main_thread_state, unwinder);
    if (sys_clock_ns(clock) != cpu_ns)
        return;
    launcher->waiters_cpu_ns = cpu_ns;
    launcher->waiters_frame_count = walk.count;
    memcpy(thread->waiters_frames, unwinder->python_frames, walk.count * sizeof(uint64_t));
}

void python_launch_add_waiters_frames(struct thread *thread)
{
    const struct python_launcher *launcher = &thread->state.python_launcher;
    enum launcher_role role = role_of(thread);
    const struct python_interpreter *python = role == LAUNCHER_OTHER ? NULL : python_hold();

    if (!python)
        return;
    if (role == LAUNCHER_MAIN) {
        atomic_store_explicit(&main_tid, launcher->tid, memory_order_relaxed);
        atomic_store_explicit(&main_thread_state, python_thread_state(python),
                              memory_order_release);
    } else {
        follow_main_thread(python, thread);
    }
    python_release(python);
    if (!launcher->waiters_frame_count)
        return;
    append(&thread->in_call, &(uint64_t){WIRE_FRAME_OTHER_THREAD}, 1);
    append(&thread->in_call, thread->waiters_frames, launcher->waiters_frame_count);
}
