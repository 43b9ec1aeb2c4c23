/* libsonde-likwid. LIKWID's regions end by name and may overlap, so each is a range. */
#include <errno.h>
#include <sonde/likwid/likwid.h>
#include <string.h>

#include "base/hash.h"
#include "plugins/likwid/gpu_wait.h"
#include "runtime/plugin.h"

#define MAX_OPEN_REGIONS 64

struct open_region {
    uint64_t key, range;
};

static _Thread_local struct open_region open_regions[MAX_OPEN_REGIONS];
static _Thread_local size_t open_count;

#define NOTE_ONCE(is_loss, what, why, fix) \
    do { \
        static _Atomic bool has_noted; \
        if (profiler() && !has_noted && !atomic_exchange(&has_noted, true)) \
            profiler()->note(is_loss, what, why, fix); \
    } while (0)

static const struct sonde_runtime *profiler(void)
{
    return sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
}

static const char *text_of(const char *tag)
{
    return tag ? tag : "(null)";
}

/* The caller may free its string. */
static uint64_t key_of(const char *tag)
{
    return hash_bytes(text_of(tag), strlen(text_of(tag)), 0);
}

static struct open_region *find_open(uint64_t key)
{
    for (size_t i = 0; i < open_count; i++)
        if (open_regions[i].key == key)
            return &open_regions[i];
    return NULL;
}

/* A region gets the counts of its time, so the work launched in it must also run in it. */
static void wait_if_counting(const struct sonde_runtime *runtime, bool may_wait)
{
    int saved_errno = errno;

    if (may_wait && runtime->settings->counts_gpu_regions)
        gpu_wait();
    errno = saved_errno;
}

int sonde_likwid_start(const char *tag, int may_wait)
{
    const struct sonde_runtime *runtime = profiler();
    uint64_t key = key_of(tag);

    if (!runtime)
        return 0;
    if (find_open(key)) {
        NOTE_ONCE(false, "some starts of LIKWID's markers", "their region was already open",
                  "stop a region before it starts again");
    } else if (open_count == MAX_OPEN_REGIONS) {
        NOTE_ONCE(true, "some regions of LIKWID's markers", "a thread had more than 64 open",
                  "stop each region that is started");
    } else {
        wait_if_counting(runtime, may_wait);
        open_regions[open_count++] =
            (struct open_region){key, runtime->marker_start(NULL, text_of(tag))};
    }
    return 0;
}

int sonde_likwid_stop(const char *tag, int may_wait)
{
    const struct sonde_runtime *runtime = profiler();
    struct open_region *region = runtime ? find_open(key_of(tag)) : NULL;

    if (!region) {
        NOTE_ONCE(false, "some stops of LIKWID's markers",
                  "their region was not open on that thread",
                  "stop each region by the name, and on the thread, that started it");
        return 0;
    }
    wait_if_counting(runtime, may_wait);
    runtime->marker_stop(region->range);
    *region = open_regions[--open_count];
    return 0;
}

int sonde_likwid_reset(__attribute__((unused)) const char *tag)
{
    NOTE_ONCE(false, "the effect of MARKER_RESET", "a region's earlier calls stay in its results",
              "give the calls to leave out, such as a warm-up, another name");
    return 0;
}

/* NOLINTBEGIN(readability-non-const-parameter): the types are LIKWID's. */
int sonde_likwid_get(__attribute__((unused)) const char *tag, int *gpu_count, int *event_count,
                     __attribute__((unused)) double **events,
                     __attribute__((unused)) double *seconds, __attribute__((unused)) int *calls)
/* NOLINTEND(readability-non-const-parameter) */
{
    if (gpu_count)
        *gpu_count = 0;
    if (event_count)
        *event_count = 0;
    NOTE_ONCE(false, "the results of MARKER_GET", "counters are read from outside the program",
              "read them from the output of `sonde stat`");
    return 0;
}

int sonde_likwid_switch(void)
{
    NOTE_ONCE(false, "the effect of MARKER_SWITCH", "a run counts one group",
              "run once for each group");
    return 0;
}

int sonde_likwid_write_file(__attribute__((unused)) const char *path)
{
    NOTE_ONCE(false, "the file of MARKER_WRITE_FILE", "counters are read from outside the program",
              "use `sonde stat -o FILE`");
    return 0;
}

/* These three have no work: the profiler is ready before main, and needs no name in advance. */
int sonde_likwid_init(void)
{
    return 0;
}

int sonde_likwid_register(__attribute__((unused)) const char *tag)
{
    return 0;
}

int sonde_likwid_close(void)
{
    return 0;
}
