/*
 * write_idle_run FILE PERIOD HAS_WAITS: writes the recording that its input spells out, a line for
 * each thing. tests/e2e/gpu_simulator.py and test_round_trips.py make that. Times are
 * nanoseconds.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/gpu.h"
#include "format/writer.h"

#define TICK(ns) (NS_PER_S + (ns))
#define MOST_NUMBERS 8

enum { PARENT = 1, CHILD };
enum { LAUNCHER = 1, WORKER, STREAM };

static struct writer writer;

static uint64_t string(const char *text)
{
    static uint64_t last;

    writer_add_record(&writer, &(struct record){RECORD_STRING, {++last}, text, strlen(text)});
    return last;
}

static void define_frame(uint64_t id, uint64_t caller, uint64_t line, const char *name,
                         const char *file)
{
    bool is_python = text_ends_with(file, ".py");

    WRITER_RECORD(&writer, RECORD_MODULE, id, string(is_python ? file : "/job/a.out"), 0,
                  is_python);
    WRITER_RECORD(&writer, RECORD_LOCATION, id, id, line);
    WRITER_RECORD(&writer, RECORD_SYMBOL, id, 0, string(name), string(file), line);
    WRITER_RECORD(&writer, RECORD_STACK, id, caller, id);
    /* Origin 1 is the thread. */
    WRITER_RECORD(&writer, RECORD_ORIGIN, id + 1, 1, 0, 0, id);
}

/* A word, some numbers, and then names. */
static void write_line(const text_vec *words)
{
    const char *kind = words->items[0], *last = *vec_last(words);
    uint64_t n[MOST_NUMBERS] = {0};

    for (size_t i = 1; i < MIN(words->count, MOST_NUMBERS + 1); i++)
        n[i - 1] = strtoull(words->items[i], NULL, 10);
    if (!strcmp(kind, "label")) {
        WRITER_RECORD(&writer, RECORD_LABEL, n[0], string(last), n[1]);
    } else if (!strcmp(kind, "frame")) {
        define_frame(n[0], n[1], n[2], words->items[words->count - 2], last);
    } else if (!strcmp(kind, "call")) {
        WRITER_EVENT(&writer, LAUNCHER, EVENT_BEGIN, TICK(n[0]), n[2], n[3]);
        WRITER_EVENT(&writer, LAUNCHER, EVENT_END, TICK(n[1]), 0);
    } else if (!strcmp(kind, "push")) {
        WRITER_EVENT(&writer, (uint32_t)n[0], EVENT_BEGIN, TICK(n[1]), n[2]);
    } else if (!strcmp(kind, "pop")) {
        WRITER_EVENT(&writer, (uint32_t)n[0], EVENT_END, TICK(n[1]), 0);
    } else if (!strcmp(kind, "work")) {
        WRITER_EVENT(&writer, STREAM, EVENT_SLICE, TICK(n[0]), n[2], n[1] - n[0], n[3], n[4], n[5],
                     n[6] + 1);
    } else if (!strcmp(kind, "sample")) {
        WRITER_EVENT(&writer, (uint32_t)n[0], EVENT_SAMPLE, TICK(n[1]), n[2], n[3], n[4]);
    } else {
        WRITER_RECORD(&writer, RECORD_LAUNCH_END, 1, TICK(n[0]), 1);
    }
}

int main(int argc, char **argv)
{
    char line[256];

    if (argc < 4)
        return 2;

    /* Each file is from a node of its own, and files with one start would be copies. */
    const char *host = basename(argv[1]);
    uint64_t period_ns = strtoull(argv[2], NULL, 10);
    if (writer_open(
            &writer, argv[1],
            &(struct record){
                RECORD_NODE, {(uint64_t)getpid(), period_ns, *argv[3] == '1'}, host, strlen(host)}))
        return 2;
    WRITER_RECORD(&writer, RECORD_ANCHOR, TICK(0), NS_PER_S, NS_PER_S, NS_PER_S);
    writer_add_record(&writer, &(struct record){RECORD_LAUNCH, {1, TICK(0)}, "job", 4});
    WRITER_RECORD(&writer, RECORD_PROCESS, PARENT, 100, 1, 1);
    WRITER_RECORD(&writer, RECORD_PROCESS, CHILD, 101, 100, 1);
    WRITER_RECORD(&writer, RECORD_DEVICE, PARENT, 0, gpu_pci(0, 1, 0, 0));
    WRITER_RECORD(&writer, RECORD_TRACK, LAUNCHER, PARENT, TRACK_THREAD, 100);
    WRITER_RECORD(&writer, RECORD_TRACK, WORKER, CHILD, TRACK_THREAD, 101);
    WRITER_RECORD(&writer, RECORD_TRACK, STREAM, PARENT, TRACK_GPU_STREAM, 7, 0);
    WRITER_RECORD(&writer, RECORD_ORIGIN, 1, 0, LAUNCHER);
    for (uint64_t memory = GPU_HOST_UNKNOWN; memory <= GPU_HOST_PINNED; memory++)
        WRITER_RECORD(&writer, RECORD_SHAPE, memory + 1, 7, 0,
                      GPU_HOST_TO_DEVICE, [SHAPE_HOST_MEMORY] = memory);
    while (fgets(line, sizeof(line), stdin)) {
        text_vec words = text_split(line, " \n");

        if (words.count > 1)
            write_line(&words);
        text_vec_free(&words);
    }
    writer_flush(&writer);
    WRITER_RECORD(&writer, RECORD_TOTALS, [TOTALS_FINISHED] = 1);
    writer_flush(&writer);
    writer_close(&writer);
    return 0;
}
