/* Coverage in the files and lines of rocprof-sys. */
#include <inttypes.h>

#include "base/text.h"
#include "export/export.h"
#include "export/json/text.h"

void export_coverage_text(const struct profile *profile, FILE *out)
{
    vec_each (site, &profile->coverage.sites) {
        char address[24];

        snprintf(address, sizeof(address), "0x%" PRIx64, site->label->site->address);
        text_print_line(out, "%8" PRIu64 "  %8s  %s", site->count, address, site->label->name);
    }
}

void export_coverage_shares(const struct profile *profile, const char *indent, FILE *out)
{
    const struct code_coverage *coverage = &profile->coverage;
    const struct {
        const char *title;
        struct coverage_share share;
    } lines[] = {{"code coverage", coverage->code},
                 {"module coverage", coverage->modules},
                 {"function coverage", coverage->functions}};

    for (size_t i = 0; i < ARRAY_SIZE(lines) && coverage->sites.count; i++)
        fprintf(out, "%s%-17s :: %6.2f%%\n", indent, lines[i].title,
                100 * coverage_fraction(lines[i].share));
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Uses up the list, but not its texts. */
static void put_name_set(FILE *out, const char *key, text_vec *names)
{
    fprintf(out, ",\n   \"%s\": [", key);
    vec_sort(names, compare_texts);
    for (size_t i = 0; i < names->count; i++) {
        if (i && !strcmp(names->items[i], names->items[i - 1]))
            continue;
        fputs(i ? ", " : "", out);
        json_text_put(out, names->items[i]);
    }
    fputc(']', out);
    vec_free(names);
}

/* Of the first `count` sites. */
static void put_sets(FILE *out, const char *key, const struct code_coverage *coverage, size_t count)
{
    VEC(uint64_t) addresses = {0};
    text_vec modules = {0}, functions = {0};

    for (size_t i = 0; i < count; i++) {
        const struct site *site = coverage->sites.items[i].label->site;

        vec_push(&addresses, site->address);
        vec_push(&modules, (char *)coverage_module_of(site));
        vec_push(&functions, (char *)site->function);
    }
    fprintf(out, "  \"%s\": {\n   \"addresses\": [", key);
    vec_sort(&addresses, compare_addresses);
    for (size_t i = 0; i < addresses.count; i++)
        if (!i || addresses.items[i] != addresses.items[i - 1])
            fprintf(out, "%s%" PRIu64, i ? ", " : "", addresses.items[i]);
    fputc(']', out);
    vec_free(&addresses);
    put_name_set(out, "modules", &modules);
    put_name_set(out, "functions", &functions);
    fputs("\n  },\n", out);
}

static void put_detail(FILE *out, const struct covered_site *covered)
{
    const struct site *site = covered->label->site;

    fprintf(out,
            "\n  {\"count\": %" PRIu64 ", \"line\": %u, \"address\": %" PRIu64 ", \"module\": ",
            covered->count, site->line, site->address);
    json_text_put(out, coverage_module_of(site));
    fputs(", \"function\": ", out);
    json_text_put(out, site->function);
    fputs(", \"source\": ", out);
    json_text_put(out, covered->label->name);
    fputc('}', out);
}

void export_coverage_json(const struct profile *profile, FILE *out)
{
    const struct code_coverage *coverage = &profile->coverage;

    fprintf(
        out,
        "{\"rocprofsys\": {\"coverage\": {\n \"summary\": {\n  \"count\": %zu, \"size\": %zu,\n",
        coverage->code.covered, coverage->code.possible);
    put_sets(out, "covered", coverage, coverage->code.covered);
    put_sets(out, "possible", coverage, coverage->code.possible);
    fprintf(out,
            "  \"coverage\": {\"total\": %.15f, \"addresses\": %.15f, \"modules\": %.15f, "
            "\"functions\": %.15f}\n },\n \"details\": [",
            coverage_fraction(coverage->code), coverage_fraction(coverage->code),
            coverage_fraction(coverage->modules), coverage_fraction(coverage->functions));
    vec_each (site, &coverage->sites) {
        fputs(site == coverage->sites.items ? "" : ",", out);
        put_detail(out, site);
    }
    fputs("\n ]\n}}}\n", out);
}
