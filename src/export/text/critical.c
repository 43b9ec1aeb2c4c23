/* The critical path in the text report. */
#include "export/text/page.h"

#define PATH_ROWS 10
#define LEAST_PERCENT 0.5

void text_put_critical_path(const struct page *page)
{
    const struct critical_path *path = &page->profile->critical;
    uint64_t length_ns = path->rest_ns;
    size_t shown = 0;

    /* For one thread it would repeat the table of functions. */
    if (!path->has_choice || !path->steps.count)
        return;
    vec_each (step, &path->steps)
        length_ns += step->ns;
    fprintf(page->out, "\n  %9s %6s %9s  on the critical path%s\n", "time", "share", "gain",
            page->profile->run->is_folded ? " (estimated without a timeline)" : "");
    vec_each (step, &path->steps) {
        double share = 100 * (double)step->ns / (double)length_ns;

        if (shown == PATH_ROWS || (shown && share < LEAST_PERCENT))
            break;
        put_line(page, true, "  %9s %5.1f%% %9s  %s%s", duration(step->ns).text, share,
                 step->function ? duration(step->gain_ns).text : "", step->function ? "" : "GPU: ",
                 step->function ? step->function->name : step->gpu_work->name);
        shown++;
    }

    double rest = 100 * (double)path->rest_ns / (double)length_ns;
    if (rest >= LEAST_PERCENT)
        put_line(page, true, "  %9s %5.1f%% %9s  [sleep, I/O and communication]",
                 duration(path->rest_ns).text, rest, "");
    put_remainder(page, shown, path->steps.count);
}
