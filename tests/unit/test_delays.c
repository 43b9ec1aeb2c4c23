/*
 * Plays small programs on a fake clock, with the runtime's own accounts. What an experiment
 * predicts must be the time of the same program with that code really faster. One thread runs at a
 * time.
 */
#include "unit.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

#include "runtime/delay_account.h"

#define MAX_THREADS 4
#define PERIOD_NS (100 * NS_PER_US)
#define BLOCKED UINT64_MAX
#define ROUNDS 20

enum frame { FIRST = 0x1000, SECOND = 0x2000, MAIN = 0x3000, LIBRARY = 0x9000 };

struct semaphore {
    unsigned count;
};

struct actor {
    struct delay_account account;
    uint64_t wake_ns, blocked_since_ns;
    struct semaphore *awaited;
    void (*routine)(void);
    pthread_t id;
    sem_t turn;
};

static struct wire_causal causal;
static struct world {
    struct actor actors[MAX_THREADS], *self;
    size_t count;
    uint64_t now_ns, paused_ns, oversleep_ns;
    uint64_t faster_code, faster_percent;
    struct semaphore ended, lock, full, empty;
} world;

static void pass_turn(void)
{
    struct actor *next = world.actors;

    for (struct actor *actor = next; actor < world.actors + world.count; actor++)
        if (actor->wake_ns < next->wake_ns)
            next = actor;
    if (next->wake_ns == BLOCKED)
        abort();
    world.now_ns = next->wake_ns;
    world.self = next;
    sem_post(&next->turn);
}

static void wait_until(uint64_t ns)
{
    struct actor *self = world.self;

    self->wake_ns = ns;
    pass_turn();
    sem_wait(&self->turn);
}

static uint64_t fake_pause(uint64_t ns)
{
    ns += world.oversleep_ns;
    world.paused_ns += ns;
    wait_until(world.now_ns + ns);
    return ns;
}

static void pay(void)
{
    delay_account_pay(&world.self->account, &causal, DELAY_ROUNDS_BEFORE_WAKING, fake_pause);
}

/* All of it is done in a library, on behalf of `code`. */
static void work(uint64_t code, uint64_t ms)
{
    const uint64_t frames[] = {LIBRARY, code + 8, MAIN};
    uint64_t percent = code == world.faster_code ? 100 - world.faster_percent : 100;

    for (uint64_t done = 0; done < ms * NS_PER_MS * percent / 100; done += PERIOD_NS) {
        wait_until(world.now_ns + PERIOD_NS);
        delay_account_charge(&world.self->account, &causal, frames, ARRAY_SIZE(frames), PERIOD_NS);
        delay_account_pay(&world.self->account, &causal, 1, fake_pause);
    }
}

static void sleep_ms(uint64_t ms)
{
    pay();
    wait_until(world.now_ns + ms * NS_PER_MS);
    pay();
}

static void take(struct semaphore *semaphore)
{
    pay();
    if (semaphore->count) {
        semaphore->count--;
        return;
    }
    world.self->awaited = semaphore;
    world.self->blocked_since_ns = world.now_ns;
    wait_until(BLOCKED);
    delay_account_credit(&world.self->account, &causal);
}

static void give(struct semaphore *semaphore)
{
    struct actor *first = NULL;

    pay();
    for (struct actor *actor = world.actors; actor < world.actors + world.count; actor++)
        if (actor->awaited == semaphore &&
            (!first || actor->blocked_since_ns < first->blocked_since_ns))
            first = actor;
    if (first) {
        first->awaited = NULL;
        first->wake_ns = world.now_ns;
    } else {
        semaphore->count++;
    }
}

static void *run_actor(void *argument)
{
    struct actor *self = argument;

    sem_wait(&self->turn);
    delay_account_credit(&self->account, &causal);
    self->routine();
    give(&world.ended);
    self->wake_ns = BLOCKED;
    pass_turn();
    return NULL;
}

static void spawn(void (*routine)(void))
{
    pay();

    struct actor *actor = &world.actors[world.count++];
    *actor = (struct actor){.routine = routine, .wake_ns = world.now_ns};
    sem_init(&actor->turn, 0, 0);
    assert_int_equal(pthread_create(&actor->id, NULL, run_actor, actor), 0);
}

static void join(void)
{
    take(&world.ended);
}

static void publish(uint64_t code, uint32_t percent)
{
    memset(&causal, 0, sizeof(causal));
    for (uint64_t start = FIRST; start <= MAIN; start += FIRST)
        causal.scope[causal.scope_count++] = (struct wire_frame_range){start, start + 16};
    causal.selected[causal.selected_count++] = (struct wire_frame_range){code, code + 16};
    causal.speedup_percent = percent;
}

/* Gives the virtual time, in milliseconds. */
static double play(void (*program)(void), struct world start)
{
    world = start;
    world.self = &world.actors[world.count++];
    sem_init(&world.self->turn, 0, 0);
    program();
    pay();
    for (size_t i = 1; i < world.count; i++)
        pthread_join(world.actors[i].id, NULL);
    return (double)(world.now_ns - causal.delay_ns) / NS_PER_MS;
}

/* The really faster program takes `ms`, and the prediction is within 1% of that. */
static void check(void (*program)(void), uint64_t code, uint32_t percent, double ms)
{
    publish(code, 0);
    assert_float_equal(
        play(program, (struct world){.faster_code = code, .faster_percent = percent}), ms, 1e-3);
    assert_int_equal(world.paused_ns, 0);
    publish(code, percent);
    assert_float_equal(play(program, (struct world){0}), ms, ms / 100);
    publish(code, percent);
    assert_float_equal(play(program, (struct world){.oversleep_ns = 60 * NS_PER_US}), ms, ms / 100);
}

static void meet_from_second(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        work(SECOND, 8);
        give(&world.full);
        take(&world.empty);
    }
}

static void barrier(void)
{
    spawn(meet_from_second);
    for (int round = 0; round < ROUNDS; round++) {
        work(FIRST, 10);
        give(&world.empty);
        take(&world.full);
    }
    join();
}

TEST(a_barrier_gains_only_until_the_other_thread_is_last)
{
    check(barrier, FIRST, 10, ROUNDS * 9);
    check(barrier, FIRST, 50, ROUNDS * 8);
    check(barrier, FIRST, 100, ROUNDS * 8);
    check(barrier, SECOND, 50, ROUNDS * 10);
}

static void consume(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        take(&world.full);
        work(SECOND, 6);
        give(&world.empty);
    }
}

static void pipeline(void)
{
    world.empty.count = 2;
    spawn(consume);
    for (int round = 0; round < ROUNDS; round++) {
        take(&world.empty);
        work(FIRST, 4);
        give(&world.full);
    }
    join();
}

TEST(a_pipeline_goes_at_the_pace_of_its_slowest_stage)
{
    check(pipeline, SECOND, 25, 4 + ROUNDS * 4.5);
    check(pipeline, SECOND, 50, ROUNDS * 4 + 3);
    check(pipeline, FIRST, 50, 2 + ROUNDS * 6);
}

static void contend(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        work(SECOND, 2);
        take(&world.lock);
        work(FIRST, 4);
        give(&world.lock);
    }
}

static void contended_lock(void)
{
    world.lock.count = 1;
    spawn(contend);
    spawn(contend);
    contend();
    join();
    join();
}

TEST(only_code_inside_a_contended_lock_gains)
{
    check(contended_lock, FIRST, 50, 2 + 3 * ROUNDS * 2);
    check(contended_lock, SECOND, 50, 1 + 3 * ROUNDS * 4);
}

static void sleep_long(void)
{
    sleep_ms(80);
}

static void beside_a_sleep(void)
{
    spawn(sleep_long);
    work(FIRST, 100);
    join();
}

TEST(a_sleep_gets_no_shorter)
{
    check(beside_a_sleep, FIRST, 10, 90);
    check(beside_a_sleep, FIRST, 50, 80);
}

static void work_second(void)
{
    work(SECOND, 30);
}

static void one_after_another(void)
{
    work(FIRST, 40);
    spawn(work_second);
    join();
    work(MAIN, 10);
}

TEST(a_new_thread_and_a_joiner_owe_nothing)
{
    check(one_after_another, FIRST, 50, 60);
    assert_int_equal(world.paused_ns, 0);
    check(one_after_another, SECOND, 50, 65);
    assert_int_equal(world.paused_ns, 0);
}

TEST(a_sample_goes_to_the_nearest_caller_in_scope_alone)
{
    check(one_after_another, MAIN, 50, 75);
    assert_int_equal(causal.selected_samples, 100);
    assert_int_equal(causal.selected_ns, 10 * NS_PER_MS);
}

static void side_by_side(void)
{
    spawn(work_second);
    work_second();
    join();
}

TEST(threads_in_the_same_code_gain_it_once)
{
    check(side_by_side, SECOND, 50, 15);
}

static uint64_t end_experiment(uint64_t ns)
{
    world.paused_ns += ns;
    wire_causal_forgive(&causal);
    return ns;
}

TEST(a_pause_ends_with_its_experiment)
{
    struct delay_account account = {0};

    publish(FIRST, 50);
    world.paused_ns = 0;
    causal.delay_ns = NS_PER_S;
    delay_account_pay(&account, &causal, 1, end_experiment);
    assert_int_equal(world.paused_ns, DELAY_LONGEST_PAUSE_NS);
    assert_false(delay_account_owes(&account, &causal));
}

TEST(an_experiment_that_is_half_written_or_damaged_counts_nothing)
{
    const uint64_t frame = FIRST;
    struct delay_account account = {0};

    publish(FIRST, 50);
    wire_causal_begin_change(&causal);
    delay_account_charge(&account, &causal, &frame, 1, 1000);
    wire_causal_end_change(&causal);
    causal.selected_count = UINT32_MAX;
    delay_account_charge(&account, &causal, &frame, 1, 1000);
    assert_int_equal(causal.delay_ns, 0);
    causal.selected_count = 1;
    delay_account_charge(&account, &causal, &frame, 1, 1000);
    assert_int_equal(causal.delay_ns, 500);
}

RUN_TESTS(cmocka_unit_test(a_barrier_gains_only_until_the_other_thread_is_last),
          cmocka_unit_test(a_pipeline_goes_at_the_pace_of_its_slowest_stage),
          cmocka_unit_test(only_code_inside_a_contended_lock_gains),
          cmocka_unit_test(a_sleep_gets_no_shorter),
          cmocka_unit_test(a_new_thread_and_a_joiner_owe_nothing),
          cmocka_unit_test(a_sample_goes_to_the_nearest_caller_in_scope_alone),
          cmocka_unit_test(threads_in_the_same_code_gain_it_once),
          cmocka_unit_test(a_pause_ends_with_its_experiment),
          cmocka_unit_test(an_experiment_that_is_half_written_or_damaged_counts_nothing))
