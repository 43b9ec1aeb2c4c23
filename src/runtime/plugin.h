/* All that a plug-in may ask of the runtime. */
#pragma once

#include "format/wire.h"

struct sonde_runtime {
    const struct wire_settings *settings;
    uint64_t (*tick)(void);
    /* Of the process. Setting it also ends what the calling thread had chosen for itself. */
    bool (*is_paused)(void);
    void (*set_paused)(bool paused);
    /* The calling thread alone. One that resumes in a pause of the process is recorded in it. */
    void (*set_thread_paused)(bool paused);

    /* A result below WIRE_NAME_FIRST must be used at once, by this thread, and not kept. */
    uint32_t (*name)(const char *text, enum category category);
    /* A region on the calling thread. A `flow` other than 0 ties it to the slices that it causes.
     */
    void (*begin)(uint32_t name, uint64_t flow);
    void (*end)(void);
    /* The user's own regions, which end by name, and progress points. No pause hides them. */
    void (*begin_named)(const char *text, const struct wire_argument *arguments, size_t count);
    void (*end_named)(const char *text, const struct wire_argument *arguments, size_t count);
    void (*progress)(const char *text, const struct wire_argument *arguments, size_t count);
    void (*slice)(uint32_t name, uint64_t start_tick, const struct wire_slice *slice);
    /* Around a call of `function` that may block. The end takes what the begin gave. */
    uint64_t (*wait_begin)(const void *function);
    void (*wait_end)(uint64_t began);

    void (*lost)(uint64_t events);
    void (*note)(bool is_loss, const char *what, const char *why, const char *fix);
    /* While a vendor's buffers hold events, a sudden end of the process counts as a loss. */
    void (*hold_events)(bool holding);
    /* One thread, with signals blocked, that is neither sampled nor counted. 0 or -errno. */
    int (*start_thread)(void *(*routine)(void *));
};

/*
 * Pass WIRE_VERSION. NULL if the runtime is of another version, or this process is not profiled.
 * Weak, because a plug-in can be loaded into a process that has no runtime.
 */
__attribute__((weak)) const struct sonde_runtime *sonde_runtime(uint32_t version);
