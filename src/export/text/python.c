/* The table of Python lines. */
#include "export/text/page.h"

#define SUMMARY_ROWS 6
#define SUMMARY_LEAST_ROWS 3
/* A build or a job script that runs some Python on the side is not a Python program. */
#define SUMMARY_LEAST_PART 10

static uint64_t all_sampled_ns(const struct profile *profile)
{
    return profile->sampled_cpu_ns + profile->waited_ns;
}

static char *gpu_columns(const struct python_line *line)
{
    return must_format(" %9s %9s", duration(line->kernels.ns).text,
                       line->kernels.calls ? text_of_count(line->kernels.calls).text : "-");
}

static void put_row(const struct page *page, const struct python_line *line)
{
    const struct profile *profile = page->profile;
    uint64_t ns = python_line_ns(line);
    char *gpu = profile->python.has_gpu_work ? gpu_columns(line) : must_strdup("");
    char waiting[48] = "", share[16] = "-", number[16] = "?";

    if (profile->run->has_waits)
        snprintf(waiting, sizeof(waiting), " %9s", duration(line->wait_ns).text);
    if (line->line)
        snprintf(number, sizeof(number), "%u", line->line);
    if (ns)
        snprintf(share, sizeof(share), "%.1f%%",
                 100 * (double)ns / (double)all_sampled_ns(profile));
    put_line(page, true, "  %9s %6s %9s %9s%s%s  %s:%s %s%s%s%s", duration(ns).text, share,
             duration(line->python_ns).text, duration(line->native_ns).text, waiting, gpu,
             basename(line->file), number, line->function->name,
             line->by_kernel.count ? " -> " : "",
             line->indirect_kernels ? OTHER_THREAD_FRAME " " : "",
             line->by_kernel.count ? line->by_kernel.items[0].label->name : "");
    free(gpu);
}

void text_put_python_lines(const struct page *page, size_t most)
{
    const struct python_profile *python = &page->profile->python;
    size_t shown = MIN(python->lines.count, most);

    if (!shown)
        return;
    fprintf(page->out, "\n  %9s %6s %9s %9s%s%s\n", "time", "share", "Python", "native",
            page->profile->run->has_waits ? "   waiting" : "",
            python->has_gpu_work ? "       GPU   kernels  Python line -> its top kernel"
                                 : "  Python line");
    for (size_t i = 0; i < shown; i++)
        put_row(page, &python->lines.items[i]);
    put_remainder(page, shown, python->lines.count);
}

size_t text_python_summary_rows(const struct profile *profile, size_t room)
{
    const struct python_profile *python = &profile->python;

    if (!python->has_gpu_work && python->sampled_ns < all_sampled_ns(profile) / SUMMARY_LEAST_PART)
        return 0;
    room = MAX(room, SUMMARY_LEAST_ROWS);
    room = MIN(room, SUMMARY_ROWS);
    return MIN(python->lines.count, room);
}
