/*
 * write_wide_run FILE COUNT DEPTH NAME: a recording with many names, for tests/e2e/test_html.py and
 * bench/html_report.py. The command and the host are called NAME, and COUNT each of functions,
 * regions and counters have a number and then NAME.
 *
 * `main` calls each function, which runs for 1 ms and then calls `shared` for 3 ms, in its region.
 * Then `descend` runs for as long as all of that, DEPTH calls deep.
 */
#include <stdio.h>

#include "format/writer.h"

/* A tick is a nanosecond. */
#define START_TICK NS_PER_S
#define OWN_NS NS_PER_MS
#define STEP_NS (4 * NS_PER_MS)

enum { PROCESS = 1, THREAD = 1 };

static struct writer writer;

static uint64_t string(const char *text)
{
    static uint64_t last;

    writer_add_record(&writer, &(struct record){RECORD_STRING, {++last}, text, strlen(text)});
    return last;
}

static uint64_t location(uint64_t name)
{
    static uint64_t last;

    last++;
    WRITER_RECORD(&writer, RECORD_LOCATION, last, 1, 16 * last);
    WRITER_RECORD(&writer, RECORD_SYMBOL, last, 0, name);
    return last;
}

static uint64_t call(uint64_t caller, uint64_t callee)
{
    static uint64_t last;

    last++;
    WRITER_RECORD(&writer, RECORD_STACK, last, caller, callee);
    return last;
}

static void write_step(uint64_t step, const char *name, uint64_t in_main, uint64_t shared)
{
    char *numbered = must_format("%u %s", (unsigned)step, name);
    uint64_t text = string(numbered), own = call(in_main, location(text));
    uint64_t in_shared = call(own, shared), start = START_TICK + step * STEP_NS;
    uint64_t region = 2 * step + 1, counter = region + 1;

    WRITER_RECORD(&writer, RECORD_LABEL, region, text, CATEGORY_USER);
    WRITER_RECORD(&writer, RECORD_LABEL, counter, text, CATEGORY_USER);
    WRITER_EVENT(&writer, THREAD, EVENT_BEGIN, start, region);
    WRITER_EVENT(&writer, THREAD, EVENT_VALUE, start, counter, value_to_field((double)step + 1));
    WRITER_EVENT(&writer, THREAD, EVENT_SAMPLE, start + OWN_NS, own, OWN_NS);
    WRITER_EVENT(&writer, THREAD, EVENT_SAMPLE, start + STEP_NS, in_shared, STEP_NS - OWN_NS);
    WRITER_EVENT(&writer, THREAD, EVENT_END, start + STEP_NS, REGION_CLOSED);
    free(numbered);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;

    uint64_t steps = strtoul(argv[2], NULL, 10), depth = strtoul(argv[3], NULL, 10);
    uint64_t end = START_TICK + 2 * steps * STEP_NS;
    const char *name = argv[4];
    size_t size = strlen(name);

    if (writer_open(&writer, argv[1],
                    &(struct record){RECORD_NODE, {NS_PER_S, OWN_NS}, name, MIN(size, 64)}))
        return 1;
    WRITER_RECORD(&writer, RECORD_ANCHOR, START_TICK, NS_PER_S, NS_PER_S, NS_PER_S);
    writer_add_record(&writer, &(struct record){RECORD_LAUNCH, {1, START_TICK}, name, size + 1});
    writer_add_record(
        &writer,
        &(struct record){RECORD_PROCESS, {PROCESS, 1000, 1, 1, START_TICK}, name, size + 1});
    WRITER_RECORD(&writer, RECORD_TRACK, THREAD, PROCESS, TRACK_THREAD, 1000);
    WRITER_RECORD(&writer, RECORD_MODULE, 1, string("/opt/app"));

    uint64_t stack = call(0, location(string("main")));
    uint64_t shared = location(string("shared")), descend = location(string("descend"));
    for (uint64_t step = 0; step < steps; step++) {
        write_step(step, name, stack, shared);
        if (step % 256 == 0)
            writer_flush(&writer);
    }
    while (depth--)
        stack = call(stack, descend);
    WRITER_EVENT(&writer, THREAD, EVENT_SAMPLE, end, stack, steps * STEP_NS);
    WRITER_RECORD(&writer, RECORD_PROCESS_END, PROCESS, end);
    WRITER_RECORD(&writer, RECORD_LAUNCH_END, 1, end, 1);
    writer_flush(&writer);
    WRITER_RECORD(&writer, RECORD_ANCHOR, end, end, end, NS_PER_S);
    WRITER_RECORD(&writer, RECORD_TOTALS, 0, writer.events_flushed, 0, true);
    writer_flush(&writer);
    writer_close(&writer);
    return writer.failure != 0;
}
