#include "analysis/parallel/delays.h"

#include <math.h>

#include "analysis/parallel/contrast.h"
#include "analysis/profile.h"
#include "base/hash.h"

/* A site with less of the wall time is not looked into. */
#define LEAST_SITE_SHARE 0.002
/* Samples or regions name the cause if they show this share of the lateness. */
#define LEAST_EXPLAINED_SHARE 0.25
/* Of what they show, a cause has at least this share, and the causes together the next. */
#define LEAST_CAUSE_SHARE 0.1
#define LEAST_CAUSES_SHARE 0.5
/* A track is named if it was this late, compared with the latest. */
#define LEAST_TRACK_SHARE 0.25
/* Without samples, lateness below this share of the wait for a CPU is put down to that wait. */
#define QUEUE_NOISE_SHARE 0.4
#define STANDARD_ERRORS 3

/* All the lateness for one call site. */
struct late_site {
    enum scope scope;
    struct placed_call site;
    double sum_ns, gain_ns;
    double variance_ns2; /* of all its samples together */
    id_vec accounts;
    excess_vec excesses;
};

/* That of one track there. */
struct account {
    uint32_t site, track;
    double ns;
};

/* The excess of one function or region at a site. Its rows, one for each account, are adjacent. */
struct suspect {
    const struct excess *rows;
    size_t count;
    double ns, variance_ns2;
};

typedef VEC(struct suspect) suspect_vec;

struct ledger {
    struct parallel *parallel;
    const struct run *run;
    VEC(struct late_site) sites;
    VEC(struct account) accounts;
    struct map site_links, account_links;
    struct subjects subjects;
    uint64_t *run_ns, *queued_ns; /* by track */
};

/* Each part has its own stacks, so sites are told apart by what those mean. */
static uint32_t site_of(struct ledger *ledger, const struct lateness *lateness)
{
    const struct stack *stack = &ledger->run->stacks.items[lateness->site.stack];
    uint64_t key = hash_word(map_pair(lateness->site.label, stack->path)) +
                   map_pair(lateness->scope, stack->line);

    if (!map_get(&ledger->site_links, key))
        map_put(&ledger->site_links, key,
                1 + (uint32_t)vec_push(&ledger->sites, (struct late_site){.scope = lateness->scope,
                                                                          .site = lateness->site}));
    return map_get(&ledger->site_links, key) - 1;
}

static uint32_t account_of(struct ledger *ledger, const struct lateness *lateness)
{
    uint32_t site = site_of(ledger, lateness);
    uint64_t key = map_pair(site, lateness->late_track);

    if (!map_get(&ledger->account_links, key)) {
        uint32_t account =
            (uint32_t)vec_push(&ledger->accounts, (struct account){site, lateness->late_track, 0});

        vec_push(&ledger->sites.items[site].accounts, account);
        map_put(&ledger->account_links, key, account + 1);
    }
    return map_get(&ledger->account_links, key) - 1;
}

/*
 * Processes lose time to their threads side by side, so those gains do not add up. This mean leans
 * to the largest, without taking the worst case of thousands of estimates.
 */
static double gain_among_threads(const struct ledger *ledger, const struct late_site *site)
{
    VEC(double) process_ns = {0};
    struct map links = {0};
    double squares = 0;

    vec_each (id, &site->accounts) {
        const struct account *account = &ledger->accounts.items[*id];
        uint32_t process = ledger->run->tracks.items[account->track].process;

        if (!map_get(&links, process))
            map_put(&links, process, 1 + (uint32_t)vec_push(&process_ns, 0));
        *vec_at(&process_ns, map_get(&links, process) - 1) += account->ns;
    }
    vec_each (ns, &process_ns)
        squares += *ns * *ns;
    vec_free(&process_ns);
    map_free(&links);
    return squares / fmax(site->sum_ns, 1);
}

static void add_up_sites(struct ledger *ledger, const lateness_vec *all, uint64_t wall_ns)
{
    vec_each (lateness, all) {
        uint32_t id = account_of(ledger, lateness);
        struct account *account = vec_at(&ledger->accounts, id);

        account->ns += lateness->gain_ns;
        vec_at(&ledger->sites, account->site)->sum_ns += lateness->gain_ns;
    }
    vec_each (site, &ledger->sites) {
        site->gain_ns =
            fmin(site->scope == AMONG_RANKS ? site->sum_ns : gain_among_threads(ledger, site),
                 (double)wall_ns);
        if (site->gain_ns < LEAST_SITE_SHARE * (double)wall_ns)
            site->gain_ns = 0;
    }
}

static struct late_site *site_with(struct ledger *ledger, uint32_t account)
{
    uint32_t site = vec_at(&ledger->accounts, account)->site;

    return vec_at(&ledger->sites, site);
}

/* The weights make the late span less the early one come to the gain. */
static weighted_span_vec weigh(struct ledger *ledger, const lateness_vec *all)
{
    double period_ns = (double)ledger->run->sample_period_ns;
    weighted_span_vec spans = {0};

    vec_each (lateness, all) {
        const struct stretch *late = &lateness->late, *early = &lateness->early;
        uint32_t account = account_of(ledger, lateness);
        double extra_ns = (double)(late->computing_ns - early->computing_ns);
        int64_t weight = llround(fmin(WEIGHT_UNIT * lateness->gain_ns / extra_ns, 0x1p44));
        bool counts_calls = lateness->scope == AMONG_THREADS;

        if (site_with(ledger, account)->gain_ns <= 0)
            continue;
        vec_push(&spans, (struct weighted_span){lateness->late_track, account, late->from, late->to,
                                                weight, counts_calls});
        vec_push(&spans, (struct weighted_span){lateness->early_track, account, early->from,
                                                early->to, -weight, counts_calls});
    }
    weighted_spans_join(&spans);
    /* Samples come at even intervals, so a span's count of them is less than one off. */
    vec_each (span, &spans)
        site_with(ledger, span->account)->variance_ns2 +=
            pow((double)span->weight / WEIGHT_UNIT, 2) * period_ns *
            fmin((double)(span->to - span->from), period_ns / 4);
    return spans;
}

static int compare_excesses(const void *left, const void *right)
{
    const struct excess *a = left, *b = right;
    int order = COMPARE(map_pair(a->function, a->region), map_pair(b->function, b->region));

    return order ? order : COMPARE(a->account, b->account);
}

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;

    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->rows, b->rows);
}

/* The functions, or else the regions; the largest first. */
static suspect_vec list_suspects(const struct ledger *ledger, const struct late_site *site,
                                 bool are_sampled)
{
    suspect_vec suspects = {0};

    vec_each (row, &site->excesses) {
        if ((row->function != 0) != are_sampled ||
            (row->region && subject_is_outermost(ledger->run->labels.items[row->region].name)))
            continue;
        if (!suspects.count || row->function != row[-1].function || row->region != row[-1].region)
            vec_push(&suspects, (struct suspect){.rows = row});
        vec_last(&suspects)->count++;
        vec_last(&suspects)->ns += (double)row->ns;
        vec_last(&suspects)->variance_ns2 += 1e6 * (double)row->variance_us2;
    }
    vec_sort(&suspects, compare_suspects);
    return suspects;
}

static id_vec tracks_of_suspect(const struct ledger *ledger, const struct suspect *suspect)
{
    id_vec tracks = {0};
    int64_t most = 0;

    for (size_t i = 0; i < suspect->count; i++)
        most = MAX(most, suspect->rows[i].ns);
    for (size_t i = 0; i < suspect->count; i++)
        if ((double)suspect->rows[i].ns >= LEAST_TRACK_SHARE * (double)most)
            vec_push(&tracks, ledger->accounts.items[suspect->rows[i].account].track);
    return tracks;
}

static id_vec tracks_of_site(const struct ledger *ledger, const struct late_site *site)
{
    const struct account *accounts = ledger->accounts.items;
    id_vec tracks = {0};
    double most = 0;

    vec_each (id, &site->accounts)
        most = fmax(most, accounts[*id].ns);
    vec_each (id, &site->accounts)
        if (accounts[*id].ns >= LEAST_TRACK_SHARE * most)
            vec_push(&tracks, accounts[*id].track);
    return tracks;
}

static void blame_site(struct ledger *ledger, const struct late_site *site, double share)
{
    vec_push(&ledger->parallel->delays,
             (struct delay){site->scope, .site = site->site,
                            .gain_ns = (uint64_t)llround(share * site->gain_ns),
                            .tracks = tracks_of_site(ledger, site)});
}

/* Keeps the suspects that stand out, and gives their sum. */
static double keep_causes(suspect_vec *suspects, double shown_ns)
{
    double sum_ns = 0;
    size_t kept = 0;

    vec_each (suspect, suspects) {
        if (suspect->ns < LEAST_CAUSE_SHARE * shown_ns ||
            (kept && suspect->ns < STANDARD_ERRORS * sqrt(suspect->variance_ns2)))
            continue;
        sum_ns += suspect->ns;
        suspects->items[kept++] = *suspect;
    }
    suspects->count = kept;
    return sum_ns;
}

/* The mean over the site's tracks, each by its lateness. */
static double mean_of_late(const struct ledger *ledger, const struct late_site *site,
                           const uint64_t *ns_by_track)
{
    double ns = 0;

    vec_each (id, &site->accounts) {
        const struct account *account = &ledger->accounts.items[*id];

        ns += (double)ns_by_track[account->track] * account->ns / site->sum_ns;
    }
    return ns;
}

/* Samples count CPU time, and lateness also has the time that this work queued for a CPU. */
static double sampled_share(const struct ledger *ledger, const struct late_site *site)
{
    double run_ns = mean_of_late(ledger, site, ledger->run_ns);

    return run_ns > 0 ? run_ns / (run_ns + mean_of_late(ledger, site, ledger->queued_ns)) : 1;
}

/* False if they do not explain the lateness. */
static bool blame_suspects(struct ledger *ledger, const struct late_site *site, bool are_sampled)
{
    suspect_vec suspects = list_suspects(ledger, site, are_sampled);
    double shown_ns = 0;

    vec_each (suspect, &suspects)
        shown_ns += suspect->ns;
    if (shown_ns < LEAST_EXPLAINED_SHARE * site->sum_ns *
                       (are_sampled ? sampled_share(ledger, site) : 1) ||
        (are_sampled && shown_ns < STANDARD_ERRORS * sqrt(site->variance_ns2))) {
        vec_free(&suspects);
        return false;
    }
    /* Regions are exact, so what they do not show happened outside them. */
    if (!are_sampled)
        shown_ns = fmax(shown_ns, site->sum_ns);

    double causes_ns = keep_causes(&suspects, shown_ns);
    shown_ns = fmax(shown_ns, causes_ns);
    vec_each (cause, &suspects) {
        uint32_t function = cause->rows->function;

        vec_push(&ledger->parallel->delays,
                 (struct delay){site->scope, function, cause->rows->region, site->site,
                                function && subject_is_inlined(&ledger->subjects, function),
                                (uint64_t)llround(site->gain_ns * cause->ns / shown_ns),
                                tracks_of_suspect(ledger, cause)});
    }
    if (causes_ns <= LEAST_CAUSES_SHARE * shown_ns)
        blame_site(ledger, site, 1 - causes_ns / shown_ns);
    vec_free(&suspects);
    return true;
}

/* Where others take the CPUs, even work comes out uneven, and no code is at fault. */
static bool is_scheduler_noise(const struct ledger *ledger, const struct late_site *site)
{
    double queued_ns = mean_of_late(ledger, site, ledger->queued_ns);

    return site->gain_ns < (ledger->run->sample_period_ns ? 1 : QUEUE_NOISE_SHARE) * queued_ns;
}

static void blame(struct ledger *ledger, struct late_site *site)
{
    vec_sort(&site->excesses, compare_excesses);
    if (site->gain_ns <= 0 || blame_suspects(ledger, site, true) ||
        is_scheduler_noise(ledger, site))
        return;
    if (!blame_suspects(ledger, site, false))
        blame_site(ledger, site, 1);
}

void delays_find(struct parallel *parallel, const struct profile *profile,
                 const struct survey *given, const lateness_vec *lateness)
{
    struct ledger ledger = {.parallel = parallel, .run = given->run};

    add_up_sites(&ledger, lateness, given->wall_ns);

    weighted_span_vec spans = weigh(&ledger, lateness);
    if (spans.count) {
        subjects_start(&ledger.subjects, profile);

        excess_vec excesses = contrast(given, &spans, &ledger.subjects);
        vec_each (excess, &excesses)
            vec_push(&site_with(&ledger, excess->account)->excesses, *excess);
        vec_free(&excesses);
    }
    ledger.queued_ns = must_calloc(given->run->tracks.count + 1, sizeof(uint64_t));
    ledger.run_ns = must_calloc(given->run->tracks.count + 1, sizeof(uint64_t));
    vec_each (span, &given->run->affinities) {
        ledger.run_ns[span->track] += span->run_ns;
        ledger.queued_ns[span->track] += span->queued_ns;
    }
    vec_each (site, &ledger.sites) {
        blame(&ledger, site);
        vec_free(&site->accounts);
        vec_free(&site->excesses);
    }
    free(ledger.run_ns);
    free(ledger.queued_ns);
    subjects_free(&ledger.subjects);
    vec_free(&spans);
    vec_free(&ledger.sites);
    vec_free(&ledger.accounts);
    map_free(&ledger.site_links);
    map_free(&ledger.account_links);
}
