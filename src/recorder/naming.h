/*
 * Names addresses on a thread of its own: reading debug info is slow, and draining cannot wait.
 * While the program needs every CPU, compressed debug files are put off. Their addresses are then
 * answered twice: at once with the function's name, and later with lines and inlined code.
 */
#pragma once

#include "binary/source.h"

struct naming_job {
    uint32_t module, location;
    uint64_t address;
    const char *path, *build_id; /* they must outlive the job */
    int fd;                      /* the module's file, with its first job; otherwise -1 */
    /* The answer: frames, or why the module cannot be read. The taker frees both. */
    source_frames frames;
    char *failure;
};

typedef VEC(struct naming_job) naming_jobs;

struct naming *naming_start(const char *debug_folders);
void naming_ask(struct naming *naming, struct naming_job job);
/* The jobs that have been done since the last call. */
naming_jobs naming_take(struct naming *naming);
/* Whether every job was done within the time. From the first call on, none is put off. */
bool naming_wait(struct naming *naming, uint64_t timeout_ns);
