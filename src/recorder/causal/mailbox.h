/* Carries samples from the draining thread to the one that experiments, and records back. */
#pragma once

#include <pthread.h>

#include "recorder/catalog.h"
#include "recorder/causal/candidates.h"

struct mailed_samples {
    VEC(struct sampled_module) modules;
    VEC(struct mailed_sample) samples;
    VEC(uint64_t) frames;
};

/* A field that has a text gets the id of that string. */
struct mailed_record {
    enum record_kind kind;
    uint64_t fields[RECORDING_MAX_FIELDS];
    const char *texts[RECORDING_MAX_FIELDS];
};

struct mailbox {
    pthread_mutex_t lock;
    struct mailed_samples in;
    VEC(struct mailed_record) out;
    /* The draining thread's own. */
    VEC(bool) is_stack_sent, is_module_sent;
};

/* For the draining thread. The catalog has seen the stack, whose frames are leaf first. */
void mailbox_send_sample(struct mailbox *mailbox, const struct catalog *catalog, int pid,
                         uint32_t stack, const uint64_t *frames, size_t count, uint64_t weight_ns);
void mailbox_write_records(struct mailbox *mailbox, struct catalog *catalog);

/* For the other. The record's texts are copied. */
void mailbox_take_samples(struct mailbox *mailbox, struct candidates *candidates);
void mailbox_send_record(struct mailbox *mailbox, const struct mailed_record *record);
void mailbox_send_note(struct mailbox *mailbox, const char *why, const char *fix);
