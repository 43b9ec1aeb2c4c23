/* The table of regions and timed functions. */
#include <inttypes.h>
#include <math.h>

#include "export/text/page.h"

#define SUMMARY_LEAST_PART 1000

static bool is_listed(const struct region_total *region, bool gpu_work)
{
    return category_is_gpu_work(region->label->category) == gpu_work &&
           !category_is_gpu_memory(region->label->category);
}

size_t text_count_regions(const struct profile *profile, bool gpu_work)
{
    size_t count = 0;

    vec_each (region, &profile->regions)
        count += is_listed(region, gpu_work);
    return count;
}

/* Where a region is, if another has the same name; otherwise "". */
static char *place_of_namesake(const struct profile *profile, const struct label *label)
{
    const struct site *site = label->site;

    vec_each (other, &profile->regions) {
        if (!site || !other->label->site || other->label == label ||
            other->label->name != label->name)
            continue;
        return site->line ? must_format("  %s:%u", basename(site->file), site->line)
                          : must_format("  %s+0x%" PRIx64, basename(site->module), site->address);
    }
    return must_strdup("");
}

static char *region_details(const struct page *page, const struct region_total *region,
                            bool shows_probes)
{
    struct short_text self =
        marked(label_is_switched_off(region->label), '>', duration(region->self_ns));
    struct short_text in_total = duration(probe_ns_within(region->probe_ns, region->total_ns));
    char probes[80] = "";

    if (page->is_summary)
        return shows_probes ? must_format(" %9s %9s", self.text, in_total.text) : must_strdup("");
    if (shows_probes)
        snprintf(probes, sizeof(probes), " %9s %9s", in_total.text,
                 duration(probe_ns_within(region->probe_self_ns, region->self_ns)).text);
    return must_format(" %9s %9s %9s %9s%s", self.text, duration(region->min_ns).text,
                       duration(region->max_ns).text,
                       duration((uint64_t)region_stddev_ns(region)).text, probes);
}

static void put_region(const struct page *page, const struct region_total *region,
                       bool shows_probes)
{
    bool is_bound = label_is_switched_off(region->label);
    char *details = region_details(page, region, shows_probes);
    char *place = place_of_namesake(page->profile, region->label);

    put_line(page, true, "  %9s %11s %9s%s  %s%s%s%s%s",
             marked(is_bound, '>', duration(region->total_ns)).text,
             marked(is_bound, '>', text_of_count(region->calls)).text,
             duration((uint64_t)llround(region_mean_ns(region))).text, details,
             region->cut         ? "[cut] "
             : region->left_open ? "[left open] "
                                 : "",
             region->label->name, place, region->bytes ? ", " : "",
             region->bytes ? text_of_size((double)region->bytes).text : "");
    free(details);
    free(place);
}

static int compare_self_times(const void *left, const void *right)
{
    const struct region_total *a = *(const struct region_total *const *)left;
    const struct region_total *b = *(const struct region_total *const *)right;

    return a->self_ns != b->self_ns ? COMPARE(b->self_ns, a->self_ns) : COMPARE(a, b);
}

void text_put_regions(const struct page *page, bool gpu_work, size_t most)
{
    bool shows_probes = !gpu_work && profile_knows_probe_cost(page->profile);
    VEC(const struct region_total *) rows = {0};

    vec_each (region, &page->profile->regions)
        if (is_listed(region, gpu_work))
            vec_push(&rows, region);
    if (!rows.count)
        return;
    /* Of thousands of functions, the largest totals are only main and what it calls. */
    if (shows_probes)
        vec_sort(&rows, compare_self_times);
    fprintf(page->out, "\n  %9s %11s %9s%s%s  %s\n", "total", "calls", "mean",
            page->is_summary ? "" : "      self       min       max    stddev",
            !shows_probes      ? ""
            : page->is_summary ? "      self    probes"
                               : "    probes   in self",
            gpu_work       ? "GPU kernel or copy"
            : shows_probes ? "function or region, by self time"
                           : "region");
    for (size_t i = 0; i < MIN(rows.count, most); i++)
        if (!page->is_summary || !shows_probes ||
            rows.items[i]->self_ns >= rows.items[0]->self_ns / SUMMARY_LEAST_PART)
            put_region(page, rows.items[i], shows_probes);
    put_remainder(page, most, rows.count);
    vec_free(&rows);
}
