#include "runtime/proc_measures.h"

#include <fcntl.h>
#include <string.h>

#include "runtime/own_table.h"

#define LONGEST_LINE 320

struct proc_reading {
    int tid;
    uint64_t wanted, found, *values;
};

/* A line of the form "KEY: NUMBER...". */
struct line {
    const char *key, *numbers;
    size_t key_size;
};

static bool has_key(const struct line *line, const char *key)
{
    return line->key_size == strlen(key) && !memcmp(line->key, key, line->key_size);
}

static uint64_t take_number(struct line *line)
{
    uint64_t number = 0;

    while (*line->numbers == ' ' || *line->numbers == '\t')
        line->numbers++;
    for (; *line->numbers >= '0' && *line->numbers <= '9'; line->numbers++)
        number = number * 10 + (uint64_t)(*line->numbers - '0');
    return number;
}

static void add(struct proc_reading *reading, enum measure measure, uint64_t value)
{
    reading->values[measure] =
        value + (reading->found >> measure & 1 ? reading->values[measure] : 0);
    reading->found |= 1ULL << measure;
}

static void take_keyed_line(struct proc_reading *reading, struct line *line)
{
    static const struct {
        const char *key;
        enum measure measure;
        uint64_t unit;
    } keys[] = {
        {"VmHWM", MEASURE_PEAK_MEMORY, KIB},       {"VmSize", MEASURE_VIRTUAL_MEMORY, KIB},
        {"VmRSS", MEASURE_RESIDENT_MEMORY, KIB},   {"rchar", MEASURE_READ_CHARS, 1},
        {"wchar", MEASURE_WRITTEN_CHARS, 1},       {"read_bytes", MEASURE_READ_BYTES, 1},
        {"write_bytes", MEASURE_WRITTEN_BYTES, 1},
    };

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (has_key(line, keys[i].key))
            add(reading, keys[i].measure, take_number(line) * keys[i].unit);
}

/* With no interface named, all but the loopback are added up. */
static void take_interface_line(struct proc_reading *reading, struct line *line)
{
    const char *interface = recorder.settings.network_interface;
    const unsigned columns_each_way = 8, measures_each_way = 4;

    if (*interface ? !has_key(line, interface) : has_key(line, "lo"))
        return;
    for (unsigned column = 0; column < 2 * columns_each_way; column++) {
        uint64_t number = take_number(line);
        enum measure first =
            column < columns_each_way ? MEASURE_RECEIVED_BYTES : MEASURE_SENT_BYTES;

        if (column % columns_each_way < measures_each_way)
            add(reading, first + column % columns_each_way, number);
    }
}

typedef void line_taker(struct proc_reading *reading, struct line *line);

static void split_line(struct proc_reading *reading, const char *text, line_taker *take)
{
    while (*text == ' ')
        text++;
    for (const char *at = text; *at; at++) {
        if (*at == ':') {
            take(reading, &(struct line){text, at + 1, (size_t)(at - text)});
            return;
        }
    }
}

static void read_lines(struct proc_reading *reading, const char *path, line_taker *take)
{
    long fd = SYS(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    char block[1024] = "", line[LONGEST_LINE + 1];
    size_t size = 0;

    if (fd < 0)
        return;
    for (long got; (got = SYS(SYS_read, fd, block, sizeof(block))) > 0;) {
        for (long at = 0; at < got; at++) {
            if (block[at] == '\n') {
                line[size] = '\0';
                split_line(reading, line, take);
                size = 0;
            } else if (size < LONGEST_LINE) {
                line[size++] = block[at];
            }
        }
    }
    SYS(SYS_close, fd);
}

/* The file is the thread's own, so that the helper's reads are not counted in it. */
static void read_io(struct proc_reading *reading)
{
    static const char folder[] = "/proc/self/task/";
    char path[] = "/proc/self/task/0123456789/io", *start = path + sizeof(path) - sizeof("/io");

    for (int rest = reading->tid; rest > 0; rest /= 10)
        *--start = (char)('0' + rest % 10);
    start -= sizeof(folder) - 1;
    memcpy(start, folder, sizeof(folder) - 1);
    read_lines(reading, start, take_keyed_line);
}

static void read_files(void *argument)
{
    struct proc_reading *reading = argument;

    if (reading->wanted & PROC_MEMORY_MEASURES)
        read_lines(reading, "/proc/thread-self/status", take_keyed_line);
    if (reading->wanted & PROC_IO_MEASURES)
        read_io(reading);
    if (reading->wanted & NETWORK_MEASURES)
        read_lines(reading, "/proc/thread-self/net/dev", take_interface_line);
}

uint64_t proc_measures_read(struct thread *thread, uint64_t wanted, uint64_t values[MEASURE_COUNT])
{
    struct proc_reading reading = {thread->state.slot->tid, wanted, 0, values};

    own_table_call(thread, read_files, &reading);
    return reading.found;
}

uint64_t proc_measures_read_memory(uint64_t values[MEASURE_COUNT])
{
    struct proc_reading reading = {0, PROC_MEMORY_MEASURES, 0, values};

    read_files(&reading);
    return reading.found;
}
