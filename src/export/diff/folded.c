/* One line for each stack, `root;...;leaf A B` in microseconds a run, as flamegraph.pl reads it. */
#include <math.h>

#include "export/diff/formats.h"
#include "export/folded.h"

static void put_frame(const char *name, char after, FILE *out)
{
    char *text = folded_name(name);

    fprintf(out, "%s%c", text, after);
    free(text);
}

void export_diff_folded(const struct diff *diff, FILE *out)
{
    const struct diff_path *paths = diff->paths.items;
    id_vec chain = {0};

    for (uint32_t id = 1; id < diff->paths.count; id++) {
        double a = round(1e6 * diff_mean(diff, paths[id].self, SIDE_A));
        double b = round(1e6 * diff_mean(diff, paths[id].self, SIDE_B));

        if (!(a + b > 0))
            continue;
        for (uint32_t at = id; at; at = paths[at].caller)
            vec_push(&chain, paths[at].item);
        for (; chain.count; chain.count--)
            put_frame(diff->items.items[*vec_last(&chain)].name, chain.count > 1 ? ';' : ' ', out);
        fprintf(out, "%.0f %.0f\n", a, b);
    }
    vec_free(&chain);
}
