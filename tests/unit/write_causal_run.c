/*
 * write_causal_run FILE ROUNDS [SPARSENESS]: the recording of a causal run whose answers are known,
 * for tests/e2e/test_causal_report.py.
 *
 * Two threads meet every 10 ms. One is in `solve` all that time, and the other in `pack` for 7 ms.
 * A request takes 4 ms, half of it in `pack`. Samples are SPARSENESS ms apart.
 */
#include <stdio.h>

#include "base/error.h"
#include "format/experiments.h"
#include "format/writer.h"

#define STEPS UINT64_C(10)
#define STEP_NS (10 * NS_PER_MS)
#define REQUEST_NS (4 * NS_PER_MS)
#define SAMPLE_NS NS_PER_MS

enum { SOLVE = 1, PACK, SOURCE, MODULE, STEP, REQUEST };

static const uint64_t samples_in_step[] = {[SOLVE] = 10, [PACK] = 7};
static struct writer writer;
static uint64_t now, experiments, sparseness = 1;

static void write_experiment(uint64_t candidate, uint64_t speedup)
{
    uint64_t samples = STEPS * samples_in_step[candidate];
    uint64_t delay_ns = samples * SAMPLE_NS * speedup / 100;
    uint64_t gain = candidate == SOLVE ? MIN(speedup, 30) : 0;
    uint64_t end = now + STEPS * STEP_NS * (100 - gain) / 100 + delay_ns;

    WRITER_RECORD(&writer, RECORD_EXPERIMENT, ++experiments, candidate, speedup, now, end, delay_ns,
                  samples / sparseness);
    WRITER_RECORD(&writer, RECORD_EXPERIMENT_POINT, experiments, REQUEST, POINT_LATENCY, 0, STEPS,
                  STEPS, 0, STEPS * REQUEST_NS * (200 - (candidate == PACK ? speedup : 0)) / 200);
    WRITER_RECORD(&writer, RECORD_EXPERIMENT_POINT, experiments, STEP, POINT_THROUGHPUT, STEPS);
    now = end;
}

static void write_candidates(void)
{
    for (uint64_t id = SOLVE; id <= PACK; id++) {
        uint64_t samples = experiments * STEPS * samples_in_step[id];

        WRITER_RECORD(&writer, RECORD_CANDIDATE, id, CANDIDATE_FUNCTION, id, SOURCE, 10 * id,
                      MODULE, 0x1000 * id, samples / sparseness, samples * SAMPLE_NS);
    }
}

int main(int argc, char **argv)
{
    static const char *const strings[] = {
        [SOLVE] = "solve",     [PACK] = "pack\033[2J", [SOURCE] = "/src/app.c",
        [MODULE] = "/opt/app", [STEP] = "step",        [REQUEST] = "request"};

    if (argc < 3)
        return 2;
    if (argc > 3)
        sparseness = strtoull(argv[3], NULL, 10);
    if (writer_open(&writer, argv[1],
                    &(struct record){RECORD_NODE, {NS_PER_S, SAMPLE_NS}, "node", 4})) {
        fprintf(stderr, "%s\n", error_message());
        return 1;
    }
    WRITER_RECORD(&writer, RECORD_ANCHOR, NS_PER_S, NS_PER_S, NS_PER_S, NS_PER_S);
    writer_add_record(&writer, &(struct record){RECORD_LAUNCH, {1, NS_PER_S}, "app", 4});
    writer_add_record(&writer,
                      &(struct record){RECORD_PROCESS, {1, 1000, 1, 1, NS_PER_S}, "app", 4});
    for (uint64_t id = 1; id < ARRAY_SIZE(strings); id++)
        writer_add_record(&writer,
                          &(struct record){RECORD_STRING, {id}, strings[id], strlen(strings[id])});
    write_candidates();
    for (uint64_t round = 0; round < strtoull(argv[2], NULL, 10); round++) {
        write_experiment(SOLVE, 0);
        write_experiment(SOLVE, 25 * (1 + round % 4));
        write_experiment(PACK, 25 * (1 + round % 4));
    }
    write_candidates();
    WRITER_RECORD(&writer, RECORD_CAUSAL_RUN, CANDIDATE_FUNCTION, 1, now);
    now += NS_PER_S;
    WRITER_RECORD(&writer, RECORD_PROCESS_END, 1, now);
    WRITER_RECORD(&writer, RECORD_LAUNCH_END, 1, now, 1);
    WRITER_RECORD(&writer, RECORD_ANCHOR, now, now, now, NS_PER_S);
    WRITER_RECORD(&writer, RECORD_TOTALS, 0, 0, 0, true);
    writer_flush(&writer);
    writer_close(&writer);
    return writer.failure != 0;
}
