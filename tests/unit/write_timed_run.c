/*
 * write_timed_run FILE START_SECONDS KEY VALUE...: the recording of a run whose times are known,
 * for tests/e2e/test_diff.py. Its parts follow one another, and each value is in milliseconds:
 *
 *   main;solve   samples in that stack      region:NAME, kernel:NAME   one call
 *   sleep        wall time alone            queued                     waiting for a CPU
 *   mpi:NAME     one call of MPI
 *
 * The keys host, command, module, ranks, exit, signal and cut (its value is ignored) describe it.
 */
#include <stdio.h>

#include "base/text.h"
#include "format/writer.h"

enum { THREAD = 1, STREAM };

static struct writer writer;
static uint64_t now = NS_PER_S, cpu_ns, last_string, last_stack, last_label;
static char **pairs;

static const char *value_of(const char *key, const char *otherwise)
{
    for (char **pair = pairs; *pair; pair += 2)
        if (!strcmp(pair[0], key))
            return pair[1];
    return otherwise;
}

static uint64_t number_of(const char *key)
{
    return strtoull(value_of(key, "0"), NULL, 10);
}

static void write_with_text(struct record record, const char *text)
{
    record.text = text;
    record.text_size = strlen(text);
    writer_add_record(&writer, &record);
}

static uint64_t string(const char *text)
{
    write_with_text((struct record){RECORD_STRING, .fields = {++last_string}}, text);
    return last_string;
}

static void write_samples(const char *stack, uint64_t ns)
{
    text_vec names = text_split(stack, ";");

    vec_each (name, &names) {
        uint64_t id = ++last_stack;

        WRITER_RECORD(&writer, RECORD_LOCATION, id, 1, 0x1000 * id);
        WRITER_RECORD(&writer, RECORD_SYMBOL, id, 0, string(*name));
        WRITER_RECORD(&writer, RECORD_STACK, id, name == names.items ? 0 : id - 1, id);
    }
    WRITER_EVENT(&writer, THREAD, EVENT_SAMPLE, now + ns, last_stack, ns);
    cpu_ns += ns;
    text_vec_free(&names);
}

static void write_part(const char *key, uint64_t ns)
{
    bool is_kernel = text_starts_with(key, "kernel:"), is_mpi = text_starts_with(key, "mpi:");

    if (is_kernel || is_mpi || text_starts_with(key, "region:")) {
        uint64_t label = ++last_label;

        WRITER_RECORD(&writer, RECORD_LABEL, label, string(strchr(key, ':') + 1),
                      is_kernel ? CATEGORY_GPU_KERNEL
                      : is_mpi  ? CATEGORY_MPI
                                : CATEGORY_USER);
        if (is_kernel) {
            WRITER_EVENT(&writer, STREAM, EVENT_SLICE, now, label, ns);
        } else {
            WRITER_EVENT(&writer, THREAD, EVENT_BEGIN, now, label);
            WRITER_EVENT(&writer, THREAD, EVENT_END, now + ns, REGION_CLOSED);
        }
    } else if (!strcmp(key, "queued")) {
        write_with_text(
            (struct record){RECORD_AFFINITY, .fields = {THREAD, now, now + ns, 0, ns, 1}}, "\1");
    } else if (strcmp(key, "sleep") != 0) {
        write_samples(key, ns);
    }
    now += ns;
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc % 2 == 0)
        return 2;
    pairs = argv + 3;

    const char *host = value_of("host", "node"), *command = value_of("command", "app");
    uint64_t began = (1 + strtoull(argv[2], NULL, 10)) * NS_PER_S, signal = number_of("signal");
    uint64_t ranks = number_of("ranks");
    if (writer_open(&writer, argv[1],
                    &(struct record){RECORD_NODE, {began, NS_PER_MS}, host, strlen(host)}))
        return 1;
    WRITER_RECORD(&writer, RECORD_ANCHOR, now, now, began, NS_PER_S);
    write_with_text((struct record){RECORD_LAUNCH, .fields = {1, now, ranks > 0, ranks}}, command);
    write_with_text((struct record){RECORD_PROCESS, .fields = {1, 1000, 1, 1, now}}, command);
    WRITER_RECORD(&writer, RECORD_TRACK, THREAD, 1, TRACK_THREAD, 1000);
    WRITER_RECORD(&writer, RECORD_TRACK, STREAM, 1, TRACK_GPU_STREAM, 7);
    WRITER_RECORD(&writer, RECORD_MODULE, 1, string(value_of("module", "/opt/app")));
    for (char **pair = pairs; *pair; pair += 2)
        if (!text_has_word("host command module ranks exit signal cut", pair[0]))
            write_part(pair[0], (uint64_t)(strtod(pair[1], NULL) * 1e6));
    writer_flush(&writer);
    WRITER_RECORD(&writer, RECORD_ANCHOR, now, now, began + now - NS_PER_S, NS_PER_S);
    if (!value_of("cut", NULL)) {
        WRITER_RECORD(&writer, RECORD_PROCESS_END, 1, now);
        WRITER_RECORD(&writer, RECORD_LAUNCH_END, 1, now, signal ? 0 : 1 + number_of("exit"),
                      signal, 1 + cpu_ns, 1);
        WRITER_RECORD(&writer, RECORD_TOTALS, 0, writer.events_flushed, 0, true);
    }
    writer_flush(&writer);
    writer_close(&writer);
    return writer.failure != 0;
}
