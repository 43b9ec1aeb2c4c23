/* One rank of three, with no MPI: exchange_ring RANK. The ranks run in turn, so sends come first.
 */
#include <stdlib.h>
#include <unistd.h>

#include "runtime/plugin.h"

#define WORLD 0x9000000000000007ULL
#define UNNAMED 0xabcULL
/* More than a replay holds for one call. */
#define MANY 5000

static const struct sonde_runtime *runtime;

static void begin(const char *name)
{
    runtime->begin_at(runtime->name(name, CATEGORY_MPI), 0);
}

static void first(void)
{
    for (uint64_t order = 0; order < MANY; order++) {
        begin("start");
        runtime->end_with(&(struct exchange){EXCHANGE_SEND, 1, 5, WORLD, order, 8, 0});
    }
    /* Each differs from the first of those in one thing alone. */
    begin("start all");
    runtime->exchange(&(struct exchange){EXCHANGE_SEND, 2, 5, WORLD, 0, 100, 0});
    runtime->exchange(&(struct exchange){EXCHANGE_SEND, 1, 6, WORLD, 0, 200, 0});
    runtime->exchange(&(struct exchange){EXCHANGE_SEND, 1, 5, UNNAMED, 0, 300, 0});
    usleep(1000);
    begin("inside");
    runtime->end();
    runtime->end();
}

static void second(void)
{
    begin("receive");
    runtime->end_with(&(struct exchange){EXCHANGE_RECEIVE, 0, 5, UNNAMED, 0, 300, 0});
    begin("wait for all");
    for (uint64_t order = MANY; order-- > 0;)
        runtime->exchange(&(struct exchange){EXCHANGE_RECEIVE, 0, 5, WORLD, order, 8, 0});
    usleep(1000);
    runtime->end();
    begin("both");
    runtime->exchange(&(struct exchange){EXCHANGE_RECEIVE, 0, 6, WORLD, 0, 200, 0});
    runtime->end_with(&(struct exchange){EXCHANGE_SEND, 2, 5, WORLD, 0, 400, 0});
}

static void third(void)
{
    runtime->repeat(runtime->name("test", CATEGORY_MPI), 0,
                    &(struct repeated_calls){500, runtime->tick(), 5000, 5, 20});
    begin("wait for two");
    runtime->exchange(&(struct exchange){EXCHANGE_RECEIVE, 1, 5, WORLD, 0, 400, 0});
    runtime->end_with(&(struct exchange){EXCHANGE_RECEIVE, 0, 5, WORLD, 0, 100, 0});
    begin("gather");
    runtime->end_with(
        &(struct exchange){EXCHANGE_COLLECTIVE, 2, COLLECTIVE_TO_ROOT, WORLD, 7, 10, 30});
}

int main(int count, char **words)
{
    void (*const ranks[])(void) = {first, second, third};
    uint32_t rank = count > 1 ? (uint32_t)strtoul(words[1], NULL, 10) : 3;

    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (!runtime || rank > 2)
        return 99;
    runtime->joins_job(rank, 3);
    runtime->communicator(WORLD, "world", &(struct rank_run){0, 3, 1}, 1);
    ranks[rank]();
    return 0;
}
