#include "recorder/counting_process.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "base/error.h"
#include "recorder/counting_pipe.h"
#include "recorder/counting_plan.h"
#include "recorder/gpu_counting.h"
#include "recorder/timebase.h"

#define CALIBRATION_US 10000
/* Sensors change no faster, and reading them can hold up the driver. */
#define SENSOR_PERIOD_NS (20 * NS_PER_MS)

struct collector {
    struct set_plan *plan;
    uint32_t number;
    struct counting_request request;
    id_vec columns; /* by counter */
    struct sensor_history *sensors;
    uint64_t sensor_tick, sensors_due_ns;
    /* Spans wait here, encoded, for a reading of the sensors that is later than they are. */
    byte_vec waiting, batch;
    column_values values;
    pthread_t thread;
};

static bool uses_cycle_counter;
static int stop_signal_fd;
static _Atomic bool is_ready;

static uint64_t tick_now(void)
{
    return timebase_tick(uses_cycle_counter);
}

/* AMD's calls share the process's stderr, on which its library answers, so they take turns. */
static void take_turn(const struct counting_gpu *gpu, int (*lock_or_unlock)(pthread_mutex_t *))
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

    if (gpu->family == &amd_counting)
        lock_or_unlock(&turn);
}

static double measure_ticks_per_ns(void)
{
    struct timebase timebase;

    if (!uses_cycle_counter)
        return 1;
    timebase_start(&timebase, true);
    usleep(CALIBRATION_US);
    timebase_anchor(&timebase);
    return 1 / timebase.ns_per_tick;
}

static void take_span(void *context, const struct counted_span *span)
{
    struct collector *collector = context;
    struct counted_span placed = *span;

    /* While other GPUs are set up, there is no program to count. */
    if (!is_ready)
        return;
    collector->values.count = 0;
    for (const struct column_value *at = span->values; at < span->values + span->value_count; at++)
        if (at->value != 0 && at->column < collector->columns.count)
            vec_push(&collector->values, (struct column_value){collector->columns.items[at->column],
                                                               at->instance, at->value});
    placed.values = collector->values.items;
    placed.value_count = (uint32_t)collector->values.count;
    counting_encode_span(collector->sensors ? &collector->waiting : &collector->batch,
                         collector->number, &placed);
}

static void tell_sensor_failure(void *context, const char *event, const char *why)
{
    (void)context;
    error_describe("%s; sonde doctor --gpu shows what each sensor gives", why);
    counting_send_trouble(TROUBLE_NOTE, event, error_message());
}

static void add_sensors(struct collector *collector)
{
    uint64_t began = clock_ns(CLOCK_MONOTONIC), before = collector->sensor_tick;
    enum counting_message kind;
    struct counted_span span;
    struct cursor body;

    collector->sensor_tick = sensor_history_read(collector->sensors, tell_sensor_failure, NULL);

    uint64_t took = clock_ns(CLOCK_MONOTONIC) - began;
    collector->sensors_due_ns = began + MAX(SENSOR_PERIOD_NS, 2 * took);
    if (!collector->request.count && before)
        take_span(collector, &(struct counted_span){before, .end = collector->sensor_tick});

    struct cursor spans = cursor_over(collector->waiting.items, collector->waiting.count);
    while (counting_next_message(&spans, &kind, &body)) {
        counting_decode_span(&body, &span, &collector->values);
        if (!span.lost_samples)
            sensor_history_fill(collector->sensors, span.start, span.end, &collector->values);
        span.values = collector->values.items;
        span.value_count = (uint32_t)collector->values.count;
        counting_encode_span(&collector->batch, collector->number, &span);
    }
    collector->waiting.count = 0;
}

/* True if it is time to stop. */
static bool wait_until(uint64_t due_ns)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    struct timespec rest = timespec_of_ns(due_ns - MIN(now, due_ns));

    return ppoll(&(struct pollfd){stop_signal_fd, POLLIN, 0}, 1, &rest, NULL) > 0;
}

static void *collect_until_stopped(void *context)
{
    struct collector *collector = context;
    struct counting_gpu *gpu = collector->plan->gpu;
    uint64_t period_ns = collector->request.collect_period_ns, due_ns = clock_ns(CLOCK_MONOTONIC);
    int status = 0;

    for (bool is_last = false; !is_last && !status;) {
        due_ns = MAX(due_ns + period_ns, clock_ns(CLOCK_MONOTONIC));
        is_last = wait_until(due_ns);
        if (collector->request.count) {
            take_turn(gpu, pthread_mutex_lock);
            status = gpu->family->collect(gpu, is_last, take_span, collector);
            take_turn(gpu, pthread_mutex_unlock);
        }
        if (status) {
            char *what = must_format("the later counters of GPU %d", gpu->index);

            counting_send_trouble(TROUBLE_LOSS, what, error_message());
            free(what);
        }
        if (collector->sensors && (is_last || status || !collector->request.count ||
                                   clock_ns(CLOCK_MONOTONIC) >= collector->sensors_due_ns))
            add_sensors(collector);
        counting_send_batch(&collector->batch);
    }
    return NULL;
}

static void tell_how_it_started(const struct counting_request *request, uint64_t asked_ns,
                                uint64_t asked_cycles)
{
    if (*request->raised_because) {
        char *what = must_format("GPU counters every %s%s",
                                 asked_ns ? text_of_duration(seconds_of_ns(asked_ns)).text
                                          : text_of_count(asked_cycles).text,
                                 asked_ns ? "" : " cycles");

        error_describe(
            "%s, so the interval is raised to %s%s; ask for that interval, or fewer counters",
            request->raised_because,
            request->interval_ns ? text_of_duration(seconds_of_ns(request->interval_ns)).text
                                 : text_of_count(request->interval_cycles).text,
            request->interval_ns ? "" : " cycles");
        counting_send_trouble(TROUBLE_WARNING, what, error_message());
        free(what);
    }
    if (*request->caveat)
        counting_send_parts(TROUBLE_NOTE, "a guarantee of exact GPU counts", request->caveat,
                            request->caveat_fix);
}

static int start(struct collector *collector, const struct counting_search *search)
{
    struct set_plan *plan = collector->plan;
    struct counter_set *set = &plan->set;
    struct counting_request *request = &collector->request;
    const struct counting_place place = counting_place_of(search, plan->gpu->family);
    counter_infos counters = set_plan_counters(plan, &collector->columns);

    *request = (struct counting_request){counters.items, counters.count, set->interval_ns,
                                         .interval_cycles = set->interval_cycles};
    /* The sensors may take long to find, and a started GPU cannot wait. */
    collector->sensors = sensor_history_create(plan->gpu, set, &place);
    if (collector->sensors)
        add_sensors(collector);
    if (counters.count) {
        take_turn(plan->gpu, pthread_mutex_lock);

        int status = plan->gpu->family->start(plan->gpu, request);
        take_turn(plan->gpu, pthread_mutex_unlock);
        if (status)
            return status;
    } else {
        request->collect_period_ns = request->interval_ns = MAX(set->interval_ns, SENSOR_PERIOD_NS);
        if (request->interval_ns > set->interval_ns)
            strcpy(request->raised_because, "sensors change no faster");
    }
    /* A default interval is only a wish, and the outputs give the one that was used. */
    if (!plan->is_interval_given)
        *request->raised_because = '\0';
    tell_how_it_started(request, set->interval_ns, set->interval_cycles);
    set->interval_ns = request->interval_ns;
    set->interval_cycles = request->interval_cycles;

    int failure = pthread_create(&collector->thread, NULL, collect_until_stopped, collector);
    return failure ? error_set(failure, "cannot start a thread to count: %s; raise ulimit -u",
                               strerror(failure))
                   : 0;
}

static set_plans find_and_plan(const struct settings *settings, struct counting_search *search)
{
    *search = gpu_counting_search(settings);
    search->tick = tick_now;
    search->ticks_per_ns = measure_ticks_per_ns();
    if (counting_find(search)) {
        counting_send_trouble(TROUBLE_REFUSAL, GPU_COUNTERS, error_message());
        return (set_plans){0};
    }
    vec_each (trouble, &search->troubles)
        counting_send_trouble(TROUBLE_NOTE, "counters of one vendor's GPUs", *trouble);
    return counting_plan(settings, search);
}

void counting_process_run(const struct settings *settings, bool use_cycle_counter, int out_fd,
                          int stop_fd)
{
    static struct counting_search search;
    static VEC(struct collector *) collectors;
    uint32_t sent = 0;

    uses_cycle_counter = use_cycle_counter;
    stop_signal_fd = stop_fd;
    counting_send_to(out_fd);

    set_plans plans = find_and_plan(settings, &search);
    vec_each (plan, &plans) {
        if ((*plan)->set.source == SPANS_OF_DEVICE) {
            struct collector *collector = must_calloc(1, sizeof(*collector));

            *collector = (struct collector){*plan, .number = sent};
            if (start(collector, &search)) {
                counting_send_trouble(TROUBLE_REFUSAL, GPU_COUNTERS, error_message());
                continue;
            }
            vec_push(&collectors, collector);
        }
        counting_send_set(*plan);
        sent++;
    }
    is_ready = true;
    counting_send(COUNTING_READY);
    vec_each (collector, &collectors)
        pthread_join((*collector)->thread, NULL);
    counting_send(COUNTING_DONE);
    _exit(0);
}
