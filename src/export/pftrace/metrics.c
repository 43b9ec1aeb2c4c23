#include "export/pftrace/metrics.h"

#include <inttypes.h>

#include "analysis/gpus.h"
#include "export/pftrace/thinning.h"
#include "export/rocprof_names.h"

/* Frees the name. */
static struct pftrace_counter describe(struct pftrace_exporter *exporter, uint32_t process,
                                       const struct label *label, char *name, bool is_rocprof)
{
    struct rocprof_unit unit =
        is_rocprof ? rocprof_unit(label) : (struct rocprof_unit){label->unit, 1};
    uint64_t uuid = pftrace_describe_counter(&exporter->tracks, process, name, unit.name,
                                             is_rocprof ? rocprof_category_of(label) : NULL);

    free(name);
    return (struct pftrace_counter){uuid, unit.divisor};
}

void pftrace_put_point(struct pftrace_exporter *exporter, struct pftrace_counter counter,
                       uint64_t time, double value)
{
    pftrace_thin_point(exporter, counter.uuid, time, value / counter.divisor);
}

static struct pftrace_counter describe_values(struct pftrace_exporter *exporter,
                                              const struct track *track, const struct label *label)
{
    bool is_rocprof = exporter->style.is_rocprof;
    char *name = label->category == CATEGORY_GPU_METRIC
                     ? (is_rocprof ? rocprof_gpu_metric_name(label, track->device)
                                   : gpu_metric_name(label, track->device))
                 : is_rocprof ? rocprof_metric_name(label)
                              : NULL;

    return describe(exporter, track->process, label, name ? name : must_strdup(label->name),
                    is_rocprof && name);
}

void pftrace_put_value(struct pftrace_exporter *exporter, const struct instant *value)
{
    const struct track *track = &exporter->run->tracks.items[value->track];
    const struct label *label = &exporter->run->labels.items[value->label];
    uint64_t key = map_pair(label->category == CATEGORY_GPU_METRIC ? value->track : track->process,
                            value->label);
    uint32_t link = map_get(&exporter->counter_links, key);

    if (!link) {
        link = 1 + (uint32_t)vec_push(&exporter->counters, describe_values(exporter, track, label));
        map_put(&exporter->counter_links, key, link);
    }
    pftrace_put_point(exporter, exporter->counters.items[link - 1], value->time, value->value);
}

void pftrace_put_traffic(struct pftrace_exporter *exporter, const struct region *call)
{
    static const char *const names[2][2] = {{"Collective bytes received", "Collective bytes sent"},
                                            {"RCCL Comm Recv", "RCCL Comm Send"}};
    const char *name = exporter->run->labels.items[call->label].name;
    uint32_t process = exporter->run->tracks.items[call->track].process;
    struct pftrace_traffic *traffic = vec_at(&exporter->traffic, process);
    bool is_rocprof = exporter->style.is_rocprof;
    bool sends = strstr(name, "Send") || strstr(name, "cast") || strstr(name, "Scatter");

    if (!traffic->tracks[sends].uuid)
        traffic->tracks[sends] = (struct pftrace_counter){
            pftrace_describe_counter(&exporter->tracks, process, names[is_rocprof][sends], "bytes",
                                     is_rocprof ? "comm_data" : NULL),
            1};
    pftrace_put_point(exporter, traffic->tracks[sends], call->start,
                      (double)(traffic->bytes[sends] += call->bytes));
}

/* NULL if the amount has no track. */
static struct pftrace_thread_counter *thread_counter(struct pftrace_exporter *exporter,
                                                     uint32_t index, const struct label *label)
{
    const struct track *track = &exporter->run->tracks.items[index];
    struct pftrace_track *known = pftrace_describe_track(&exporter->tracks, index);
    bool is_rocprof = exporter->style.is_rocprof;
    const char *what = is_rocprof ? rocprof_thread_counter(label) : label->name;
    /* Two CPU counters can have one description. */
    const char *key = label->category == CATEGORY_COUNTER ? label->name : what;

    if (!what)
        return NULL;
    vec_each (counter, &known->counters)
        if (counter->key == key || !strcmp(counter->key, key))
            return counter;

    char *name = is_rocprof ? must_format("Thread %s [%u] (S)", what, known->number)
                            : must_format("%s %" PRIu64 " %s", track->name, track->number, what);
    vec_push(&known->counters, (struct pftrace_thread_counter){
                                   key, describe(exporter, track->process, label, name, is_rocprof),
                                   .is_measure = label->category == CATEGORY_MEASURE,
                                   .is_level = !strcmp(label->name, "peak_memory")});
    return vec_last(&known->counters);
}

/* A value is the growth since the last sample. A sample leaves out the measures that stood still.
 */
void pftrace_put_amounts(struct pftrace_exporter *exporter, const struct sample *sample)
{
    vec_each (amount, &sample->extras->amounts) {
        struct pftrace_thread_counter *counter =
            thread_counter(exporter, sample->track, &exporter->run->labels.items[amount->label]);

        if (counter) {
            counter->value += counter->is_level ? (double)amount->level : (double)amount->total;
            counter->is_due = true;
        }
    }

    struct pftrace_track *known = pftrace_describe_track(&exporter->tracks, sample->track);
    vec_each (counter, &known->counters) {
        if (counter->is_due)
            pftrace_put_point(exporter, counter->track, sample->time, counter->value);
        counter->is_due = counter->is_measure && !counter->is_level && counter->value != 0;
        counter->value = 0;
    }
}
