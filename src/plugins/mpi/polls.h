/* Polls that found nothing, added up by thread, function and call site. */
#pragma once

#include "base/common.h"

extern __thread __attribute__((tls_model("initial-exec"))) size_t polls_held;

void polls_start(void);
void polls_add(uint32_t name, const void *caller, uint64_t start_tick);
void polls_send(void);

static inline void polls_flush(void)
{
    if (polls_held)
        polls_send();
}
