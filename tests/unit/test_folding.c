/* A folded recording gives the numbers of a whole one, and reads at any moment. */
#include "small_run.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "export/export.h"
#include "format/folding.h"

/* Every kind of event, on two tracks, with regions still open at the end. */
static void write_busy_run(struct fixture *fixture)
{
    struct writer *writer = &fixture->writer;
    uint64_t seed = 1, ns = 0, depths[3] = {0};

    define_stacks(fixture);
    WRITER_RECORD(writer, RECORD_TRACK, 2, 1, TRACK_THREAD, 101);
    WRITER_RECORD(writer, RECORD_TRACK, 3, 1, TRACK_GPU_STREAM);
    for (int i = 1; i <= 200000; i++) {
        uint32_t track = 1 + next_random(&seed) % 2;
        uint64_t choice = next_random(&seed) % 14, label = 1 + next_random(&seed) % 3;
        uint64_t number = next_random(&seed) % 1000, tick = TICK(ns += number);

        if (number % 2 && track == THREAD)
            put_amount(fixture, ns, LEAF, (int64_t)number - 300, (int64_t)choice);
        if (choice < 5 && depths[track] < 5) {
            depths[track]++;
            WRITER_EVENT(writer, track, EVENT_BEGIN, tick, label);
        } else if (choice < 9 && depths[track] > 2) {
            depths[track]--;
            WRITER_EVENT(writer, track, EVENT_END, tick, number < 3 ? number : REGION_CLOSED);
        } else if (choice == 9) {
            WRITER_EVENT(writer, track, EVENT_VALUE, tick, label, value_to_field(i));
        } else if (choice == 10) {
            WRITER_EVENT(writer, 3, EVENT_SLICE, tick - 2 * number, label, 2 * number, 0, number);
        } else if (choice == 11) {
            WRITER_EVENT(writer, track, EVENT_OVERFLOW, tick, label, 100, 0, LEAF);
        } else if (choice == 12) {
            WRITER_EVENT(writer, track, EVENT_MARK, tick, label);
        } else {
            WRITER_EVENT(writer, track, EVENT_SAMPLE, tick, label, number, number % 4);
        }
        if (i % 2000 == 0)
            assert_int_equal(save(fixture, ns + 50), 0);
    }
}

/* Sums in another order differ in their last bits, so means and deviations are left to the caller.
 */
static char *json_of(struct fixture *fixture)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    vec_each (region, &fixture->profile.regions)
        region->times = (struct moments){0};
    /* Without a timeline, the critical path is only an estimate. */
    fixture->profile.critical.steps.count = 0;
    fixture->profile.critical.rest_ns = 0;
    fixture->run.is_folded = false;
    export_json(&fixture->profile, out);
    fclose(out);
    return text;
}

TEST(folding_changes_no_number)
{
    struct fixture both[2];

    for (int is_folded = 0; is_folded < 2; is_folded++) {
        start_either(&both[is_folded], is_folded);
        write_busy_run(&both[is_folded]);
        analyse(&both[is_folded], SELECT_ALL);
        assert_int_equal(both[is_folded].run.is_folded, is_folded);
        assert_int_equal(both[is_folded].profile.regions.count, 3);
    }
    for (size_t i = 0; i < 3; i++) {
        const struct region_total *whole = &both[0].profile.regions.items[i],
                                  *folded = &both[1].profile.regions.items[i];

        assert_true(fabs(region_mean_ns(folded) / region_mean_ns(whole) - 1) < 1e-9);
        assert_true(fabs(region_stddev_ns(folded) / region_stddev_ns(whole) - 1) < 1e-9);
    }

    char *whole = json_of(&both[0]);
    assert_text(json_of(&both[1]), whole);
    free(whole);
    finish(&both[0]);
    finish(&both[1]);
}

static void call_and_save(struct fixture *fixture, uint64_t step)
{
    begin(fixture, 1000 * step, INNER);
    end(fixture, 1000 * step + 100);
    WRITER_RECORD(&fixture->writer, RECORD_TRACK, THREAD, 1, TRACK_THREAD, 100, 0, 1 + step % 4);
    assert_int_equal(save(fixture, 1000 * step + 500), 0);
}

static void assert_steps(struct run *run, uint64_t steps)
{
    struct profile profile;

    profile_build(&profile, run, &SELECT_ALL);

    const struct region_total *outer = profile.regions.items, *inner = outer + 1;
    assert_true(inner->calls == steps && inner->total_ns == 100 * steps && !inner->cut);
    assert_true(outer->cut == 1 && outer->total_ns == 1000 * steps + 500 &&
                outer->self_ns == 900 * steps + 500);
    assert_int_equal(profile.health.events_lost, 0);
    profile_free(&profile);
}

TEST(a_folded_file_stays_small_and_reads_at_any_moment)
{
    struct fixture fixture;
    struct run early, now;
    struct stat file;
    const uint64_t steps = 5000; /* 25 minutes of a recorder's life */

    start_either(&fixture, true);
    begin(&fixture, 0, OUTER);
    call_and_save(&fixture, 1);
    assert_int_equal(run_open(&early, fixture.path), 0);
    for (uint64_t step = 2; step <= steps; step++) {
        call_and_save(&fixture, step);
        assert_true(!stat(fixture.path, &file) && file.st_size < (off_t)(FOLDING_SLACK + 4 * KIB));
        if (step > 500)
            continue;
        assert_int_equal(run_open(&now, fixture.path), 0);
        assert_steps(&now, step);
        assert_string_equal(now.tracks.items[0].name, now.labels.items[1 + step % 4].name);
        run_close(&now);
    }
    assert_true(fixture.writer.folding->definitions.count < KIB);
    assert_steps(&early, 1);
    run_close(&early);
    analyse(&fixture, SELECT_ALL);
    assert_steps(&fixture.run, steps);
    finish(&fixture);
}

TEST(a_file_that_cannot_be_rewritten_goes_on)
{
    struct fixture fixture;
    uint64_t step = 0;
    int failure = 0;

    start_either(&fixture, true);

    /* No other file can be opened, with a name or without. */
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, files.rlim_max}), 0);
    begin(&fixture, 0, OUTER);
    while (!failure && ++step < 5000) {
        begin(&fixture, 1000 * step, INNER);
        end(&fixture, 1000 * step + 100);
        failure = save(&fixture, 1000 * step + 500);
    }
    call_and_save(&fixture, ++step);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
    assert_int_equal(failure, EMFILE);
    analyse(&fixture, SELECT_ALL);
    assert_steps(&fixture.run, step);
    finish(&fixture);
}

static void limit_file_size(rlim_t size)
{
    struct rlimit limit;

    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_int_equal(
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIN(size, limit.rlim_max), limit.rlim_max}), 0);
}

TEST(totals_catch_up_after_a_full_disk)
{
    struct fixture fixture;
    struct run run;

    start_either(&fixture, true);
    begin(&fixture, 0, OUTER);
    call_and_save(&fixture, 1);
    limit_file_size(0);
    call_and_save(&fixture, 2);
    limit_file_size(RLIM_INFINITY);
    assert_int_equal(fixture.writer.failure, EFBIG);
    assert_int_equal(run_open(&run, fixture.path), 0);
    assert_steps(&run, 1);
    run_close(&run);

    call_and_save(&fixture, 3);
    assert_int_equal(fixture.writer.failure, 0);
    analyse(&fixture, SELECT_ALL);
    assert_steps(&fixture.run, 3);
    finish(&fixture);
}

RUN_TESTS(cmocka_unit_test(folding_changes_no_number),
          cmocka_unit_test(a_folded_file_stays_small_and_reads_at_any_moment),
          cmocka_unit_test(a_file_that_cannot_be_rewritten_goes_on),
          cmocka_unit_test(totals_catch_up_after_a_full_disk))
