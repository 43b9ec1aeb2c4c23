#include "cli/filters.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>

#include "analysis/team.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "settings/values.h"

/* About a century: the most that fits the timeline. */
#define LATEST_SECOND 4e9
#define LISTED 12
#define LISTED_COLUMNS 48

int filters_parse_time(const char *flag, const char *text, uint64_t *ns)
{
    double seconds;

    if (!text_to_number(text, &seconds) || seconds < 0)
        return error_set(EINVAL, "%s cannot be '%s'; give the seconds since the run began", flag,
                         text);
    *ns = (uint64_t)llround(MIN(seconds, LATEST_SECOND) * 1e9);
    return 0;
}

int filters_parse_ranks(const char *text, struct selection *selection)
{
    ranges list = {0};
    bool is_good = *text && value_parse_ranges(text, &list) && list.count;

    vec_each (range, &list)
        vec_push(&selection->ranks, (struct rank_range){(int)MIN(range->first, INT_MAX),
                                                        (int)MIN(range->last, INT_MAX)});
    vec_free(&list);
    return is_good ? 0
                   : error_set(EINVAL, "--ranks cannot be '%s'; give a list such as 0,2,4-7", text);
}

int filters_parse_pids(const char *text, struct selection *selection)
{
    ranges list = {0};
    bool is_good = *text && value_parse_ranges(text, &list) && list.count;

    vec_each (range, &list) {
        is_good &= range->first == range->last && range->first > 0 && range->first <= INT_MAX;
        vec_push(&selection->pids, (uint32_t)range->first);
    }
    vec_free(&list);
    return is_good ? 0
                   : error_set(EINVAL, "--pid cannot be '%s'; give process ids such as 4242,4250",
                               text);
}

void filters_free(struct selection *selection)
{
    vec_free(&selection->ranks);
    vec_free(&selection->pids);
    vec_free(&selection->threads);
    vec_free(&selection->regions);
}

/* `missing` is one filter, and `others` those that applied first. It uses up the choices. */
static int refuse(const struct selection *missing, const struct selection *others, const char *kind,
                  text_vec *choices)
{
    char *flag = selection_flags(missing), *within = selection_flags(others);

    vec_each (choice, choices) {
        char *harmless = text_for_terminal(*choice);

        text_shorten(harmless, LISTED_COLUMNS);
        free(*choice);
        *choice = harmless;
    }

    char *list = text_join(&(text_vec){choices->items, MIN(choices->count, LISTED), 0}, ", ");
    char *more = choices->count > LISTED ? must_format(" and %zu more", choices->count - LISTED)
                                         : must_strdup("");
    int status =
        error_set(ENOENT, "%s matches nothing; %s%s has %s%s%s%s%s", flag,
                  *within ? "the part with " : "the run", within, choices->count ? "the " : "no ",
                  kind, choices->count ? " " : "", list, more);
    free(flag);
    free(within);
    free(list);
    free(more);
    text_vec_free(choices);
    return status;
}

static bool has_process(const struct run *run, const struct selection *selection)
{
    vec_each (process, &run->processes)
        if (selection_has_process(selection, process))
            return true;
    return false;
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static text_vec list_ranks(const struct run *run)
{
    text_vec choices = {0};
    id_vec ranks = {0};

    vec_each (process, &run->processes)
        if (process->rank >= 0 && !process->is_launcher)
            vec_push(&ranks, (uint32_t)process->rank);
    vec_sort(&ranks, compare_ids);
    for (size_t first = 0, end; first < ranks.count; first = end) {
        for (end = first + 1; end < ranks.count && ranks.items[end] <= ranks.items[end - 1] + 1;)
            end++;

        uint32_t low = ranks.items[first], high = ranks.items[end - 1];
        vec_push(&choices, low == high ? must_format("%u", low) : must_format("%u-%u", low, high));
    }
    vec_free(&ranks);
    return choices;
}

static int check_processes(const struct run *run, const struct selection *selection)
{
    struct selection ranks = {.to = UINT64_MAX, .ranks = selection->ranks}, both = ranks;
    text_vec choices = {0};

    if (ranks.ranks.count && !has_process(run, &ranks)) {
        choices = list_ranks(run);
        return refuse(&ranks, &SELECT_ALL, "ranks", &choices);
    }
    vec_each (pid, &selection->pids) {
        both.pids = (id_vec){pid, 1, 0};
        if (has_process(run, &both))
            continue;
        vec_each (process, &run->processes)
            if (selection_has_process(&ranks, process))
                vec_push(&choices,
                         must_format("%d (%s)", process->pid, run_executable_of(process)));
        return refuse(&(struct selection){.to = UINT64_MAX, .pids = both.pids}, &ranks, "processes",
                      &choices);
    }
    return 0;
}

static text_vec list_threads(const struct run *run, const struct selection *selection)
{
    text_vec threads = {0};

    vec_each (track, &run->tracks)
        if (track->kind == TRACK_THREAD && selection_has_track(selection, run, track))
            vec_push(&threads,
                     must_format("%" PRIu64 "%s%s%s", track->number, *track->name ? " (" : "",
                                 track->name, *track->name ? ")" : ""));
    return threads;
}

static int check_threads(const struct run *run, const struct selection *selection)
{
    struct selection processes = {0, UINT64_MAX, selection->ranks, .pids = selection->pids};
    struct selection both = processes;

    vec_each (thread, &selection->threads) {
        both.threads = (text_vec){thread, 1, 0};

        text_vec choices = list_threads(run, &both);
        bool is_found = choices.count;
        text_vec_free(&choices);
        if (is_found)
            continue;
        choices = list_threads(run, &processes);
        return refuse(&(struct selection){.to = UINT64_MAX, .threads = both.threads}, &processes,
                      "threads", &choices);
    }
    return 0;
}

/* These three add up times by label, plus one for being there. */
static void on_end(void *context, const struct region *region)
{
    ((uint64_t *)context)[region->label] += 1 + region->end - region->start;
}

static void on_repeat(void *context, const struct repeat *repeat)
{
    ((uint64_t *)context)[repeat->label] += 1 + (uint64_t)repeat->durations.sum;
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    ((uint64_t *)context)[calls->label] += calls->is_slice ? 0 : 1 + (uint64_t)calls->total.sum;
}

static int compare_by_time(const void *a, const void *b, void *context)
{
    const uint64_t *ns = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

    return ns[left] != ns[right] ? COMPARE(ns[right], ns[left]) : COMPARE(left, right);
}

/* The most time first. */
static text_vec list_regions(struct run *run, const struct selection *selection)
{
    static const struct visitor visitor = {
        .end = on_end, .repeat = on_repeat, .folded_calls = on_folded_calls};
    uint64_t *ns = must_calloc(run->labels.count, sizeof(*ns));
    text_vec names = {0};
    id_vec labels = {0};

    replay(run, selection, &visitor, ns, "listing the regions");
    team_sum(ns, run->labels.count);
    for (uint32_t label = 1; label < run->labels.count; label++)
        if (ns[label])
            vec_push(&labels, label);
    if (labels.count)
        qsort_r(labels.items, labels.count, sizeof(uint32_t), compare_by_time, ns);
    vec_each (label, &labels)
        vec_push(&names, must_strdup(run->labels.items[*label].name));
    vec_free(&labels);
    free(ns);
    return names;
}

static bool has_label(const struct run *run, const char *name)
{
    vec_each (label, &run->labels)
        if (!strcmp(label->name, name))
            return true;
    return false;
}

static int refuse_regions(struct run *run, const struct selection *selection, text_vec regions)
{
    struct selection others = *selection;

    others.regions.count = 0;

    text_vec choices = list_regions(run, &others);
    return refuse(&(struct selection){.to = UINT64_MAX, .regions = regions}, &others, "regions",
                  &choices);
}

static int check_window(const struct run *run, const struct selection *selection)
{
    uint64_t end = 0;

    vec_each (launch, &run->launches)
        end = MAX(end, launch->end);
    if (run->is_folded && selection_has_window(selection))
        return run_need_timeline(run, selection->from ? "--from" : "--to");
    if (end && selection->from > end)
        return error_set(ENOENT, "--from is after the end of the run, which took %s",
                         text_of_duration(seconds_of_ns(end)).text);
    return 0;
}

int filters_check(struct run *run, const struct selection *selection, struct extent *extent)
{
    int status = check_processes(run, selection);

    if (!status)
        status = check_threads(run, selection);
    if (!status)
        status = check_window(run, selection);
    if (status)
        return status;
    vec_each (region, &selection->regions)
        if (!has_label(run, *region))
            return refuse_regions(run, selection, (text_vec){region, 1, 0});
    *extent = extent_of(run, selection);
    if (selection->regions.count && !extent->threads)
        return refuse_regions(run, selection, selection->regions);
    if (extent->threads || selection_has_all_threads(selection) || !selection_has_window(selection))
        return 0;
    return error_set(ENOENT, "none of those processes was running then; widen --from and --to");
}
