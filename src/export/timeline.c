#include "export/timeline.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/cap.h"
#include "base/hash.h"
#include "base/output.h"
#include "export/export.h"
#include "export/pftrace/pftrace.h"

/* Generous sizes, after compression. */
#define BYTES_FOR_AN_EVENT 24
#define BYTES_FOR_A_DEFINITION 256
/* Each at least doubles a grain. Only a run with more threads and names than the limit needs all.
 */
#define MOST_PASSES 10

struct trial {
    struct run *run;
    struct timeline_style style;
};

static bool can_start_again(FILE *out)
{
    struct stat file;

    return !fstat(fileno(out), &file) && S_ISREG(file.st_mode) && !file.st_size && !ftello(out) &&
           !(fcntl(fileno(out), F_GETFL) & O_APPEND);
}

/* A guess, since only a pass can tell. */
static bool looks_too_large(const struct run *run, const struct selection *selection, uint64_t most)
{
    uint64_t events = 0;

    vec_each (part, &run->parts)
        events += part->totals.fields[TOTALS_EVENTS];
    return selection_is_whole(selection) && events > most;
}

/*
 * How many events a run gives depends on its stacks, messages and counters. So a pass writes until
 * it is over the limit and then only counts, and the next starts again with less detail.
 */
uint64_t timeline_put_trace(struct run *run, const struct selection *selection,
                            struct timeline_style style, FILE *out)
{
    struct pftrace_pass pass = {run, selection, style, .out = out};
    uint64_t most = style.most_events;

    if (most && out && !can_start_again(out))
        pass.out = NULL;
    /* What it wrote would be thrown away. */
    pass.only_counts = most && looks_too_large(run, selection, most);
    for (int passes = 1;; passes++) {
        (style.is_rocprof ? pftrace_write_rocprof : pftrace_write)(&pass);

        bool fits = !pass.style.most_events || detail_events(&pass.census) <= most;
        if (fits && pass.out == out && !pass.only_counts)
            break;
        pass.only_counts = false;
        if (pass.out && (fflush(out) || ftruncate(fileno(out), 0) || fseeko(out, 0, SEEK_SET)))
            pass.out = NULL;
        if (fits || !detail_coarsen(&pass.detail, &pass.census, most) || passes == MOST_PASSES) {
            pass.style.most_events = 0;
            pass.out = out;
        }
    }
    if (style.outcome)
        *style.outcome = (struct timeline_outcome){pass.detail, detail_events(&pass.census)};
    return pass.size;
}

int timeline_write_trace(struct run *run, const struct selection *selection,
                         struct timeline_style style, const char *path)
{
    struct output output;
    int status = output_open(&output, path);

    if (status)
        return status;
    timeline_put_trace(run, selection, style, output.stream);
    return output_close(&output, 0);
}

static uint64_t size_of_trace(void *context, const struct selection *window)
{
    const struct trial *trial = context;

    return timeline_put_trace(trial->run, window, trial->style, NULL);
}

static uint64_t deepest_path(const struct run *run)
{
    uint32_t *depths = must_calloc(run->paths.count, sizeof(*depths)), deepest = 0;

    /* A caller comes before what it calls. */
    for (size_t path = 1; path < run->paths.count; path++) {
        depths[path] = depths[run->paths.items[path].caller] + 1;
        deepest = MAX(deepest, depths[path]);
    }
    free(depths);
    return deepest;
}

/* A streamed counter has a value for each sample, and may have a zero after it. */
static double counter_values(const struct profile *profile)
{
    double values = 0;

    vec_each (totals, &profile->gpu.counters.sets)
        values += 2 * (double)(totals->samples + totals->lost_samples) *
                  (double)totals->of->set.column_count;
    vec_each (kernel, &profile->gpu.kernels)
        vec_each (counts, &kernel->counts)
            values += (double)counts->calls * (double)counts->totals.of->set.column_count;
    return values;
}

/* Each thread repeats the names that it uses, and each sample may replace all its frames. */
static double generous_size(const struct profile *profile, uint64_t most_events)
{
    const struct run *run = profile->run;
    double events = 0, text = 0, longest = 0;

    vec_each (part, &run->parts)
        events += (double)part->reader.next_event;
    vec_each (string, &run->strings.texts) {
        text += (double)strlen(*string);
        longest = MAX(longest, (double)strlen(*string));
    }

    /* Whatever is not of a region may be a sample. */
    double samples = events;
    vec_each (region, &profile->regions)
        samples -= (double)region->calls * (region->label->category == CATEGORY_USER ||
                                                    region->label->category == CATEGORY_PYTHON ||
                                                    region->label->category == CATEGORY_HOST
                                                ? 2
                                                : 1);
    vec_each (site, &profile->coverage.sites) {
        events -= (double)site->count;
        samples -= (double)site->count;
    }
    events += counter_values(profile);
    events = MAX(events, 0) + MAX(samples, 0) * (double)deepest_path(run);
    events = most_events ? MIN(events, (double)most_events) : events;

    double tracks = (double)(run->tracks.count + 1);
    return events * BYTES_FOR_AN_EVENT + tracks * BYTES_FOR_A_DEFINITION +
           MIN(text * tracks, text + longest * (events + tracks));
}

uint64_t timeline_fit_trace(const struct profile *profile, struct timeline_style style,
                            uint64_t most_bytes, bool keeps_end, struct selection *window)
{
    struct trial trial = {profile->run, style};

    if (generous_size(profile, style.most_events) <= (double)most_bytes)
        return 0;
    return cap_to_size(
        profile->run, &(struct cap){most_bytes, profile->wall_ns, keeps_end, size_of_trace, &trial},
        window);
}

uint64_t timeline_identity(const struct run *run, const struct selection *selection)
{
    uint64_t facts[] = {run->start_realtime_ns, run->start_monotonic_ns, selection->from,
                        selection->to};
    char *flags = selection_flags(selection);
    uint64_t identity = hash_bytes(flags, strlen(flags), hash_bytes(facts, sizeof(facts), 0));

    free(flags);
    return identity;
}
