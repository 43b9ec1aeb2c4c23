/*
 * Recordings. An input is the files of a run, one after another, and goes through every command
 * that reads a run. If there is a byte before the first block, it chooses one of them, for speed.
 */
#include <errno.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/run_outputs.h"
#include "format/reader.h"
#include "fuzz.h"
#include "settings/resolve.h"

#define MOST_FILES 8

/* One with no command has the settings for the outputs that follow a run. */
static const char *const uses[] = {
    "report runs",
    "report runs --format json",
    "report runs --format html",
    "report runs --format json --from 0.002 --to 0.02",
    "report runs --format html --region outer --region step",
    "report runs --ranks 1",
    "report runs --view flat --format csv",
    "report runs --view top-down",
    "report runs --view bottom-up --format json",
    "report runs --view lines --function .",
    "export runs",
    "export runs --from 0.002 --to 0.02",
    "export runs --format folded",
    "export runs --format pprof",
    "export runs --format rocpd",
    "export runs --format otf2",
    "export runs --format timemory",
    "export runs --format coverage",
    "export runs --format coverage-json",
    "export runs --format coz",
    "export runs --format causal-json",
    "diff runs other",
    "diff runs runs --format json",
    "diff other runs --format html",
    "diff runs other --format folded",
    "PERFETTO_EVENT_LIMIT=20",
    "rocprof TRACE=on PERFETTO_BUFFER_SIZE_KB=4",
    "rocprof TRACE=on PROFILE=on FLAT_PROFILE=on COLLAPSE_PROCESSES=on",
    "rocprof TRACE=off PROFILE=on TIMELINE_PROFILE=on COLLAPSE_THREADS=on",
};

static void run_command(text_vec *words, bool gives_json)
{
    text_vec all = {0};

    vec_push(&all, "sonde");
    vec_each (word, words)
        vec_push(&all, *word);
    vec_push(&all, "-o");
    vec_push(&all, "out");
    vec_push(&all, NULL);
    if (!sonde_main((int)all.count - 1, all.items) && gives_json) {
        json_t *document = json_load_file("out", JSON_DECODE_INT_AS_REAL, NULL);

        require(json_object_size(document));
        json_decref(document);
    }
    fuzz_remove("out");
    vec_free(&all);
}

static void write_outputs(text_vec *words)
{
    struct settings settings;

    settings_init(&settings, !strcmp(words->items[0], "rocprof"));
    vec_each (word, words) {
        char *value = *word, *name = strsep(&value, "=");

        if (value)
            require(settings_find(name) >= 0 && !settings_set(&settings, settings_find(name), value,
                                                              (struct origin){FROM_FLAG, name}));
    }
    require(!settings_resolve(&settings, true));
    run_outputs_write(&settings, "runs/run");
    settings_free(&settings);
}

/* Each file starts with a block 0. */
static void write_run(const uint8_t *data, size_t size)
{
    struct block_header header;
    char path[] = "runs/run/a.sonde", *letter = strrchr(path, '/') + 1;
    size_t start = 0;

    require(!mkdir("runs", 0777) && !mkdir("runs/run", 0777));
    for (size_t at = 0; at + sizeof(header) <= size; at += sizeof(header) + header.stored_size) {
        memcpy(&header, data + at, sizeof(header));
        if (at && !header.sequence && *letter + 1 < 'a' + MOST_FILES) {
            fuzz_write_file(path, data + start, at - start);
            start = at;
            ++*letter;
        }
    }
    fuzz_write_file(path, data + start, size - start);
}

void fuzz_recording(const uint8_t *data, size_t size)
{
    bool has_choice = size && data[0] != (uint8_t)BLOCK_MAGIC[0];

    require(!symlink(FIXTURES "/format-1/regions", "other") || errno == EEXIST);
    for (size_t i = 0; size && i < ARRAY_SIZE(uses); i++) {
        if (has_choice && data[0] % ARRAY_SIZE(uses) != i)
            continue;

        text_vec words = text_split(uses[i], " ");
        write_run(data + has_choice, size - has_choice);
        if (strchr(uses[i], '='))
            write_outputs(&words);
        else
            run_command(&words, text_ends_with(uses[i], "json"));
        fuzz_remove("runs");
        text_vec_free(&words);
    }
}

static void read_blocks(struct reader *reader, enum block_kind kind)
{
    struct cursor payload;
    struct record record;

    reader_rewind(reader);
    while (reader_next_block(reader, kind, &payload)) {
        struct event event = {0};

        while (kind == BLOCK_EVENTS ? reader_next_event(&payload, &event)
                                    : reader_next_record(&payload, &record))
            require(payload.at <= payload.end);
    }
}

/* Raw bytes. With an odd number of them, each thing that looks like a block gets good checksums. */
void fuzz_framing(const uint8_t *data, size_t size)
{
    char *bytes = must_memdup(data, size);
    struct block_header header;
    struct reader reader;

    for (size_t end = size; size % 2 && end >= sizeof(header); end--) {
        char *at = bytes + end - sizeof(header);

        if (*at != BLOCK_MAGIC[0])
            continue;
        memcpy(&header, at, sizeof(header));
        header.payload_crc = libdeflate_crc32(0, bytes + end, MIN(header.stored_size, size - end));
        header.header_crc = block_header_crc(&header);
        memcpy(at, &header, sizeof(header));
    }
    fuzz_write_file("in.sonde", bytes, size);
    free(bytes);
    if (reader_open(&reader, "in.sonde"))
        return;
    for (enum block_kind kind = BLOCK_RECORDS; kind <= BLOCK_FOLDED; kind++)
        read_blocks(&reader, kind);
    reader_close(&reader);
}
