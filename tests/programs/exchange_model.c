/* Plays the plug-in of a parallel runtime, with known counts and bytes. Ticks must be ns. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/plugin.h"

#define MS 1000000ULL
#define WORLD 0x9000000000000007ULL

static const struct sonde_runtime *runtime;

static __attribute__((noinline)) uint64_t caller(void)
{
    return runtime->site(__builtin_return_address(0));
}

static uint32_t mpi(const char *name)
{
    return runtime->name(name, CATEGORY_MPI);
}

static __attribute__((noinline)) void send_messages(uint64_t count)
{
    uint32_t name = mpi("send");

    for (uint64_t order = 0; order < count; order++) {
        runtime->begin_at(name, caller());
        runtime->end_with(&(struct exchange){EXCHANGE_SEND, 1, 5, WORLD, order, 8, 0});
    }
}

static void known(void)
{
    struct exchange received = {EXCHANGE_RECEIVE, 1, 5, WORLD, 0, 3, 0};

    runtime->joins_job(3, 4);
    runtime->communicator(WORLD, "world", &(struct rank_run){0, 4, 1}, 1);
    send_messages(1000);

    runtime->begin_at(mpi("wait for all"), SITE_WHOLE_STACK);
    for (; received.order < 10000; received.order++)
        runtime->exchange(&received);
    runtime->end();

    runtime->whole_call(mpi("test"), caller(), runtime->tick(),
                        (struct exchange[]){received, received}, 2);
    runtime->repeat(mpi("test"), caller(),
                    &(struct repeated_calls){500, runtime->tick(), 5000, 5, 20});

    runtime->begin_at(runtime->name("team", CATEGORY_OPENMP), caller()); /* the team's line */
    runtime->end();

    /* A region belongs to the side of a pause on which it began, with all that it exchanges. */
    runtime->begin_at(mpi("into a pause"), 0);
    runtime->set_paused(true);
    runtime->end_with(&received);
    send_messages(7);
    runtime->repeat(mpi("test"), 0, &(struct repeated_calls){9, runtime->tick(), 90, 10, 10});
    runtime->begin_at(mpi("out of a pause"), 0);
    runtime->set_paused(false);
    runtime->end_with(&received);
}

/* The recorder has written the samples of this call before it hears of it. */
static void late(void)
{
    uint64_t start = runtime->tick();

    while (runtime->tick() < start + 400 * MS)
        continue;
    runtime->whole_call(mpi("spin"), caller(), start, NULL, 0);
}

/* Says that it is ready, and sends so many messages for each byte of its input. */
static void send_on_demand(uint64_t count)
{
    for (puts("ready"), fflush(stdout); getchar() != EOF; puts("ready"), fflush(stdout))
        send_messages(count);
}

static void nonsense(const char *what)
{
    runtime->begin_at(mpi("call"), UINT64_MAX - 1);
    if (!strcmp(what, "kind"))
        runtime->exchange(&(struct exchange){.kind = EXCHANGE_KIND_COUNT});
    else if (!strcmp(what, "rank"))
        runtime->joins_job(4, 4);
    else
        runtime->communicator(WORLD, NULL, &(struct rank_run){2, 4, -1}, 1);
    runtime->end();
}

int main(int count, char **words)
{
    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (!runtime || count < 2)
        return 99;
    if (!strcmp(words[1], "known"))
        known();
    else if (!strcmp(words[1], "late"))
        late();
    else if (!strcmp(words[1], "send") && count > 2)
        send_messages(strtoull(words[2], NULL, 10));
    else if (!strcmp(words[1], "on-demand") && count > 2)
        send_on_demand(strtoull(words[2], NULL, 10));
    else
        nonsense(words[1]);
    return 0;
}
