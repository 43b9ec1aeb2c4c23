#include "export/timemory_table.h"

struct figures table_figures(const struct table *table, const struct call_node *node,
                             const struct tally *tally, uint64_t sum)
{
    double unit = table->thread_ns ? (double)MAX(table->thread_ns[node->thread], 1) / 100
                                   : (double)table->unit_ns;
    double mean = tally_mean(tally) / unit;

    return (struct figures){(double)sum / unit,
                            mean,
                            (double)tally->min / unit,
                            (double)tally->max / unit,
                            tally_variance(tally) / unit / unit,
                            tally->spread / unit / unit + mean * mean * (double)tally->count};
}

/* Of the largest of `count` numbers that start at 0. */
static int digits_for(uint32_t count)
{
    int digits = 1;

    for (uint32_t rest = MAX(count, 1) - 1; rest >= 10; rest /= 10)
        digits++;
    return digits;
}

char *table_label(const struct table *table, const struct call_node *node, const char *name,
                  size_t most_blanks)
{
    int blanks = node->depth ? (int)MIN(2 * ((size_t)node->depth - 1), most_blanks) : 0;
    const char *branch = node->depth ? "|_" : "";

    if (table->options->collapse_threads)
        return must_format(">>> %*s%s%s", blanks, "", branch, name);
    if (table->process->rank < 0)
        return must_format("|%0*u>>> %*s%s%s", digits_for(table->threads), node->thread, blanks, "",
                           branch, name);
    return must_format("|%0*d|%0*u>>> %*s%s%s", digits_for(table->ranks), table->process->rank,
                       digits_for(table->threads), node->thread, blanks, "", branch, name);
}
