/* Warns of runs that differ in more than the build. */
#include "analysis/diff/steps.h"
#include "base/text.h"

#define MOST_HOSTS_NAMED 4

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Two builds lie in different folders, so only the last part of each path is kept. */
static char *command_of(const struct launch *launch)
{
    text_vec words = {0};

    vec_each (word, &launch->command)
        vec_push(&words, *basename(*word) ? basename(*word) : *word);

    char *text = text_of_command(&words);
    vec_free(&words);
    return text;
}

static char *hosts_of(const struct run *run)
{
    struct strset hosts = {0};
    text_vec named = {0};

    vec_each (part, &run->parts)
        strset_add(&hosts, part->host, strlen(part->host));
    vec_sort(&hosts.texts, compare_texts);
    for (size_t i = 0; i < MIN(hosts.texts.count, MOST_HOSTS_NAMED); i++)
        vec_push(&named, must_strdup(hosts.texts.items[i]));
    if (named.count < hosts.texts.count)
        vec_push(&named, must_format("%zu more", hosts.texts.count - named.count));

    char *text = text_join(&named, ", ");
    text_vec_free(&named);
    strset_free(&hosts);
    return text;
}

static char *recording_of(const struct profile *profile)
{
    const struct run *run = profile->run;
    const char *probes = profile->probed_calls ? " and probes" : "";

    if (!run->sample_period_ns)
        return must_format("no samples%s", probes);
    return must_format("%.0f Hz%s%s", 1e9 / (double)run->sample_period_ns,
                       run->has_waits ? " with waits" : "", probes);
}

void diff_describe_traits(struct diff *diff, const struct profile *profile, struct diff_run *run)
{
    long ranks = profile->run->rank_count;

    vec_each (process, &profile->run->processes)
        ranks = MAX(ranks, MAX(process->rank + 1L, process->rank_count));
    run->traits[TRAIT_COMMAND] = diff_take(diff, command_of(profile->outcome));
    run->traits[TRAIT_HOSTS] = diff_take(diff, hosts_of(profile->run));
    run->traits[TRAIT_RANKS] = diff_take(diff, must_format("%ld", ranks));
    run->traits[TRAIT_RECORDING] = diff_take(diff, recording_of(profile));
}

/* Gives the side's first run that counts, after comparing the others with it. */
static const struct diff_run *check_side(struct diff *diff, int side, int trait, const char *what)
{
    const struct diff_run *first = &diff->sides[side].runs.items[0];

    while (first->why_left_out)
        first++;
    vec_each (run, &diff->sides[side].runs) {
        if (!run->why_left_out && run->traits[trait] != first->traits[trait]) {
            vec_push(&diff->warnings,
                     must_format("%c mixes runs with different %s: %s in %s, but %s in %s",
                                 side_letter(side), what, first->traits[trait], first->folder,
                                 run->traits[trait], run->folder));
            break;
        }
    }
    return first;
}

static void warn_of_shared_runs(struct diff *diff)
{
    size_t shared = 0;

    vec_each (a, &diff->sides[SIDE_A].runs)
        vec_each (b, &diff->sides[SIDE_B].runs)
            shared += !a->why_left_out && !b->why_left_out && a->start_ns == b->start_ns;
    if (shared)
        vec_push(&diff->warnings,
                 must_format("%zu %s on both sides", shared, plural(shared, "run is", "runs are")));
}

void diff_warn_of_mismatches(struct diff *diff)
{
    static const char *const names[TRAITS] = {[TRAIT_COMMAND] = "commands",
                                              [TRAIT_HOSTS] = "hosts",
                                              [TRAIT_RANKS] = "rank counts",
                                              [TRAIT_RECORDING] = "recording settings"};

    for (int trait = 0; trait < TRAITS; trait++) {
        const char *a = check_side(diff, SIDE_A, trait, names[trait])->traits[trait];
        const char *b = check_side(diff, SIDE_B, trait, names[trait])->traits[trait];

        if (a != b)
            vec_push(&diff->warnings,
                     must_format("the sides have different %s: %s in A, but %s in B", names[trait],
                                 a, b));
    }
    warn_of_shared_runs(diff);
}
