/* Code on which some threads spend longer than the others, who then wait at a barrier. */
#include "analysis/findings/ids.h"
#include "analysis/findings/imbalance.h"

/* Thread ids mean little across processes, so several ranks are named without them. */
static char *name_late_threads(struct finding *finding, const struct profile *profile,
                               const id_vec *tracks)
{
    const struct run *run = profile->run;
    id_vec threads = {0};

    vec_each (index, tracks) {
        const struct track *track = &run->tracks.items[*index];
        int rank = run->processes.items[track->process].rank;

        vec_push(&threads, (uint32_t)track->number);
        if (rank >= 0)
            vec_push(&finding->ranks, (uint32_t)rank);
    }
    ids_make_set(&threads);
    ids_make_set(&finding->ranks);
    vec_push(&finding->evidence, (struct evidence){"late_threads", (double)threads.count});

    char *who =
        finding->ranks.count > 1 ? must_strdup("threads") : ids_text(&threads, "thread", "threads");
    char *where = ids_text(&finding->ranks, "rank", "ranks");
    char *text = finding->ranks.count ? must_format("%s of %s", who, where) : must_strdup(who);
    free(who);
    free(where);
    vec_free(&threads);
    return text;
}

void find_thread_imbalance(finding_vec *findings, const struct profile *profile)
{
    imbalance_find(findings, profile, AMONG_THREADS, "thread_imbalance", name_late_threads);
}
