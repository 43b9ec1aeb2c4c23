/* A perf event on one thread. A mapping keeps it alive, and unmapping ends it. */
#pragma once

#include "runtime/thread.h"

struct perf_request {
    struct perf_event_attr attributes;
    size_t size; /* to map */
    /* It must then exclude the kernel, or it would interrupt waits and kill programs in exec. */
    bool raises_signal;
    int taken_tags[2];
    /* The results. A tag is what its signals have in si_fd, plus one. */
    void *page;
    int tag;
};

/* 0 or -errno. `is_alone` says that the process has no other thread. Safe in signal handlers. */
long perf_event_start(struct thread *thread, struct perf_request *request, bool is_alone);
