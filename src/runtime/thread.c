#include "runtime/thread.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "runtime/delays.h"
#include "runtime/events.h"
#include "runtime/private_signal.h"
#include "runtime/probes.h"
#include "runtime/readings.h"
#include "runtime/sampler.h"
#include "runtime/selection.h"
#include "runtime/signal_stack.h"

/* Slots are freed at the recorder's next pass; call it early if many are taken. */
#define RING_EVERY_SLOTS 256
/* The program's own SA_ONSTACK handlers run on our signal stack if it has set none for them. */
#define FIRST_SIGNAL_STACK_SIZE (8 * MIB)
#define SIGNAL_STACK_SIZE (512 * KIB)
/* Each guard page uses up one of the process's limited number of mappings. */
#define GUARDED_STACKS 1024

__attribute__((weak, visibility("default"))) void __lsan_register_root_region(const void *start,
                                                                              size_t size);

_Thread_local struct local local;

static pthread_key_t exit_key;
static struct thread *_Atomic allocated;
static struct thread *_Atomic free_list;

/* Taking the whole list avoids the ABA fault of popping one item, and needs no lock. */
static struct thread *take_free(void)
{
    struct thread *first = atomic_exchange(&free_list, NULL), *none = NULL;
    struct thread *rest = first ? first->next_free : NULL;

    if (rest && !atomic_compare_exchange_strong(&free_list, &none, rest)) {
        for (struct thread *next; rest; rest = next) {
            next = rest->next_free;
            thread_recycle(rest);
        }
    }
    return first;
}

static size_t signal_stack_size(size_t number)
{
    return number == 0 && MIN(sys_limit(RLIMIT_AS), sys_limit(RLIMIT_DATA)) == RLIM_INFINITY
               ? FIRST_SIGNAL_STACK_SIZE
               : SIGNAL_STACK_SIZE;
}

/* The signal stack lies below the rest, and grows away from it. Few pages are ever touched. */
static struct thread *map_thread(void)
{
    static _Atomic size_t count;
    size_t number = count++, stack_size = signal_stack_size(number);
    char *memory = sys_allocate(stack_size + sizeof(struct thread));

    if (!memory)
        return NULL;
    SYS(SYS_madvise, memory, stack_size + sizeof(struct thread), MADV_NOHUGEPAGE);
    if (number < GUARDED_STACKS)
        SYS(SYS_mprotect, memory, CPU_PAGE_SIZE, PROT_NONE);

    struct thread *thread = (struct thread *)(memory + stack_size);
    thread->signal_stack =
        (stack_t){.ss_sp = memory + CPU_PAGE_SIZE, .ss_size = stack_size - CPU_PAGE_SIZE};
    /* Until a new thread runs, this is the only pointer to its argument. */
    if (__lsan_register_root_region)
        __lsan_register_root_region((const void *)&thread->argument, sizeof(thread->argument));
    return thread;
}

struct thread *thread_allocate(void)
{
    struct thread *thread = take_free();

    if (thread)
        return thread;
    thread = map_thread();
    if (!thread) {
        link_count_loss(WIRE_LOST_THREADS, 1);
        return NULL;
    }
    thread->next_allocated = allocated;
    while (!atomic_compare_exchange_weak(&allocated, &thread->next_allocated, thread))
        ;
    return thread;
}

void thread_recycle(struct thread *thread)
{
    thread->is_ours = false;
    thread->argument = NULL;
    thread->next_free = free_list;
    while (!atomic_compare_exchange_weak(&free_list, &thread->next_free, thread))
        ;
}

void thread_for_each(void (*visit)(struct thread *))
{
    for (struct thread *thread = allocated; thread; thread = thread->next_allocated)
        visit(thread);
}

static bool announce(struct thread *thread)
{
    struct wire_control *control = recorder.control;
    struct thread_state *state = &thread->state;
    int index = link_claim(control->thread_owners, WIRE_MAX_THREADS, &control->threads_used,
                           recorder.process_index + 1);

    if (index < 0) {
        link_count_loss(WIRE_LOST_THREADS, 1);
        return false;
    }
    state->slot = &control->threads[index];
    state->slot->tid = (int32_t)SYS(SYS_gettid);
    state->slot->start_tick = link_tick();
    if (recorder.settings.sample_waits)
        state->slot->start_cpu_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    state->slot->is_ours = thread->is_ours;
    state->slot->stack = wire_stack(state->stack.low, state->stack.top - state->stack.low);
    state->slot->signal_stack = state->signal_stack;
    SYS(SYS_prctl, PR_GET_NAME, state->slot->name);
    state->slot->state = WIRE_RUNNING;
    stream_open(&state->events, (uint32_t)index, WIRE_EVENTS);
    stream_open(&state->samples, (uint32_t)index, WIRE_SAMPLES);
    if (index % RING_EVERY_SLOTS == RING_EVERY_SLOTS - 1)
        link_ring(false);
    return true;
}

static void begin(struct thread *thread, struct stack_bounds stack)
{
    local.done = true;
    thread->state = (struct thread_state){.stack = stack};
    thread->callers.count = 0;
    delays_begin_thread(thread);
    if (!announce(thread)) {
        thread_recycle(thread);
        return;
    }
    local.thread = thread;
    local.done = false;
    pthread_setspecific(exit_key, thread);
    readings_start(thread, stack.is_first);
    if (threads_are_sampled() && !thread->is_ours) {
        signal_stack_install(thread);
        sampler_start(thread, stack.is_first);
    }
}

/* With probes, a signal handler must not find the thread half begun, or its calls would be lost. */
void thread_begin(struct thread *thread, struct stack_bounds stack)
{
    bool holds_signals = probes_are_active && !local.is_starting;
    uint64_t mask = holds_signals ? sys_block_signals() : 0;

    if (holds_signals)
        local.is_starting = true;
    /* A signal handler may have recorded something first. */
    if (local.thread)
        thread_recycle(thread);
    else
        begin(thread, stack);
    if (holds_signals) {
        local.is_starting = false;
        thread_restore_signals(mask);
    }
}

void thread_restore_signals(uint64_t mask)
{
    sys_restore_signals(thread_if_sampled() && !local.thread->is_ours ? mask & ~PRIVATE_SIGNAL_BIT
                                                                      : mask);
}

struct thread *thread_adopt(void)
{
    if (!local.thread && !local.done) {
        local.done = true;

        struct thread *thread = thread_allocate();
        if (thread)
            thread_begin(thread, (struct stack_bounds){0});
    }
    return local.thread;
}

void thread_restart_alone(void)
{
    struct thread *thread = local.thread;

    /* The other threads' memory stays untouched, and so costs nothing. */
    free_list = NULL;
    allocated = thread;
    stream_reset_allowance();
    if (!thread) {
        local.done = false;
        thread_adopt();
        return;
    }

    struct thread_state *state = &thread->state;
    thread->next_allocated = NULL;
    state->sampler = (struct sampler){0};
    deferred_free(&state->deferred);
    if (!announce(thread)) {
        local = (struct local){.done = true};
        return;
    }
    readings_start(thread, true);
    if (threads_are_sampled() && !thread->is_ours)
        sampler_start(thread, true);
}

void thread_publish_name(void)
{
    if (local.thread)
        SYS(SYS_prctl, PR_GET_NAME, local.thread->state.slot->name);
}

static void publish_end(struct thread_state *state)
{
    struct rusage usage = {0};

    SYS(SYS_prctl, PR_GET_NAME, state->slot->name);
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    recorder.process->voluntary_switches += (uint64_t)usage.ru_nvcsw;
    recorder.process->forced_switches += (uint64_t)usage.ru_nivcsw;
    state->slot->end_tick = link_tick();
    state->slot->state = WIRE_ENDED;
}

static void end_thread(void *value)
{
    struct thread *thread = value;

    if (thread != local.thread || gate_state() == GATE_UNKNOWN || !recorder.process)
        return;
    /* The program's own destructors may still record, so be the last to run. */
    if (++thread->state.destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, thread);
        return;
    }
    delays_pay();
    events_flush();
    sampler_stop(thread);
    readings_stop(thread);
    selection_end_thread(&thread->state);
    signal_stack_remove(thread);
    local.done = true;
    local.thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    publish_end(&thread->state);
    deferred_free(&thread->state.deferred);
    stream_close(&thread->state.events);
    stream_close(&thread->state.samples);
    thread_recycle(thread);
}

void thread_prepare_process(void)
{
    pthread_key_create(&exit_key, end_thread);
}
