#include "unit.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "recorder/counter_formula.h"
#include "runtime/counter_page.h"

#define WIDTH 48

static void assert_weights(const char *kind, const char *postfix, size_t count,
                           const double *wanted)
{
    double weights[FORMULA_MAX_TERMS] = {0};

    assert_true(counter_formula_weigh(kind, postfix, count, weights));
    for (size_t i = 0; i < count; i++)
        assert_true(weights[i] == wanted[i]);
}

TEST(derived_presets_are_weighted_sums)
{
    assert_weights("NOT_DERIVED", "", 1, (double[]){1});
    assert_weights("DERIVED_ADD", "", 3, (double[]){1, 1, 1});
    assert_weights("DERIVED_SUB", "", 3, (double[]){1, -1, -1});
    assert_weights("DERIVED_CMPD", "", 2, (double[]){1, 0});
    /* PAPI_DP_OPS on Ice Lake. */
    assert_weights("DERIVED_POSTFIX", "N0|N1|2|*|+|N2|4|*|+|N3|8|*|+|", 4, (double[]){1, 2, 4, 8});
    assert_weights("DERIVED_POSTFIX", "3|N0|N1|-|*|2|/|", 2, (double[]){1.5, -1.5});
}

TEST(other_formulas_are_refused)
{
    const char *formulas[] = {"N0|N1|/|", "N0|N1|*|", "N0|#|*|", "N0|1|+|", "N0|0|/|",
                              "N2|",      "N0|+|",    "N0|N1|",  "2|",      ""};
    double weights[FORMULA_MAX_TERMS];

    for (size_t i = 0; i < ARRAY_SIZE(formulas); i++)
        assert_false(counter_formula_weigh("DERIVED_POSTFIX", formulas[i], 2, weights));
    assert_false(counter_formula_weigh("DERIVED_PS", "", 2, weights));
}

/* A stand-in for the PMU: rdpmc faults in a process with no perf event, and this does its work. */
static volatile struct perf_event_mmap_page page;
static volatile uint64_t registers[4];
static volatile bool switches_once;

static void emulate_rdpmc(int signal, siginfo_t *info, void *context)
{
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;

    (void)signal, (void)info;
    if (memcmp((void *)saved[REG_RIP], "\x0f\x33", 2) != 0)
        abort();

    uint64_t value = registers[saved[REG_RCX] & 3] & ((1ULL << WIDTH) - 1);
    saved[REG_RAX] = (uint32_t)value;
    saved[REG_RDX] = (greg_t)(value >> 32);
    saved[REG_RIP] += 2;
    if (switches_once) {
        page.lock += 2;
        page.index = 1;
        page.offset = 7000;
    }
    switches_once = false;
}

static void set_up_pmu(void)
{
    FILE *policy = fopen("/sys/bus/event_source/devices/cpu/rdpmc", "r");
    bool is_always_allowed = policy && fgetc(policy) == '2';

    if (policy)
        fclose(policy);
    if (is_always_allowed)
        skip();
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = emulate_rdpmc, .sa_flags = SA_SIGINFO},
              NULL);
    page = (struct perf_event_mmap_page){.cap_user_rdpmc = 1,
                                         .pmc_width = WIDTH,
                                         .index = 3,
                                         .time_enabled = NS_PER_S,
                                         .time_running = NS_PER_S};
}

TEST(a_register_is_added_to_the_kernels_offset)
{
    struct counter_snapshot snapshot;

    set_up_pmu();
    /* The kernel starts a register below 0, so that it can take an interrupt at the wrap. */
    page.offset = (1LL << (WIDTH - 1)) - 1 + 5000;
    registers[2] = (uint64_t)(1 - (1LL << (WIDTH - 1)) + 42);
    assert_true(counter_page_read(&page, true, &snapshot));
    assert_int_equal(snapshot.count, 5042);

    registers[0] = 1;
    switches_once = true;
    assert_true(counter_page_read(&page, true, &snapshot));
    assert_int_equal(snapshot.count, 7001);
}

TEST(an_event_that_has_missed_some_has_no_exact_count)
{
    struct counter_snapshot snapshot;

    set_up_pmu();
    page.time_running = NS_PER_S / 2;
    assert_false(counter_page_read(&page, true, &snapshot));
    page.time_running = NS_PER_S;
    page.index = 0;
    page.offset = 9;
    assert_false(counter_page_read(&page, true, &snapshot));
    assert_true(counter_page_read(&page, false, &snapshot));
    assert_int_equal(snapshot.count, 9);
    page.cap_user_rdpmc = 0;
    assert_false(counter_page_read(&page, false, &snapshot));
}

TEST(a_multiplexed_count_follows_each_phase_and_never_falls)
{
    struct counter_snapshot snapshot = {.enabled_ns = NS_PER_MS};
    struct counter_estimate estimate = {0};
    uint64_t total = 0, at_change = 0;

    assert_false(counter_page_scale(&estimate, &snapshot, &total));
    /* On the PMU for 4 ms in 12. For 6 s it has 1,000 events a millisecond, and for 6 s 100. */
    for (uint64_t ms = 0; ms < 12000; ms++) {
        uint64_t before = total;

        snapshot.enabled_ns += NS_PER_MS;
        if (ms % 12 < 4) {
            snapshot.running_ns += NS_PER_MS;
            snapshot.count += ms < 6000 ? 1000 : 100;
        }
        assert_true(counter_page_scale(&estimate, &snapshot, &total));
        assert_true(total >= before);
        at_change = ms < 6000 ? total : at_change;
    }
    assert_in_range(at_change, 5990000, 6010000);
    assert_in_range(total - at_change, 590000, 650000);
}

RUN_TESTS(cmocka_unit_test(derived_presets_are_weighted_sums),
          cmocka_unit_test(other_formulas_are_refused),
          cmocka_unit_test(a_register_is_added_to_the_kernels_offset),
          cmocka_unit_test(an_event_that_has_missed_some_has_no_exact_count),
          cmocka_unit_test(a_multiplexed_count_follows_each_phase_and_never_falls))
