#include "analysis/roster.h"

#include "base/hash.h"
#include "base/text.h"

#define MOST_RANGES_NAMED 16

static bool starts_ranks(const struct run_process *process)
{
    static const char launchers[] = "mpirun mpiexec orterun orted prterun prte prted oshrun "
                                    "shmemrun hydra_pmi_proxy hydra_bstrap_proxy srun torchrun";
    char *const *words = process->command.items;
    const char *name = run_executable_of(process);

    if (text_starts_with(name, "python") && process->command.count > 2) {
        if (!strcmp(words[1], "-m"))
            return !strcmp(words[2], "torch.distributed.run");
        return !strcmp(basename(words[1]), "torchrun");
    }
    /* Distributions add the MPI's name, as in mpirun.mpich. */
    return text_has_word(launchers, name) || text_starts_with(name, "mpirun.") ||
           text_starts_with(name, "mpiexec.");
}

/* With no rank in the run, the launcher itself is what was profiled. */
static void find_launchers(struct run *run)
{
    bool has_ranks = false;

    vec_each (process, &run->processes)
        has_ranks |= process->rank >= 0 && !starts_ranks(process);
    vec_each (process, &run->processes) {
        process->is_launcher = has_ranks && !process->rank_count && starts_ranks(process);
        if (process->is_launcher)
            process->rank = -1;
    }
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Rising, with repeats, and then the number of ranks. */
static id_vec present_ranks(const struct run *run)
{
    id_vec ranks = {0};

    vec_each (launch, &run->launches)
        if ((uint32_t)launch->rank < run->rank_count)
            vec_push(&ranks, (uint32_t)launch->rank);
    vec_each (process, &run->processes)
        if ((uint32_t)process->rank < run->rank_count)
            vec_push(&ranks, (uint32_t)process->rank);
    vec_push(&ranks, run->rank_count);
    vec_sort(&ranks, compare_ranks);
    return ranks;
}

static void note_missing_ranks(struct run *run)
{
    id_vec present = present_ranks(run);
    text_vec gaps = {0};
    uint32_t next = 0, missing = 0;

    vec_each (rank, &present) {
        if (*rank > next && gaps.count <= MOST_RANGES_NAMED)
            vec_push(&gaps, gaps.count == MOST_RANGES_NAMED ? must_strdup("...")
                            : *rank == next + 1             ? must_format("%u", next)
                                                : must_format("%u-%u", next, *rank - 1));
        missing += *rank - MIN(next, *rank);
        next = *rank + 1;
    }
    if (missing) {
        char *list = text_join(&gaps, ",");
        char *what = must_format("%s %s (%u of %u)", plural(missing, "rank", "ranks"), list,
                                 missing, run->rank_count);

        run_add_note(run, true, what,
                     "no recording here has them: their node died, came late, wrote to another "
                     "disk or ran without Sonde",
                     "put sonde run before every rank, and copy other nodes' " RECORDING_SUFFIX
                     " files into this folder");
        free(what);
        free(list);
    }
    text_vec_free(&gaps);
    vec_free(&present);
}

/* A launcher whose recorder dies stores its own ending, which the recorder may just have done. */
static void drop_repeated_launches(struct run *run)
{
    struct map seen = {0};
    size_t kept = 0;

    vec_each (launch, &run->launches) {
        const uint64_t facts[] = {launch->start, launch->end, launch->user_ns,
                                  (uint64_t)launch->rank};
        uint64_t key = hash_bytes(facts, sizeof(facts), 0);

        if (launch->user_ns && map_get(&seen, key)) {
            text_vec_free(&launch->command);
            continue;
        }
        map_put(&seen, key, 1);
        run->launches.items[kept++] = *launch;
    }
    run->launches.count = kept;
    map_free(&seen);
}

void roster_check(struct run *run)
{
    drop_repeated_launches(run);
    find_launchers(run);
    note_missing_ranks(run);
}
