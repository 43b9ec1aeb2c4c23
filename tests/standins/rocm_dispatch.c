/*
 * The stand-in SDK's counting of kernels, as a whole and in samples. A kernel does one unit of work
 * for each place that it has in rocm_user.c's list. Of n samples, the first k hold (k / n)^2 of it.
 * STANDIN_SAMPLES is n. The second die loses those from STANDIN_LOSES_FROM to STANDIN_LOSES_TO.
 */
#include <pthread.h>
#include <stdlib.h>

#include "rocm.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define FIRST_KERNEL 40
#define DIMENSION_XCC 1
#define SAMPLES_IN_A_BATCH 4
#define CONTEXT_CONFLICT 12

int rocprofiler_query_record_dimension_position(uint64_t instance, uint64_t dimension,
                                                size_t *position);

static struct service {
    uint64_t context;
    rocp_on_dispatch *on_dispatch;
    rocp_on_counts *on_counts;
    rocp_on_spm_dispatch *on_spm_dispatch;
    rocp_on_spm_counts *on_spm_counts;
    void *dispatch_data, *counts_data;
} service;

static struct {
    struct rocp_counted_dispatch whole;
    struct rocp_spm_dispatch streamed;
    uint64_t config, kept;
    struct rocp_count *totals;
    size_t count;
} running;

static uint64_t variable(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);

    return text ? strtoull(text, NULL, 10) : otherwise;
}

static int configure(struct service wanted)
{
    if (!standin_is_configuring() || service.context || getenv("STANDIN_COUNTERS_TAKEN"))
        return CONTEXT_CONFLICT;
    service = wanted;
    return ROCP_OK;
}

int rocprofiler_configure_callback_dispatch_counting_service(uint64_t context,
                                                             rocp_on_dispatch *on_dispatch,
                                                             void *dispatch_data,
                                                             rocp_on_counts *on_counts,
                                                             void *counts_data)
{
    return configure(
        (struct service){context, on_dispatch, on_counts, NULL, NULL, dispatch_data, counts_data});
}

int rocprofiler_spm_configure_callback_dispatch_service(uint64_t context,
                                                        rocp_on_spm_dispatch *on_dispatch,
                                                        void *dispatch_data,
                                                        rocp_on_spm_counts *on_counts,
                                                        void *counts_data)
{
    if (!variable("ROCPROFILER_SPM_BETA_ENABLED", 0))
        return ROCP_NOT_IMPLEMENTED;
    return configure(
        (struct service){context, NULL, NULL, on_dispatch, on_counts, dispatch_data, counts_data});
}

static uint64_t share_of_first(double total, uint64_t first, uint64_t samples)
{
    return (uint64_t)((unsigned __int128)total * first * first / samples / samples);
}

/* Each die has a clock of its own, in a unit of its own, and it jitters. */
static uint64_t time_of(size_t die, uint64_t sample)
{
    return die * 1000003 + sample * standin_config_interval(running.config) + sample % 3;
}

static void send_batch(size_t die, uint64_t first, uint64_t end, uint64_t samples)
{
    uint64_t lost_from = die == 1 ? variable("STANDIN_LOSES_FROM", UINT64_MAX) : UINT64_MAX;
    uint64_t lost_to = variable("STANDIN_LOSES_TO", UINT64_MAX);
    struct rocp_spm_count *records = calloc(running.count * (end - first), sizeof(*records));
    const struct rocp_spm_count **pointers = calloc(running.count * (end - first), sizeof(void *));
    size_t count = 0, position;

    for (const struct rocp_count *total = running.totals; total < running.totals + running.count;
         total++) {
        rocprofiler_query_record_dimension_position(total->instance, DIMENSION_XCC, &position);
        for (uint64_t sample = first; position == die && sample < end; sample++) {
            if (sample >= lost_from && sample <= lost_to)
                continue;
            records[count] =
                (struct rocp_spm_count){sizeof(*records),
                                        running.streamed.info.dispatch,
                                        total->instance,
                                        total->agent,
                                        time_of(die, sample),
                                        (double)(share_of_first(total->value, sample + 1, samples) -
                                                 share_of_first(total->value, sample, samples))};
            pointers[count] = &records[count];
            count++;
        }
    }
    service.on_spm_counts(&running.streamed, pointers, count,
                          ROCP_SPM_DATA |
                              (lost_from < end && lost_to >= first ? ROCP_SPM_DATA_LOST : 0),
                          running.kept, service.counts_data);
    free(pointers);
    free(records);
}

static void *stream(void *unused)
{
    uint64_t samples = variable("STANDIN_SAMPLES", 10);

    for (uint64_t first = 0; first < samples; first += SAMPLES_IN_A_BATCH)
        for (size_t die = 0; die < standin_machine()->dies; die++)
            send_batch(die, first,
                       first + SAMPLES_IN_A_BATCH < samples ? first + SAMPLES_IN_A_BATCH : samples,
                       samples);
    return unused;
}

static void begin(const struct rocp_dispatch *kernel)
{
    struct rocp_dispatch_info info = {sizeof(info), kernel->agent, kernel->queue, kernel->kernel,
                                      kernel->dispatch};

    running.whole = (struct rocp_counted_dispatch){sizeof(running.whole), .info = info};
    running.streamed = (struct rocp_spm_dispatch){sizeof(running.streamed), .info = info};
    running.config = running.kept = 0;
    if (service.on_dispatch)
        service.on_dispatch(running.whole, &running.config, &running.kept, service.dispatch_data);
    else
        service.on_spm_dispatch(&running.streamed, &running.config, &running.kept,
                                service.dispatch_data);
}

/* STANDIN_FORGETS names a dispatch whose counts never come. */
static void end(const struct rocp_dispatch *kernel)
{
    pthread_t thread;

    if (!running.config || kernel->dispatch == variable("STANDIN_FORGETS", 0))
        return;
    running.totals =
        standin_counts(running.config, (double)(kernel->kernel - FIRST_KERNEL + 1), &running.count);
    if (service.on_counts) {
        service.on_counts(running.whole, running.totals, running.count, running.kept,
                          service.counts_data);
    } else {
        pthread_create(&thread, NULL, stream, NULL);
        pthread_join(thread, NULL);
        service.on_spm_counts(&running.streamed, NULL, 0, ROCP_SPM_DISPATCH_END, running.kept,
                              service.counts_data);
    }
    free(running.totals);
}

/* The stand-in for HIP calls it before and after each kernel. */
void standin_count_dispatch(const struct rocp_dispatch *kernel, uint32_t phase)
{
    if (service.context && standin_is_started(service.context))
        (phase == ROCP_PHASE_ENTER ? begin : end)(kernel);
}
