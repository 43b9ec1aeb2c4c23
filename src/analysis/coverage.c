#include "analysis/coverage.h"

#include "base/hash.h"

enum { POSSIBLE = 1, COVERED };

const char *coverage_module_of(const struct site *site)
{
    return *site->file ? site->file : basename(site->module);
}

static int compare_sites(const void *left, const void *right)
{
    const struct covered_site *a = left, *b = right;
    int order = strcmp(a->label->site->module, b->label->site->module);

    if (a->count != b->count)
        return COMPARE(b->count, a->count);
    return order ? order : COMPARE(a->label->site->address, b->label->site->address);
}

static void count_once(struct coverage_share *share, struct map *states, uint64_t key,
                       bool is_covered)
{
    uint32_t state = map_get(states, key);

    share->possible += !state;
    share->covered += is_covered && state != COVERED;
    map_put(states, key, is_covered || state == COVERED ? COVERED : POSSIBLE);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return hash_bytes(text, strlen(text), seed);
}

void coverage_build(struct code_coverage *coverage, const struct run *run, const uint64_t *passes)
{
    struct map modules = {0}, functions = {0};
    uint64_t function = 0;
    const struct site *previous = NULL;

    *coverage = (struct code_coverage){0};
    for (size_t id = 0; id < run->labels.count; id++) {
        const struct label *label = &run->labels.items[id];
        const struct site *site = label->site;

        if (!site || label->category != CATEGORY_COVERAGE)
            continue;
        /* A function's sites follow one another, and static ones may share a name. */
        if (!previous || site->kind == PROBE_SITE_COVERED_FUNCTION ||
            site->function != previous->function || site->module != previous->module)
            function++;
        previous = site;
        vec_push(&coverage->sites, (struct covered_site){label, passes[id]});
        coverage->code.possible++;
        coverage->code.covered += passes[id] > 0;
        count_once(&coverage->modules, &modules, hash_text(coverage_module_of(site), 0),
                   passes[id]);
        count_once(&coverage->functions, &functions, function, passes[id]);
    }
    vec_sort(&coverage->sites, compare_sites);
    map_free(&modules);
    map_free(&functions);
}
