#include "unit.h"

#include <fcntl.h>
#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "format/reader.h"
#include "format/spans.h"
#include "format/writer.h"

#define BLOCKS 6
#define EVENTS_IN_A_BLOCK 20

static struct event random_event(uint64_t *seed)
{
    struct event event = {
        1 + next_random(seed) % 15, next_random(seed) << next_random(seed) % 30, {0}};

    for (size_t i = next_random(seed) % (READER_EVENT_FIELDS + 1); i > 0; i--)
        event.fields[i - 1] = next_random(seed) << 24 >> next_random(seed) % 64;
    return event;
}

static char *write_recording(size_t blocks, size_t events_in_a_block)
{
    char *path = fresh_path(RECORDING_SUFFIX);
    struct writer writer;
    uint64_t seed = 1;

    assert_int_equal(writer_open(&writer, path, &(struct record){RECORD_NODE, {7}, "host", 4}), 0);
    for (size_t block = 0; block < blocks; block++) {
        for (size_t i = 0; i < events_in_a_block; i++) {
            struct event event = random_event(&seed);

            writer_add_event(&writer, 1 + i % 3, event.kind, event.tick, event.fields,
                             READER_EVENT_FIELDS);
        }
        writer_flush(&writer);
    }
    writer_close(&writer);
    return path;
}

/* With a seed, also checks each event. */
static size_t read_events(struct reader *reader, uint64_t *seed)
{
    struct cursor payload;
    size_t count = 0;

    while (reader_next_block(reader, BLOCK_EVENTS, &payload)) {
        for (struct event event = {0}; reader_next_event(&payload, &event);) {
            count += event.kind != EVENT_TRACK;
            if (!seed || event.kind == EVENT_TRACK)
                continue;

            struct event expected = random_event(seed);
            assert_int_equal(event.kind, expected.kind);
            assert_int_equal(event.tick, expected.tick);
            assert_memory_equal(event.fields, expected.fields, sizeof(event.fields));
        }
    }
    return count;
}

static void remove_recording(char *path)
{
    unlink(path);
    free(path);
}

TEST(what_is_written_reads_back)
{
    char *path = write_recording(2, 100000);
    struct reader reader;
    struct cursor payload;
    struct record node = {0};

    assert_int_equal(reader_open(&reader, path), 0);
    assert_true(reader_next_block(&reader, BLOCK_RECORDS, &payload) &&
                reader_next_record(&payload, &node));
    assert_true(node.kind == RECORD_NODE && node.fields[0] == 7 && node.text_size == 4);
    assert_int_equal(read_events(&reader, &(uint64_t){1}), 200000);
    assert_int_equal(reader.blocks_missing + reader.blocks_corrupt + reader.events_missing, 0);
    reader_close(&reader);
    remove_recording(path);
}

TEST(a_changed_byte_is_noticed_and_costs_one_block)
{
    char *path = write_recording(BLOCKS, EVENTS_IN_A_BLOCK);
    int fd = open(path, O_RDWR);
    struct cursor payload;
    uint8_t byte;

    for (off_t at = 0; file_read_at(fd, &byte, 1, at); at++) {
        struct reader reader;

        file_write_at(fd, &(uint8_t){byte ^ 0x10}, 1, at);
        assert_int_equal(reader_open(&reader, path), 0);
        while (reader_next_block(&reader, BLOCK_RECORDS, &payload))
            ;

        uint64_t corrupt_records = reader.blocks_corrupt;
        reader_rewind(&reader);

        size_t count = read_events(&reader, NULL);
        assert_true(count >= (size_t)(BLOCKS - 1) * EVENTS_IN_A_BLOCK);
        assert_int_equal(count + reader.events_missing, reader.next_event);
        assert_int_equal(corrupt_records + reader.blocks_corrupt + reader.blocks_missing, 1);
        reader_close(&reader);
        file_write_at(fd, &byte, 1, at);
    }
    close(fd);
    remove_recording(path);
}

TEST(a_cut_file_reads_up_to_the_cut)
{
    char *path = write_recording(BLOCKS, EVENTS_IN_A_BLOCK);
    int fd = open(path, O_RDWR);
    size_t last_count = (size_t)BLOCKS * EVENTS_IN_A_BLOCK;
    struct reader reader;

    for (off_t size = lseek(fd, 0, SEEK_END); size >= (off_t)sizeof(struct block_header); size--) {
        assert_int_equal(ftruncate(fd, size), 0);
        assert_int_equal(reader_open(&reader, path), 0);

        size_t count = read_events(&reader, &(uint64_t){1});
        assert_true(count == last_count || count == last_count - EVENTS_IN_A_BLOCK);
        last_count = count;
        reader_close(&reader);
    }
    assert_int_equal(last_count, 0);
    close(fd);
    remove_recording(path);
}

TEST(a_file_appended_to_itself_counts_nothing_twice)
{
    char *path = write_recording(BLOCKS, EVENTS_IN_A_BLOCK), bytes[16384];
    int fd = open(path, O_RDWR);
    size_t size = file_read_at(fd, bytes, sizeof(bytes), 0);
    struct reader reader;

    file_write_at(fd, bytes, size, (off_t)size);
    assert_int_equal(reader_open(&reader, path), 0);
    assert_int_equal(read_events(&reader, &(uint64_t){1}), BLOCKS * EVENTS_IN_A_BLOCK);
    reader_close(&reader);
    close(fd);
    remove_recording(path);
}

TEST(a_file_of_false_headers_is_not_read_once_for_each)
{
    char *path = write_recording(1, 1);
    int fd = open(path, O_RDWR);
    off_t at = lseek(fd, 0, SEEK_END), end = at + 10000 * (off_t)sizeof(struct block_header);
    struct block_header header = {BLOCK_MAGIC, RECORDING_VERSION, BLOCK_EVENTS, .sequence = 9};
    struct reader reader;

    for (; at < end; at += (off_t)sizeof(header), header.sequence++) {
        header.stored_size = (uint32_t)(end - at);
        header.header_crc = block_header_crc(&header);
        file_write_at(fd, &header, sizeof(header), at);
    }
    assert_int_equal(reader_open(&reader, path), 0);
    assert_int_equal(read_events(&reader, NULL), 1);
    assert_in_range(reader.blocks_corrupt, 1, 20);
    reader_close(&reader);
    close(fd);
    remove_recording(path);
}

TEST(a_later_version_is_refused_and_no_file_is_overwritten)
{
    char *path = write_recording(1, 1);
    int fd = open(path, O_RDWR);
    struct block_header header;
    struct reader reader;
    struct writer writer;

    assert_int_equal(writer_open(&writer, path, &(struct record){.kind = RECORD_NODE}), -EEXIST);
    file_read_at(fd, &header, sizeof(header), 0);
    header.version = RECORDING_VERSION + 1;
    header.header_crc = block_header_crc(&header);
    file_write_at(fd, &header, sizeof(header), 0);
    assert_int_equal(reader_open(&reader, path), -ENOTSUP);
    assert_non_null(strstr(error_message(), "install a newer Sonde"));
    close(fd);
    remove_recording(path);
}

static const struct column span_columns[] = {
    {.instances = 1}, {.kind = COLUMN_DERIVED, .instances = 1}, {.instances = 20}};
static const struct counter_set span_set = {.columns = span_columns, .column_count = 3};

/* Each span is a tick later than the last. */
static void write_and_read_spans(struct counted_span span, size_t count,
                                 const struct column_value expected[], size_t expected_count)
{
    char *path = fresh_path(RECORDING_SUFFIX);
    struct counted_span got;
    struct span_codec codec;
    struct writer writer;
    struct reader reader;
    struct cursor payload;
    size_t seen = 0;

    span_codec_init(&codec, &span_set);
    assert_int_equal(writer_open(&writer, path, &(struct record){.kind = RECORD_NODE}), 0);
    for (size_t i = 0; i < count; i++, span.start++, span.end++)
        span_write(&codec, &writer, 1, &span);
    writer_flush(&writer);
    writer_close(&writer);
    assert_int_equal(reader_open(&reader, path), 0);
    while (reader_next_block(&reader, BLOCK_EVENTS, &payload)) {
        /* No block may need the one before. */
        codec.values.count = 0;
        for (struct event event = {0}; reader_next_event(&payload, &event);) {
            if (!span_read(&codec, &event, &got))
                continue;
            assert_int_equal(got.start, span.start - count + seen++);
            assert_int_equal(got.end - got.start, span.end - span.start);
            assert_int_equal(got.flow + got.kernel, span.flow + span.kernel);
            assert_int_equal(got.value_count, expected_count);
            assert_memory_equal(got.values, expected, expected_count * sizeof(*expected));
        }
    }
    assert_int_equal(seen, count);
    reader_close(&reader);
    span_codec_free(&codec);
    remove_recording(path);
}

static void spans_keep_their_values_and_drop_what_has_no_place(void **state)
{
    const struct column_value values[] = {{2, 19, 0x1p62}, {0, 0, 0.25}, {2, 0, -3},
                                          {2, 5, NAN},     {2, 6, 1e19}, {2, 7, 0},
                                          {1, 0, 9},       {2, 20, 9},   {3, 0, 9}};

    (void)state;
    write_and_read_spans((struct counted_span){100, 150, 0, 7, 8, ARRAY_SIZE(values), values},
                         20000, values, 5);
}

RUN_TESTS(cmocka_unit_test(a_file_of_false_headers_is_not_read_once_for_each),
          cmocka_unit_test(what_is_written_reads_back),
          cmocka_unit_test(spans_keep_their_values_and_drop_what_has_no_place),
          cmocka_unit_test(a_changed_byte_is_noticed_and_costs_one_block),
          cmocka_unit_test(a_cut_file_reads_up_to_the_cut),
          cmocka_unit_test(a_file_appended_to_itself_counts_nothing_twice),
          cmocka_unit_test(a_later_version_is_refused_and_no_file_is_overwritten))
