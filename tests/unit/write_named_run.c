/*
 * write_named_run FOLDER STEP_MS NAME...: a recording in which each name is that of everything that
 * a program can name, for tests/e2e/test_hostile_names.py.
 *
 * Each name has a process, which runs a region, a function and a kernel for ten steps. They take
 * turns, and the first name's steps are as many times longer as there are names.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "format/writer.h"

/* A tick is a nanosecond. */
#define START_TICK NS_PER_S
#define STEPS 10

enum { REGION = 1, KERNEL, COUNTER, LABELS = COUNTER };

static struct writer writer;

/* All that belongs to a name has its id, but for its labels, texts and tracks. */
static void define(uint64_t id, const char *name, uint64_t tick)
{
    uint64_t labels = LABELS * (id - 1), pid = 1000 + id, text = 2 * id - 1;
    char *module = must_format("/opt/%s", name);

    writer_add_record(&writer, &(struct record){RECORD_STRING, {text}, name, strlen(name)});
    writer_add_record(&writer, &(struct record){RECORD_STRING, {text + 1}, module, strlen(module)});
    free(module);
    WRITER_RECORD(&writer, RECORD_LABEL, labels + REGION, text, CATEGORY_USER);
    WRITER_RECORD(&writer, RECORD_LABEL, labels + KERNEL, text, CATEGORY_GPU_KERNEL);
    WRITER_RECORD(&writer, RECORD_LABEL, labels + COUNTER, text, CATEGORY_COUNTER);
    WRITER_RECORD(&writer, RECORD_MODULE, id, text + 1);
    WRITER_RECORD(&writer, RECORD_LOCATION, id, id, 0x1000);
    WRITER_RECORD(&writer, RECORD_SYMBOL, id, 0, text, text, 7);
    WRITER_RECORD(&writer, RECORD_STACK, id, 0, id);
    writer_add_record(
        &writer, &(struct record){RECORD_PROCESS, {id, pid, 1, 1, tick}, name, strlen(name) + 1});
    WRITER_RECORD(&writer, RECORD_TRACK, 2 * id - 1, id, TRACK_THREAD, pid, 0, text);
    WRITER_RECORD(&writer, RECORD_DEVICE, id, 0, 0x1b00 + id, text);
    WRITER_RECORD(&writer, RECORD_TRACK, 2 * id, id, TRACK_GPU_STREAM, 7, 0);
    WRITER_RECORD(&writer, RECORD_ORIGIN, id, 0, 2 * id - 1, labels + REGION, id);
    writer_flush(&writer);
}

static void write_step(uint32_t id, uint64_t tick, uint64_t ns)
{
    uint32_t labels = LABELS * (id - 1), thread = 2 * id - 1;

    WRITER_EVENT(&writer, thread, EVENT_BEGIN, tick, labels + REGION);
    WRITER_EVENT(&writer, thread, EVENT_MARK, tick + 1, labels + REGION);
    WRITER_EVENT(&writer, thread, EVENT_VALUE, tick + 1, labels + REGION, value_to_field(1));
    for (uint64_t at = NS_PER_MS; at <= ns; at += NS_PER_MS)
        WRITER_EVENT(&writer, thread, EVENT_SAMPLE, tick + at - 1, id, NS_PER_MS);
    WRITER_EVENT(&writer, thread, EVENT_AMOUNT, tick + ns, labels + COUNTER, signed_to_field(3));
    WRITER_EVENT(&writer, thread, EVENT_END, tick + ns, REGION_CLOSED);
    WRITER_EVENT(&writer, thread + 1, EVENT_SLICE, tick, labels + KERNEL, ns / 10, 0, 0, 0, id);
}

int main(int argc, char **argv)
{
    const struct record header = {RECORD_NODE, {NS_PER_S, NS_PER_MS}, "node", 4};
    uint64_t tick = START_TICK;
    char path[4096];

    if (argc < 4)
        return 2;
    mkdir(argv[1], 0777);
    snprintf(path, sizeof(path), "%s/node" RECORDING_SUFFIX, argv[1]);
    if (writer_open(&writer, path, &header)) {
        fprintf(stderr, "%s\n", error_message());
        return 1;
    }
    WRITER_RECORD(&writer, RECORD_ANCHOR, tick, tick, tick, NS_PER_S);
    writer_add_record(&writer,
                      &(struct record){RECORD_LAUNCH, {1, tick}, argv[3], strlen(argv[3]) + 1});
    for (uint32_t id = 1, count = (uint32_t)argc - 3; id <= count; id++) {
        uint64_t ns = strtoull(argv[2], NULL, 10) * NS_PER_MS * (id == 1 ? count : 1);

        define(id, argv[2 + id], tick);
        for (int step = 0; step < STEPS; step++, tick += ns)
            write_step(id, tick, ns);
        WRITER_RECORD(&writer, RECORD_PROCESS_END, id, tick);
    }
    WRITER_RECORD(&writer, RECORD_LAUNCH_END, 1, tick, 1);
    writer_flush(&writer);
    WRITER_RECORD(&writer, RECORD_ANCHOR, tick, tick, tick, NS_PER_S);
    WRITER_RECORD(&writer, RECORD_TOTALS, 0, writer.events_flushed, 0, true);
    writer_flush(&writer);
    writer_close(&writer);
    return writer.failure != 0;
}
