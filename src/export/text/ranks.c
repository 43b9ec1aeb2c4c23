/* How well ranks work together, in the text report and the summary. */
#include <math.h>

#include "export/text/page.h"

/* With more ranks than this, the table has only the two ends. */
#define RANK_ROWS 16
#define END_ROWS 5
#define TRAFFIC_ROWS 10

static bool has_efficiency(const struct profile *profile)
{
    return !isnan(profile->parallel.efficiency.parallel);
}

size_t text_rank_summary_lines(const struct profile *profile)
{
    return has_efficiency(profile) ? 2 : 0;
}

static struct traffic all_traffic(const struct parallel *parallel)
{
    struct traffic all = {0};

    vec_each (pair, &parallel->traffic) {
        all.messages += pair->messages;
        all.bytes += pair->bytes;
    }
    return all;
}

static void put_efficiency(const struct page *page)
{
    const struct parallel *parallel = &page->profile->parallel;
    const struct efficiency *efficiency = &parallel->efficiency;
    const struct rank_time *most = parallel->ranks.items;
    struct traffic all = all_traffic(parallel);
    char *sent = all.messages ? must_format("; %s in %s %s", text_of_size((double)all.bytes).text,
                                            text_of_count(all.messages).text,
                                            plural(all.messages, "message", "messages"))
                              : must_strdup("");

    vec_each (rank, &parallel->ranks)
        if (rank->computing_ns > most->computing_ns)
            most = rank;
    put_line(page, false,
             "  %s ranks: parallel efficiency %.0f%% = load balance %.0f%% x communication %.0f%%",
             text_of_count(parallel->ranks.count).text, 100 * efficiency->parallel,
             100 * efficiency->load_balance, 100 * efficiency->communication);
    put_line(page, false, "  a rank computes %s (rank %u: %s) and waits %s on average%s",
             duration(parallel->mean_computing_ns).text, most->rank,
             duration(most->computing_ns).text,
             text_of_duration(seconds_of_ns(parallel->mean_waiting_ns)).text, sent);
    free(sent);
}

void text_put_rank_summary(const struct page *page)
{
    if (has_efficiency(page->profile))
        put_efficiency(page);
}

static int compare_computing(const void *left, const void *right)
{
    const struct rank_time *a = left, *b = right;

    return a->computing_ns != b->computing_ns ? COMPARE(b->computing_ns, a->computing_ns)
                                              : COMPARE(a->process, b->process);
}

static void put_rank(const struct page *page, const struct rank_time *time)
{
    put_line(page, true, "  %9u %10s %10s %5.1f%%  %s", time->rank,
             duration(time->computing_ns).text, duration(time->waiting_ns).text,
             100 * (double)time->waiting_ns / (double)MAX(time->computing_ns + time->waiting_ns, 1),
             page->profile->run->processes.items[time->process].host);
}

static void put_rank_times(const struct page *page)
{
    const struct parallel *parallel = &page->profile->parallel;
    size_t count = parallel->ranks.count;
    VEC(struct rank_time) rows = {0};

    if (count < 2)
        return;
    vec_each (rank, &parallel->ranks)
        vec_push(&rows, *rank);
    if (count > RANK_ROWS)
        vec_sort(&rows, compare_computing);
    fprintf(page->out, "\n  %9s %10s %10s %6s  host\n", "rank", "computing", "waiting", "share");
    vec_each (row, &rows) {
        size_t at = (size_t)(row - rows.items);

        if (count <= RANK_ROWS || at < END_ROWS || at >= count - END_ROWS)
            put_rank(page, row);
        else if (at == END_ROWS)
            put_line(page, true, "  %s ranks in between; --format json has them all",
                     text_of_count(count - (size_t)2 * END_ROWS).text);
    }
    vec_free(&rows);
}

void text_put_ranks(const struct page *page)
{
    const struct parallel *parallel = &page->profile->parallel;
    size_t shown = MIN(parallel->traffic.count, TRAFFIC_ROWS);

    put_rank_times(page);
    if (shown)
        fprintf(page->out, "\n  %9s %10s %10s %13s\n", "from rank", "to rank", "volume",
                "messages");
    for (size_t i = 0; i < shown; i++) {
        const struct traffic *pair = &parallel->traffic.items[i];

        put_line(page, true, "  %9u %10u %10s %13s", pair->from, pair->to,
                 text_of_size((double)pair->bytes).text, text_of_count(pair->messages).text);
    }
    put_remainder(page, shown, parallel->traffic.count);
}
