#include "recorder/gpu_counting.h"

#include "base/error.h"
#include "recorder/counter_sets.h"
#include "recorder/counting_pipe.h"
#include "recorder/counting_process.h"
#include "recorder/driver_process.h"
#include "recorder/kernel_counts.h"
#include "recorder/protocol.h"
#include "recorder/rocm_sdk.h"

/* A launcher waits a minute for its recorder. */
#define START_PATIENCE_NS (45 * NS_PER_S)
/* Beyond the longest interval, which a GPU may have to finish. */
#define STOP_PATIENCE_NS (3 * NS_PER_S)

struct counted_set {
    struct sent_set *sent;
    struct recorded_set *recorded; /* NULL if the program does the counting */
};

struct gpu_counting {
    struct driver_process process;
    bool is_ready, is_done, is_defined;
    uint64_t stop_due_ns;
    column_values values;
    VEC(struct counted_set) sets;
    VEC(struct counting_trouble) troubles; /* of the start */
};

struct counting_search gpu_counting_search(const struct settings *settings)
{
    return (struct counting_search){.sysfs_root = setting_text(settings, SETTING_SYSFS_ROOT),
                                    .cupti = setting_text(settings, SETTING_CUPTI_LIBRARY),
                                    .rocm_sdk = rocm_sdk_find()->path};
}

static void note(struct session *session, const struct counting_trouble *trouble)
{
    catalog_note(&session->catalog, trouble->kind == TROUBLE_LOSS, trouble->what, trouble->why,
                 *trouble->fix ? trouble->fix : "see sonde doctor --gpu");
}

/* Every GPU of a kind has the same trouble. */
static void add_trouble(struct session *session, struct counting_trouble trouble)
{
    struct gpu_counting *counting = session->counting;
    bool is_kept = !counting->is_defined;

    vec_each (known, &counting->troubles)
        is_kept &= strcmp(known->why, trouble.why) != 0 || strcmp(known->what, trouble.what) != 0;
    if (is_kept) {
        vec_push(&counting->troubles, trouble);
        return;
    }
    if (counting->is_defined)
        note(session, &trouble);
    free(trouble.what);
    free(trouble.why);
    free(trouble.fix);
}

static void fail(struct session *session, const char *why, const char *fix)
{
    bool is_ready = session->counting->is_ready;

    add_trouble(session, (struct counting_trouble){
                             is_ready ? TROUBLE_LOSS : TROUBLE_REFUSAL,
                             must_strdup(is_ready ? "the later GPU counters" : GPU_COUNTERS),
                             must_strdup(why), must_strdup(fix)});
}

static void take_message(struct session *session, enum counting_message kind, struct cursor *body)
{
    struct gpu_counting *counting = session->counting;
    struct counted_span span;

    if (kind == COUNTING_SPAN) {
        uint32_t set = counting_decode_span(body, &span, &counting->values);

        if (set < counting->sets.count && counting->sets.items[set].recorded)
            counter_sets_add_span(session, counting->sets.items[set].recorded, &span);
    } else if (kind == COUNTING_SET) {
        vec_push(&counting->sets, (struct counted_set){.sent = counting_decode_set(body)});
    } else if (kind <= TROUBLE_LOSS) {
        add_trouble(session, counting_decode_trouble(kind, body));
    }
    counting->is_ready |= kind == COUNTING_READY;
    counting->is_done |= kind == COUNTING_DONE;
}

static void take_messages(struct session *session)
{
    struct gpu_counting *counting = session->counting;
    struct cursor bytes = cursor_over(counting->process.inbox.items, counting->process.inbox.count),
                  body;
    enum counting_message kind;

    /* Spans stay in the inbox until there is a recording for them. */
    while ((!counting->is_ready || counting->is_defined) &&
           counting_next_message(&bytes, &kind, &body))
        take_message(session, kind, &body);
    counting->process.inbox.count = cursor_left(&bytes);
    if (counting->process.inbox.count)
        memmove(counting->process.inbox.items, bytes.at, counting->process.inbox.count);
}

/* Gives how many bytes came. */
static size_t receive(struct session *session, uint64_t patience_ns)
{
    struct gpu_counting *counting = session->counting;
    ssize_t size = driver_process_receive(&counting->process, patience_ns);

    if (!size)
        return 0;
    take_messages(session);
    if (size > 0 && !counting->is_done)
        return (size_t)size;
    if (!counting->is_done) {
        error_describe("the process that counts ended early (%s)",
                       driver_process_cause_of_death(&counting->process));
        fail(session, error_message(), "see whether sonde doctor --gpu can count");
    }
    driver_process_dismiss(&counting->process);
    return 0;
}

static void count(const void *context, int out_fd, int orders_fd)
{
    const struct session *session = context;

    counting_process_run(session->settings, session->wire.use_cycle_counter, out_fd, orders_fd);
}

static void spawn(struct session *session)
{
    int status =
        driver_process_start(&session->counting->process, "sonde-counting", count, session);

    if (!status)
        return;
    error_describe("the process that counts cannot be started: %s", strerror(-status));
    fail(session, error_message(), "raise ulimit -u and -n");
}

static const struct counting_trouble *first_refusal(const struct session *session)
{
    vec_each (trouble, &session->counting->troubles)
        if (trouble->kind == TROUBLE_REFUSAL &&
            setting_is_on(session->settings, SETTING_GPU_COUNTERS_REQUIRED))
            return trouble;
    return NULL;
}

int gpu_counting_start(struct session *session)
{
    if (!settings_ask_for_gpu_counters(session->settings))
        return 0;

    struct gpu_counting *counting = session->counting = must_calloc(1, sizeof(*counting));
    uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + START_PATIENCE_NS;
    counting->process = DRIVER_PROCESS_NONE;
    if (setting_lists(session->settings, SETTING_KEEP_TIMELINE, "false"))
        fail(session, "they need a timeline, and KEEP_TIMELINE is false", "leave that setting out");
    else
        spawn(session);
    while (counting->process.fd >= 0 && !counting->is_ready && !first_refusal(session)) {
        receive(session, NS_PER_S);
        if (clock_ns(CLOCK_MONOTONIC) > due_ns && !counting->is_ready) {
            fail(session, "the GPU's driver did not answer in 45 s",
                 "see whether sonde doctor --gpu can count");
            driver_process_dismiss(&counting->process);
        }
    }
    if (!counting->is_ready)
        counting->sets.count = 0;

    const struct counting_trouble *refusal = first_refusal(session);
    return refusal ? error_set(EIO, "%s%s%s", refusal->why, *refusal->fix ? "; " : "", refusal->fix)
                   : 0;
}

void gpu_counting_define(struct session *session)
{
    struct gpu_counting *counting = session->counting;

    if (!counting)
        return;
    vec_each (trouble, &counting->troubles)
        note(session, trouble);
    vec_each (set, &counting->sets) {
        const struct sent_set *sent = set->sent;

        if (sent->set.source == SPANS_OF_DEVICE)
            set->recorded = counter_sets_define(session, NULL, &sent->gpu, &sent->set);
        else
            kernel_counts_plan(session, sent->gpu.pci, &sent->set, sent->vendor_names);
    }
    counting->is_defined = true;
    take_messages(session);
    if (counting->is_done)
        driver_process_dismiss(&counting->process);
}

void gpu_counting_warn(const struct session *session, struct welcome *welcome)
{
    if (!session->counting)
        return;
    vec_each (set, &session->counting->sets)
        welcome->may_reboot |= set->sent->set.source == SPANS_IN_KERNELS;
    vec_each (trouble, &session->counting->troubles) {
        size_t used = strlen(welcome->warnings);

        if (trouble->kind <= TROUBLE_WARNING)
            snprintf(welcome->warnings + used, sizeof(welcome->warnings) - used, "%s%s%s%s%s%s\n",
                     trouble->kind == TROUBLE_REFUSAL ? "left out: " : "",
                     trouble->kind == TROUBLE_REFUSAL ? trouble->what : "",
                     trouble->kind == TROUBLE_REFUSAL ? ": " : "", trouble->why,
                     *trouble->fix ? "; " : "", trouble->fix);
    }
}

void gpu_counting_see_use(struct session *session, uint64_t pci)
{
    const struct gpu_counting *counting = session->counting;

    if (!counting || !counting->sets.count || !pci ||
        setting_is_changed(session->settings, SETTING_SAMPLING_GPUS))
        return;
    vec_each (set, &counting->sets)
        if (set->sent->gpu.pci == pci)
            return;
    catalog_note(
        &session->catalog, false, "counters of a GPU that the program used",
        "none were set up on it; only GPUs that the node's first launcher sees are counted",
        "if ranks choose GPUs by a variable, set it in a script that Sonde runs");
}

void gpu_counting_drain(struct session *session)
{
    /* The pipe may be smaller than we asked. A flood must not keep us from the program's events. */
    for (size_t total = 0, size = 1; session->counting && size && total < DRIVER_PIPE_SIZE;
         total += size)
        size = receive(session, 0);
}

static void ask_to_stop(struct gpu_counting *counting)
{
    uint64_t longest_ns = 0;

    vec_each (set, &counting->sets)
        longest_ns = MAX(longest_ns, set->sent->set.interval_ns);
    counting->stop_due_ns = clock_ns(CLOCK_MONOTONIC) + STOP_PATIENCE_NS + 2 * longest_ns;
    driver_process_end_orders(&counting->process);
}

bool gpu_counting_finish(struct session *session, uint64_t patience_ns)
{
    struct gpu_counting *counting = session->counting;

    if (!counting || counting->process.fd < 0)
        return true;
    if (counting->process.orders_fd >= 0)
        ask_to_stop(counting);

    /* What has come already is taken, however long the recorder itself was held up. */
    bool is_late = clock_ns(CLOCK_MONOTONIC) > counting->stop_due_ns;
    receive(session, patience_ns);
    if (is_late && counting->process.fd >= 0) {
        fail(session, "the GPU's driver had stopped answering when the run ended",
             "see whether sonde doctor --gpu can count");
        driver_process_dismiss(&counting->process);
    }
    return counting->process.fd < 0;
}
