/* How long the ranks computed and waited, and who sent how much to whom, in groups of ranks. */
#include "export/html/parts.h"

static json_t *group_name(uint64_t first, uint64_t last)
{
    return html_group_name(must_format("%u", (uint32_t)first), must_format("%u", (uint32_t)last));
}

/* A group is shown by the rank that computed longest. */
static json_t *time_rows(const struct parallel *parallel)
{
    const struct rank_time *ranks = parallel->ranks.items;
    size_t size = html_group_size(parallel->ranks.count);
    json_t *rows = json_array();

    for (size_t first = 0; first < parallel->ranks.count; first += size) {
        size_t last = MIN(first + size, parallel->ranks.count) - 1, slowest = first;

        for (size_t i = first; i <= last; i++)
            if (ranks[i].computing_ns > ranks[slowest].computing_ns)
                slowest = i;
        json_array_append_new(rows,
                              OBJECT({"name", group_name(ranks[first].rank, ranks[last].rank)},
                                     {"rank", count(ranks[slowest].rank)},
                                     {"computing_s", seconds(ranks[slowest].computing_ns)},
                                     {"waiting_s", seconds(ranks[slowest].waiting_ns)}));
    }
    return rows;
}

static json_t *traffic_rows(const struct parallel *parallel)
{
    uint64_t bytes[HTML_HEAT_ROWS][HTML_HEAT_ROWS] = {0}, ranks = 0;
    json_t *rows = json_array();

    vec_each (pair, &parallel->traffic)
        ranks = MAX(ranks, (uint64_t)MAX(pair->from, pair->to) + 1);

    size_t size = html_group_size(ranks);
    vec_each (pair, &parallel->traffic)
        bytes[pair->from / size][pair->to / size] += pair->bytes;
    for (uint64_t from = 0; from < ranks; from += size) {
        json_t *values = json_array();

        for (uint64_t to = 0; to < ranks; to += size)
            json_array_append_new(values, count(bytes[from / size][to / size]));
        json_array_append_new(rows, OBJECT({"name", group_name(from, MIN(from + size, ranks) - 1)},
                                           {"values", values}));
    }
    return rows;
}

json_t *html_ranks(const struct profile *profile)
{
    const struct parallel *parallel = &profile->parallel;

    if (parallel->ranks.count < 2)
        return json_null();
    return OBJECT({"count", count(parallel->ranks.count)},
                  {"efficiency", real(parallel->efficiency.parallel)},
                  {"load_balance", real(parallel->efficiency.load_balance)},
                  {"communication", real(parallel->efficiency.communication)},
                  {"times", time_rows(parallel)}, {"traffic", traffic_rows(parallel)});
}
