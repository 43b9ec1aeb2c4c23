#include "runtime/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/environment.h"
#include "runtime/events.h"
#include "runtime/launchers.h"
#include "runtime/markers.h"
#include "runtime/probed_modules.h"
#include "runtime/proc_measures.h"
#include "runtime/readings.h"
#include "runtime/real.h"
#include "runtime/sampler.h"
#include "runtime/selection.h"
#include "runtime/standalone.h"
#include "runtime/unwind/modules.h"

#define COMMAND_MAX_SIZE (32 * KIB)
/* The kernel maps nothing this close below the first thread's stack. */
#define MAIN_STACK_RESERVE (128 * MIB)
#define RING_EVERY_SLOTS 64

/* Where the kernel put argc, with argv after it. */
extern void *__libc_stack_end;

static char command[COMMAND_MAX_SIZE];
static size_t command_size;
static struct job_place place;
static _Atomic bool is_paused;

static char **arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

static void copy_command(void)
{
    for (char **word = arguments(); *word && command_size < sizeof(command); word++) {
        size_t size = strlen(*word);

        size = MIN(size, sizeof(command) - command_size - 1);
        memcpy(command + command_size, *word, size);
        command_size += size + 1;
    }
}

static bool should_be_paused(void)
{
    return is_paused || selection_is_outside();
}

/* Takes a slot and opens the gate. */
static bool announce(void)
{
    struct wire_control *control = recorder.control;
    struct stat namespace = {0};
    int index =
        link_claim(control->process_owners, WIRE_MAX_PROCESSES, &control->processes_used, 1);

    if (index < 0) {
        link_count_loss(WIRE_LOST_PROCESSES, 1);
        return false;
    }

    struct wire_process *process = &control->processes[index];
    recorder.process = process;
    recorder.process_index = (uint32_t)index;
    recorder.pid = process->pid = (int)SYS(SYS_getpid);
    process->parent_pid = (int)SYS(SYS_getppid);
    SYS(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &namespace, 0);
    process->pid_namespace = namespace.st_ino;
    process->launch = recorder.launch;
    process->rank = place.rank;
    process->rank_count = place.rank_count;
    process->start_cpu_ns = sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    process->start_tick = link_tick();
    process->paused_tick = should_be_paused() ? process->start_tick : 0;
    process->state = WIRE_RUNNING;
    if (index % RING_EVERY_SLOTS == RING_EVERY_SLOTS - 1)
        link_ring(false);
    gate.state = should_be_paused() ? GATE_PAUSED : GATE_OPEN;
    return true;
}

static void follow_child(void)
{
    /* An earlier fork handler of the program's may have recorded something, and so come first. */
    if (gate_state() != GATE_UNKNOWN && recorder.pid == SYS(SYS_getpid))
        return;
    gate.state = GATE_SHUT;
    probed_modules_restart_alone();
    markers_restart_alone();
    selection_restart_alone();
    if (!link_is_closed() && announce()) {
        thread_restart_alone();
        events_command(command, command_size);
    } else {
        recorder.process = NULL;
        local = (struct local){.done = true};
    }
}

static bool connect(void)
{
    char started[WIRE_HANDLE_SIZE];
    const char *handle = environment_find(environ, WIRE_HANDLE_VARIABLE);

    if (!handle && standalone_start_recorder(started))
        handle = started;
    return handle && link_attach(handle);
}

static void follow_first_image(void)
{
    real_find_all();
    copy_command();
    place = launcher_place_of(environ);

    bool is_connected = connect();
    environment_hide_ours();
    if (!is_connected || link_is_closed())
        return;
    modules_prepare(arguments()[0]);
    is_paused = recorder.settings.starts_paused;
    selection_prepare_process();
    thread_prepare_process();
    sampler_prepare_process();
    pthread_atfork(NULL, NULL, follow_child);
    if (!announce())
        return;

    uintptr_t top = (uintptr_t)__libc_stack_end;
    struct thread *thread = thread_allocate();
    if (thread)
        thread_begin(thread,
                     (struct stack_bounds){top - MAIN_STACK_RESERVE, top, .is_first = true});
    events_command(command, command_size);
}

void process_start(void)
{
    /* Until libc has been set up there is no environment, and it is too soon. */
    if (gate_state() != GATE_UNKNOWN || (!environ && !recorder.control))
        return;

    int saved_errno = errno;
    if (recorder.control) {
        follow_child();
    } else {
        gate.state = GATE_SHUT;
        if (!command_size)
            follow_first_image();
    }
    errno = saved_errno;
}

/*
 * A preloaded library's constructor runs after all the others. But each library's _init calls this
 * hook of gprof's if it exists, which lets us start before the first of them, and see each
 * dlopen before its constructors run.
 */
EXPORT void __gmon_start__(void);
EXPORT void __gmon_start__(void)
{
    process_start();
    probed_modules_look((uintptr_t)__builtin_return_address(0));
}

__attribute__((constructor)) static void start_at_the_latest(void)
{
    process_start();
    probed_modules_look((uintptr_t)start_at_the_latest);
}

/* Another thread may change its mind at the same time, so look again after each change. */
void process_update_gate(void)
{
    for (;;) {
        bool paused = should_be_paused();
        uint32_t from = paused ? GATE_OPEN : GATE_PAUSED;

        if (!atomic_compare_exchange_strong(&gate.state, &from, paused ? GATE_PAUSED : GATE_OPEN))
            return;
        if (!recorder.process)
            continue;
        *(paused ? &recorder.process->paused_tick : &recorder.process->resumed_tick) = link_tick();
        recorder.process->pause_changes++;
    }
}

void process_set_paused(bool paused)
{
    if (!process_is_followed())
        return;
    is_paused = paused;
    process_update_gate();
}

static bool owns_slot(void)
{
    return recorder.process && gate_state() != GATE_UNKNOWN && recorder.pid == SYS(SYS_getpid);
}

void process_before_exec(void)
{
    if (!owns_slot())
        return;
    if (local.thread)
        sampler_stop(local.thread);
    events_flush();
    readings_end_process();
    recorder.process->end_tick = link_tick();
    recorder.process->state = WIRE_EXECING;
}

void process_after_failed_exec(void)
{
    if (!owns_slot())
        return;
    recorder.process->state = WIRE_RUNNING;
    if (thread_if_sampled())
        sampler_start(local.thread, false);
}

/* Plus one; 0 if unknown. getrusage would give the peak of whichever program made the exec. */
static uint64_t peak_memory(void)
{
    uint64_t values[MEASURE_COUNT];

    return proc_measures_read_memory(values) & MEASURE_BIT(PEAK_MEMORY)
               ? 1 + values[MEASURE_PEAK_MEMORY]
               : 0;
}

/* Leaves what the recorder could not learn once the process is gone. Sampling goes on. */
__attribute__((destructor)) static void publish_end(void)
{
    struct wire_process *process = recorder.process;
    struct rusage usage = {0};

    if (!owns_slot())
        return;
    thread_publish_name();
    markers_stop_all();
    events_flush();
    readings_end_process();
    SYS(SYS_getrusage, RUSAGE_SELF, &usage);
    process->usage[USAGE_USER_NS] = 1 + ns_of_timeval(usage.ru_utime);
    process->usage[USAGE_SYSTEM_NS] = 1 + ns_of_timeval(usage.ru_stime);
    process->usage[USAGE_PEAK_MEMORY] = peak_memory();
    process->usage[USAGE_MINOR_FAULTS] = 1 + (uint64_t)usage.ru_minflt;
    process->usage[USAGE_MAJOR_FAULTS] = 1 + (uint64_t)usage.ru_majflt;
    process->usage[USAGE_VOLUNTARY_SWITCHES] = 1 + (uint64_t)usage.ru_nvcsw;
    process->usage[USAGE_FORCED_SWITCHES] = 1 + (uint64_t)usage.ru_nivcsw;
    process->end_tick = link_tick();
    process->state = WIRE_ENDED;
}

void process_withdraw(void)
{
    /* A child of vfork has a sandbox of its own, but its parent's memory. */
    if (!owns_slot())
        return;
    thread_for_each(sampler_stop);
    recorder.process->end_tick = link_tick();
    recorder.process->state = WIRE_ENDED;
    recorder.has_withdrawn = true;
    recorder.process = NULL;
    gate.state = GATE_SHUT;
}

EXPORT void _exit(int status)
{
    publish_end();
    REAL(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

/* The fork that runs no handlers. */
#if !__GLIBC_PREREQ(2, 34)
EXPORT pid_t _Fork(void);
#endif
EXPORT pid_t _Fork(void)
{
    pid_t pid = REAL(_Fork) ? REAL(_Fork)() : (errno = ENOSYS, -1);

    if (pid == 0 && recorder.control)
        follow_child();
    return pid;
}

struct clone_start {
    int (*function)(void *);
    void *argument;
};

static int start_clone(void *copied)
{
    const struct clone_start *start = copied;

    follow_child();

    int status = start->function(start->argument);
    publish_end();
    return status;
}

/* Only a child with a copy of our memory, and of this thread's TLS, is like that of a fork. */
EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    bool is_fork = function && recorder.control && !(flags & (CLONE_VM | CLONE_SETTLS));
    struct clone_start start = {function, argument};
    va_list rest;

    va_start(rest, argument);
    void *parent_tid = va_arg(rest, void *), *tls = va_arg(rest, void *),
         *child_tid = va_arg(rest, void *);
    va_end(rest);
    return REAL(clone)(is_fork ? start_clone : function, stack, flags, is_fork ? &start : argument,
                       parent_tid, tls, child_tid);
}
