#include "analysis/findings/cpus.h"

uint32_t *cpus_of_processes(const struct run *run)
{
    uint32_t *cpus = must_calloc(run->processes.count, sizeof(*cpus));
    byte_vec *masks = must_calloc(run->processes.count, sizeof(*masks));

    vec_each (span, &run->affinities) {
        byte_vec *mask = &masks[run->tracks.items[span->track].process];

        for (size_t i = 0; i < span->mask_size; i++)
            *vec_at(mask, i) |= (uint8_t)span->mask[i];
    }
    for (size_t i = 0; i < run->processes.count; i++) {
        vec_each (byte, &masks[i])
            cpus[i] += (uint32_t)__builtin_popcount(*byte);
        vec_free(&masks[i]);
    }
    free(masks);
    return cpus;
}
