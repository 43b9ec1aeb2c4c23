#include "small_run.h"

#include "format/folding.h"

void start_either(struct fixture *fixture, bool is_folded)
{
    static const char *const names[NAMES] = {NULL, "outer", "inner", "main", "leaf"};
    struct writer *writer = &fixture->writer;
    const struct record node = {RECORD_NODE, .fields[NODE_IS_FOLDED] = is_folded};

    fixture->path = fresh_path(is_folded ? "-folded" RECORDING_SUFFIX : RECORDING_SUFFIX);
    assert_int_equal(writer_open(writer, fixture->path, &node), 0);
    if (is_folded)
        folding_start(writer, fixture->path, &node);
    WRITER_RECORD(writer, RECORD_ANCHOR, TICK(0), 5, 6, 2 * NS_PER_S);
    WRITER_RECORD(writer, RECORD_LAUNCH, 1, TICK(0));
    WRITER_RECORD(writer, RECORD_LAUNCH_END, 1, TICK(10000), 1);
    WRITER_RECORD(writer, RECORD_PROCESS, 1, 100, 1, 1);
    WRITER_RECORD(writer, RECORD_TRACK, THREAD, 1, TRACK_THREAD, 100);
    for (uint64_t id = 1; id < NAMES; id++) {
        writer_add_record(writer,
                          &(struct record){RECORD_STRING, {id}, names[id], strlen(names[id])});
        WRITER_RECORD(writer, RECORD_LABEL, id, id);
        WRITER_RECORD(writer, RECORD_LOCATION, id);
        WRITER_RECORD(writer, RECORD_SYMBOL, id, 0, id);
    }
}

void start_recording(struct fixture *fixture)
{
    start_either(fixture, false);
}

int save(struct fixture *fixture, uint64_t ns)
{
    struct writer *writer = &fixture->writer;
    int failure = 0;

    WRITER_RECORD(writer, RECORD_ANCHOR, TICK(ns), 5 + ns, 6 + ns, 2 * NS_PER_S);
    if (writer->folding)
        failure = folding_save(writer, TICK(ns));
    else
        writer_flush(writer);
    WRITER_RECORD(writer, RECORD_TOTALS, [TOTALS_EVENTS] = writer->events_flushed);
    return failure;
}

void analyse(struct fixture *fixture, struct selection selection)
{
    writer_flush(&fixture->writer);
    WRITER_RECORD(&fixture->writer, RECORD_TOTALS, [TOTALS_FINISHED] = 1);
    writer_flush(&fixture->writer);
    writer_close(&fixture->writer);
    assert_int_equal(run_open(&fixture->run, fixture->path), 0);
    profile_build(&fixture->profile, &fixture->run, &selection);
}

void finish(struct fixture *fixture)
{
    profile_free(&fixture->profile);
    run_close(&fixture->run);
    unlink(fixture->path);
    free(fixture->path);
}

void define_stacks(struct fixture *fixture)
{
    WRITER_RECORD(&fixture->writer, RECORD_STACK, 1, 0, MAIN);
    WRITER_RECORD(&fixture->writer, RECORD_STACK, 2, 1, LEAF);
    WRITER_RECORD(&fixture->writer, RECORD_STACK, 3, 2, LEAF);
}

void begin(struct fixture *fixture, uint64_t ns, uint64_t label)
{
    WRITER_EVENT(&fixture->writer, THREAD, EVENT_BEGIN, TICK(ns), label);
}

void end(struct fixture *fixture, uint64_t ns)
{
    WRITER_EVENT(&fixture->writer, THREAD, EVENT_END, TICK(ns), REGION_CLOSED);
}

void put_extra(struct fixture *fixture, enum event_kind kind, uint64_t ns, uint64_t label,
               uint64_t second, uint64_t third)
{
    writer_ready_track(&fixture->writer, THREAD);
    writer_put_event(&fixture->writer, kind, TICK(ns), (const uint64_t[]){label, second, third}, 3);
}

void put_amount(struct fixture *fixture, uint64_t ns, uint64_t label, int64_t total, int64_t nested)
{
    put_extra(fixture, EVENT_AMOUNT, ns, label, signed_to_field(total), signed_to_field(nested));
}
