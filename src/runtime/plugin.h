/* All that a plug-in may ask of the runtime. */
#pragma once

#include "format/exchange.h"
#include "format/wire.h"

/* In place of a site: the runtime takes the whole call stack now, which takes microseconds. */
#define SITE_WHOLE_STACK UINT64_MAX

struct sonde_runtime {
    const struct wire_settings *settings;
    uint64_t (*tick)(void);
    /* Of the process. Setting it also ends what the calling thread had chosen for itself. */
    bool (*is_paused)(void);
    void (*set_paused)(bool paused);
    /* The calling thread alone. One that resumes in a pause of the process is recorded in it. */
    void (*set_thread_paused)(bool paused);
    /* Whether the calling thread is recorded now, by both of those. */
    bool (*is_recorded)(void);

    /* A result below WIRE_NAME_FIRST must be used at once, by this thread, and not kept. */
    uint32_t (*name)(const char *text, enum category category);
    /*
     * A region on the calling thread. A `flow` other than 0 ties it to the slices that it causes,
     * and those to the regions around it, so send launches even if their domain is not wanted. The
     * runtime adds the call stack if the settings ask for it.
     */
    void (*begin)(uint32_t name, uint64_t flow);
    /* The same, for a call that moves `bytes`, such as a collective. */
    void (*begin_transfer)(uint32_t name, uint64_t flow, uint64_t bytes);
    void (*end)(void);
    void (*mark)(uint32_t name);
    void (*value)(uint32_t name, double value);
    /* For this thread's next begin, end, push or mark. Send them before asking for its name. */
    void (*arguments)(const struct wire_argument *arguments, size_t count);
    /* The user's own regions, which end by name, and progress points. No pause hides them. */
    void (*begin_named)(const char *text, const struct wire_argument *arguments, size_t count);
    void (*end_named)(const char *text, const struct wire_argument *arguments, size_t count);
    void (*progress)(const char *text, const struct wire_argument *arguments, size_t count);
    /* As `sonde_progress`. */
    void (*mark_progress)(const char *text);
    /* In a causal run, for a program that counts by itself. NULL if there is no room. */
    struct wire_point *(*progress_point)(const char *text, enum wire_point_kind kind);

    /*
     * Markers, named `domain:text`, or `text` if the domain is NULL or empty. A pop ends the
     * thread's innermost push of that domain. Any thread may stop a range; 0 stands for none.
     */
    void (*marker_push)(const char *domain, const char *text);
    void (*marker_pop)(const char *domain);
    void (*marker_mark)(const char *domain, const char *text);
    uint64_t (*marker_start)(const char *domain, const char *text);
    void (*marker_stop)(uint64_t range);

    /* Once for each device of the process, at any time, from any thread. */
    void (*device)(const struct gpu_identity *identity);
    /*
     * From any thread. The name's category says what it is: a kernel, a copy or memset, an
     * allocation or free, or scratch memory. A free with no bytes gets those of its address.
     */
    void (*slice)(uint32_t name, uint64_t start_tick, const struct wire_slice *slice);
    /* The counters to collect for each kernel; NULL if there are none. The program can change it.
     */
    const struct wire_kernel_plan *(*kernel_plan)(void);
    /* From any thread. The recorder sees from the total whether any went missing. */
    void (*counts)(const struct wire_counts *counts);

    /* A return address, or a function's own plus one, as a frame; 0 if it is unknown. Cached. */
    uint64_t (*site)(const void *address);
    /* A region whose stack is that one frame. It is the cheapest with a place in the source. */
    void (*begin_at)(uint32_t name, uint64_t site);
    /* Of the innermost region, as of its begin for a send, and of its end for a receive. */
    void (*exchange)(const struct exchange *exchange);
    /* The same and the region's end, in one event. */
    void (*end_with)(const struct exchange *exchange);
    /* A region that began at `start_tick`, with no event since, and ends now. */
    void (*whole_call)(uint32_t name, uint64_t site, uint64_t start_tick,
                       const struct exchange *exchanges, size_t count);
    /* They add to the counts and times of that name's regions, and are drawn as one mark. */
    void (*repeat)(uint32_t name, uint64_t site, const struct repeated_calls *calls);
    /* Before the first exchange in it. No pause hides these two. */
    void (*communicator)(uint64_t group, const char *name, const struct rank_run *members,
                         size_t run_count);
    /* The process has learnt its rank, which stands above what the launcher's variables say. */
    void (*joins_job)(uint32_t rank, uint32_t rank_count);

    /* Around a call of `function` that may block. The end takes what the begin gave. */
    uint64_t (*wait_begin)(const void *function);
    void (*wait_end)(uint64_t began);

    /* For causal runs. The job's delay so far; a thread has nothing new to pay until it grows. */
    const _Atomic uint64_t *(*causal_delay_ns)(void);
    /* Pauses for what the calling thread owes. Call it before waking another. */
    void (*pay_delays)(void);
    /* Around a call that may block. One that another thread ended owes nothing for that time. */
    void (*begin_causal_wait)(void);
    void (*end_causal_wait)(bool was_woken);
    /* Such a wait, but it may spin, so its samples count for nothing. Gives the state before. */
    bool (*set_idle)(bool is_idle);

    void (*lost)(uint64_t events);
    void (*note)(bool is_loss, const char *what, const char *why, const char *fix);
    /* While a vendor's buffers hold events, a sudden end of the process counts as a loss. */
    void (*hold_events)(bool holding);
    /* One thread, with signals blocked, that is neither sampled nor counted. 0 or -errno. */
    int (*start_thread)(void *(*routine)(void *));
    /* While this is on, threads that the calling thread creates are neither sampled nor counted. */
    void (*claim_new_threads)(bool claiming);
};

/*
 * Pass WIRE_VERSION. NULL if the runtime is of another version, or this process is not profiled.
 * Weak, because a plug-in can be loaded into a process that has no runtime.
 */
__attribute__((weak)) const struct sonde_runtime *sonde_runtime(uint32_t version);
