/* Programs for the stand-in driver. */
#include <signal.h>
#include <sonde.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/wait.h>

#include "../programs/harness.h"
#include "plugins/cuda/cupti_abi.h"

#define SCALE "_Z5scaleIfEvPT_S0_"

int cuInit(unsigned flags);
void standin_launch(const char *name, uint32_t stream, int64_t skew, bool finishes);
void standin_copy(uint64_t bytes, uint32_t stream);
void standin_allocate(uint64_t bytes);
void standin_profile(bool is_on);

int cuptiSubscribe(void **subscriber, cupti_on_call *callback, void *user);
int cuptiActivityRegisterCallbacks(cupti_give_buffer *give, cupti_take_buffer *take);
int cuptiActivityEnable(uint32_t kind);
int cuptiActivityFlushAll(uint32_t flags);

static void launch(int count)
{
    for (int i = 0; i < count; i++)
        standin_launch(SCALE, 7 + (uint32_t)i % 2, i % 3 ? 0 : -1000000, true);
}

static void launches(void)
{
    printf("cuInit %d\n", cuInit(0));
    sonde_push("gpu part");
    standin_copy(4096, 7);
    launch(3000);
    sonde_pop();
    sonde_pause();
    standin_launch("paused", 7, 0, true);
    sonde_resume();
    standin_copy(4096, 7);
    work(0.1);
}

static void uploads(void)
{
    cuInit(0);
    for (int i = 0; i < 10; i++) {
        launch(1);
        usleep(1000);
        standin_copy(1 << 20, 7);
    }
}

/* Both long pauses, and many between two looks of the recorder. */
static void pauses(void)
{
    cuInit(0);
    for (int i = 0; i < 103; i++) {
        launch(1);
        sonde_pause();
        usleep(i < 3 ? 50000 : 1200);
        sonde_resume();
    }
    launch(1);
}

static void forks(void)
{
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            cuInit(0);
            launch(100);
            exit(0);
        }
    }
    while (wait(NULL) > 0)
        ;
}

static void is_killed(void)
{
    cuInit(0);
    launch(500);
    standin_launch(SCALE, 9, 0, false);
    /* More than the second that is promised, for a loaded machine. */
    usleep(1500000);
    raise(SIGKILL);
}

static void exits_behind_long_kernel(void)
{
    cuInit(0);
    launch(5);
    standin_launch(SCALE, 9, 0, false);
    launch(5);
    usleep(800000);
}

static void allocates(void)
{
    cuInit(0);
    standin_allocate(5000);
    launch(1);
}

static void stops_and_starts(void)
{
    cuInit(0);
    launch(1);
    standin_profile(true);
    launch(10);
    standin_profile(false);
    launch(100);
    standin_profile(true);
    launch(1000);
}

static uint8_t own_buffer[4096];

static void give_own(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = own_buffer;
    *size = sizeof(own_buffer);
    *most_records = 0;
}

static void take_own(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    printf("%s buffer with %zu bytes\n", buffer == own_buffer ? "own" : "foreign", used);
}

static void ignore_call(void *user, uint32_t domain, uint32_t id, const struct cupti_call *call)
{
    (void)user, (void)domain, (void)id, (void)call;
}

static void profiles_itself(void)
{
    void *subscriber;

    cuInit(0);
    launch(20);
    printf("subscribed %d\n", cuptiSubscribe(&subscriber, ignore_call, NULL));
    cuptiActivityRegisterCallbacks(give_own, take_own);
    cuptiActivityEnable(ACTIVITY_KERNEL);
    launch(3);
    cuptiActivityFlushAll(FLUSH_FORCED);
}

MAIN(MODE(launches), MODE(forks), MODE(is_killed), MODE(exits_behind_long_kernel), MODE(allocates),
     MODE(stops_and_starts), MODE(profiles_itself), MODE(uploads), MODE(pauses))
