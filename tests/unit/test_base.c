#include "unit.h"

#include "base/bytes.h"
#include "base/cover.h"
#include "base/cursor.h"
#include "base/strset.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "export/protobuf.h"

TEST(bad_utf8_becomes_escapes)
{
    assert_text(text_as_utf8("na\xc3\xafve \xf0\x9f\x94\xa5\n"), "na\xc3\xafve \xf0\x9f\x94\xa5\n");
    assert_text(text_as_utf8("\xc0\xaf"), "\\xc0\\xaf");
    assert_text(text_as_utf8("\xed\xa0\x80"), "\\xed\\xa0\\x80");
    assert_text(text_as_utf8("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
    assert_text(text_as_utf8("cut \xe2\x9c"), "cut \\xe2\\x9c");
}

TEST(terminals_get_no_controls)
{
    assert_text(text_for_terminal("a\033[2J\n\t\xc2\x9b\xc3\xa9"),
                "a\\x1b[2J\\n\\t\\xc2\\x9b\xc3\xa9");
}

TEST(shortening_keeps_characters_whole)
{
    char exact[] = "ééééé", longer[] = "éééééé";

    text_shorten(exact, 5);
    text_shorten(longer, 5);
    assert_string_equal(exact, "ééééé");
    assert_string_equal(longer, "éé...");
}

TEST(commands_are_quoted_for_a_shell)
{
    text_vec words = {(char *[]){"./a.out", "", "it's", "$HOME"}, 4, 4};

    assert_text(text_of_command(&words), "./a.out '' 'it'\\''s' '$HOME'");
}

TEST(numbers_read_well)
{
    assert_string_equal(text_of_duration(0.00099996).text, "1.00 ms");
    assert_string_equal(text_of_duration(12.34).text, "12.3 s");
    assert_string_equal(text_of_duration(86400).text, "86400 s");
    assert_string_equal(text_of_size(999).text, "999 B");
    assert_string_equal(text_of_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_int_equal(text_distance("kitten", "SITTING"), 3);
}

TEST(equal_strings_get_one_id)
{
    struct strset set = {0};

    for (int round = 0; round < 2; round++) {
        for (uint32_t i = 1; i <= 5000; i++) {
            struct short_text text = text_of_count(i);

            assert_int_equal(strset_add(&set, text.text, sizeof(text.text)), i);
            assert_string_equal(strset_text(&set, i), text.text);
        }
    }
    assert_int_equal(strset_add(&set, "12345", 2), 12);
    assert_int_equal(strset_add(&set, NULL, 0), 0);
    strset_free(&set);
}

/* The examples in section 7.6 of DWARF 5. */
TEST(varints_match_the_standard)
{
    struct cursor in = cursor_over("\xb9\x64\x7e\xff\x00\xff\x7e\x80", 8);

    assert_int_equal(cursor_varint(&in), 12857);
    assert_int_equal(cursor_varint_signed(&in), -2);
    assert_int_equal(cursor_varint_signed(&in), 127);
    assert_int_equal(cursor_varint_signed(&in), -129);
    assert_false(in.failed);
    assert_int_equal(cursor_varint(&in), 0);
    assert_true(in.failed);
}

TEST(a_message_grows_its_length)
{
    const uint8_t zeros[300] = {0};
    byte_vec out = {0};
    size_t outer = pb_open(&out, 3);

    pb_number(&out, 1, 150);
    pb_bytes(&out, 2, zeros, sizeof(zeros));
    pb_close(&out, outer);
    assert_int_equal(out.count, 309);
    assert_memory_equal(out.items, "\x1a\xb2\x02\x08\x96\x01\x12\xac\x02", 9);
    vec_free(&out);
}

TEST(symbols_are_demangled_and_their_parts_joined)
{
    assert_text(demangle("_ZN9LAMMPS_NS9PairLJCut7computeEii.cold"),
                "LAMMPS_NS::PairLJCut::compute(int, int)");
    assert_text(demangle("solve.part.0.isra.12"), "solve");
    assert_text(demangle("memcpy@@GLIBC_2.14"), "memcpy");
    assert_text(demangle("main.partition"), "main.partition");
    assert_text(demangle("_Z"), "_Z");

    char *symbol = must_format("_Z2000f%01999dv", 0), *name = must_format("f%01999d()", 0);
    assert_text(demangle(symbol), name);
    free(symbol);
    free(name);
}

TEST(a_cover_is_the_union_in_bounded_memory)
{
    const uint64_t count = 1200000;
    struct cover cover = {0};

    /* Pairs that overlap, the later one first: 7 of every 10. */
    for (uint64_t i = 0; i < count; i++) {
        cover_add(&cover, 10 * i + 3, 10 * i + 7);
        cover_add(&cover, 10 * i, 10 * i + 5);
    }
    assert_int_equal(cover_length(&cover), 7 * count);
    assert_false(cover.is_lower_bound);
    assert_true(cover.recent.count < count / 2);
    cover_add(&cover, 7, 10);
    assert_true(cover.is_lower_bound);
    cover_free(&cover);
}

RUN_TESTS(cmocka_unit_test(a_cover_is_the_union_in_bounded_memory),
          cmocka_unit_test(bad_utf8_becomes_escapes), cmocka_unit_test(terminals_get_no_controls),
          cmocka_unit_test(shortening_keeps_characters_whole),
          cmocka_unit_test(commands_are_quoted_for_a_shell), cmocka_unit_test(numbers_read_well),
          cmocka_unit_test(equal_strings_get_one_id), cmocka_unit_test(varints_match_the_standard),
          cmocka_unit_test(a_message_grows_its_length),
          cmocka_unit_test(symbols_are_demangled_and_their_parts_joined))
