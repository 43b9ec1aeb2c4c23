/*
 * write_counted_run FILE SCENE [REPEATS]: a recording with GPU counters whose answers are known.
 * tests/e2e/test_gpu_counter_outputs.py reads it. Times here are microseconds.
 */
#include <stdio.h>

#include "base/clock.h"
#include "format/spans.h"
#include "format/writer.h"

#define TICK(us) ((uint64_t)(100000000 + 2000 * (int64_t)(us)))
#define PCI 0x1b00

enum { PROCESS = 1 };
enum { THREAD = 1, STREAM, COUNTERS };
enum { BYTES, CYCLES, HEAT, LANES };

static struct writer writer;
static struct span_codec codec;

static uint64_t string(const char *text)
{
    static uint64_t last;

    if (!text)
        return 0;
    writer_add_record(&writer, &(struct record){RECORD_STRING, {++last}, text, strlen(text)});
    return last;
}

static uint32_t kernel_named(const char *name)
{
    static uint32_t last;

    WRITER_RECORD(&writer, RECORD_LABEL, ++last, string(name), CATEGORY_GPU_KERNEL);
    return last;
}

static void define_set(enum span_source source, uint32_t uses)
{
    const struct column columns[] = {
        {"bytes", "B", "bytes", "Bytes moved.", .kind = COLUMN_COUNT, 2, uses},
        {"cycles_elapsed", "C", .kind = COLUMN_COUNT, 1, 0},
        {"heat", "H", "C", .kind = COLUMN_LEVEL, 1, uses},
        {"lanes", "L", .kind = COLUMN_CONSTANT, 1, 0},
        {"Rate [bytes/s]", NULL, "bytes/s", .formula = "B/time", .kind = COLUMN_DERIVED, 0, uses},
        {"Per lane", .formula = "max(B)/C/L", .kind = COLUMN_DERIVED, 0, uses},
    };
    bool is_of_device = source == SPANS_OF_DEVICE;

    /* The node calls the GPU 3, and the process calls it 0. */
    WRITER_RECORD(&writer, RECORD_DEVICE, 0, 3, PCI, string("Abacus"));
    WRITER_RECORD(&writer, RECORD_TRACK, COUNTERS, PROCESS, TRACK_GPU_COUNTERS, 0,
                  is_of_device ? 3 : 0);
    WRITER_RECORD(&writer, RECORD_COUNTER_SET, COUNTERS, source, PCI, 0, string("beads"),
                  is_of_device ? 100000 : 0, source == SPANS_IN_KERNELS ? 1216 : 0,
                  ARRAY_SIZE(columns));
    for (const struct column *at = columns; at < columns + ARRAY_SIZE(columns); at++)
        WRITER_RECORD(&writer, RECORD_COLUMN, COUNTERS, string(at->name), string(at->variable),
                      string(at->unit), string(at->description), string(at->formula), 0, at->kind,
                      at->instances, at->uses);
    span_codec_init(&codec,
                    &(struct counter_set){.columns = columns, .column_count = ARRAY_SIZE(columns)});
}

static void run_kernel(uint32_t label, int64_t start, int64_t end, uint64_t flow)
{
    WRITER_EVENT(&writer, STREAM, EVENT_SLICE, TICK(start), label, TICK(end) - TICK(start), flow);
}

/* The first instance has three quarters of the bytes. A cycle takes a microsecond. */
static void count(int64_t start, int64_t end, uint64_t flow, double bytes, double heat)
{
    const struct column_value values[] = {{BYTES, 0, 0.75 * bytes},
                                          {BYTES, 1, 0.25 * bytes},
                                          {CYCLES, 0, (double)(end - start)},
                                          {HEAT, 0, heat},
                                          {LANES, 0, 3}};

    span_write(
        &codec, &writer, COUNTERS,
        &(struct counted_span){TICK(start), TICK(end), 0, flow, 0, ARRAY_SIZE(values), values});
}

static void lose(int64_t start, int64_t end, uint64_t flow, uint64_t samples)
{
    span_write(&codec, &writer, COUNTERS,
               &(struct counted_span){TICK(start), TICK(end), samples, .flow = flow});
}

static void write_device(int64_t repeats)
{
    uint32_t wide = kernel_named("wide"), tiny = kernel_named("tiny");
    uint32_t small = kernel_named("small"), hidden = kernel_named("hidden");

    define_set(SPANS_OF_DEVICE, USE_KERNELS | USE_STREAM);
    count(-100, 0, 0, 9999, 99);
    for (int64_t at = 0; at < 1000 * repeats; at += 1000) {
        run_kernel(wide, at + 100, at + 300, 0);
        run_kernel(tiny, at + 410, at + 420, 0);
        run_kernel(small, at + 450, at + 480, 0);
        run_kernel(hidden, at + 550, at + 650, 0);
        count(at, at + 100, 0, 0, 30);
        count(at + 100, at + 200, 0, 1000, 40);
        count(at + 200, at + 300, 0, 3000, 60);
        count(at + 300, at + 400, 0, 0, 30);
        count(at + 400, at + 500, 0, 400, 50);
        count(at + 500, at + 600, 0, 800, 50);
        lose(at + 600, at + 900, 0, 3);
        count(at + 900, at + 1000, 0, 0, 20);
    }
}

/* Out of order, on a clock that is a little off, and with two kernels from one launch. */
static void write_kernels(void)
{
    uint32_t twice = kernel_named("twice"), first = kernel_named("first");
    uint32_t second = kernel_named("second");

    define_set(SPANS_OF_KERNELS, USE_KERNELS);
    run_kernel(twice, 100, 200, 7);
    run_kernel(twice, 300, 600, 5);
    run_kernel(twice, 610, 620, 6);
    run_kernel(first, 700, 750, 9);
    run_kernel(second, 800, 850, 9);
    count(802, 852, 9, 80, 10);
    count(302, 602, 5, 1200, 60);
    count(702, 752, 9, 40, 10);
    count(102, 202, 7, 4000, 20);
}

static void write_samples_in_kernels(void)
{
    uint32_t kernel = kernel_named("sampled");

    define_set(SPANS_IN_KERNELS, USE_STREAM);
    run_kernel(kernel, 100, 300, 1);
    run_kernel(kernel, 500, 800, 2);
    count(500, 600, 2, 40, 10);
    lose(600, 700, 2, 1);
    count(700, 800, 2, 80, 10);
    count(100, 200, 1, 400, 10);
    count(200, 300, 1, 800, 10);
}

static void write_zeros(void)
{
    define_set(SPANS_OF_DEVICE, USE_KERNELS | USE_STREAM);
    run_kernel(kernel_named("wide"), 100, 300, 0);
    span_write(&codec, &writer, COUNTERS, &(struct counted_span){TICK(0), .end = TICK(1000)});
    WRITER_RECORD(&writer, RECORD_SET_UNAVAILABLE, COUNTERS, string("all read zero"));
}

int main(int argc, char **argv)
{
    int64_t repeats = argc > 3 ? strtol(argv[3], NULL, 10) : 1;

    if (argc < 3 || writer_open(&writer, argv[1], &(struct record){.kind = RECORD_NODE}))
        return 2;
    WRITER_RECORD(&writer, RECORD_ANCHOR, TICK(0), NS_PER_S, NS_PER_S, 2 * NS_PER_S);
    WRITER_RECORD(&writer, RECORD_LAUNCH, 1, TICK(0));
    WRITER_RECORD(&writer, RECORD_LAUNCH_END, 1, TICK(1000 * repeats), 1);
    WRITER_RECORD(&writer, RECORD_PROCESS, PROCESS, 100, 1, 1);
    WRITER_RECORD(&writer, RECORD_DEVICE, PROCESS, 0, PCI);
    WRITER_RECORD(&writer, RECORD_TRACK, THREAD, PROCESS, TRACK_THREAD, 100);
    WRITER_RECORD(&writer, RECORD_TRACK, STREAM, PROCESS, TRACK_GPU_STREAM, 7, 0);
    if (!strcmp(argv[2], "device"))
        write_device(repeats);
    else if (!strcmp(argv[2], "kernels"))
        write_kernels();
    else if (!strcmp(argv[2], "samples"))
        write_samples_in_kernels();
    else
        write_zeros();
    writer_flush(&writer);
    WRITER_RECORD(&writer, RECORD_TOTALS, [TOTALS_FINISHED] = 1);
    writer_flush(&writer);
    writer_close(&writer);
    span_codec_free(&codec);
    return 0;
}
