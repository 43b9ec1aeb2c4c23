#include "cli/stat_live.h"

#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"
#include "base/progress.h"

/* The recorder saves no more often. */
#define LEAST_REST_NS (300 * NS_PER_MS)
/* Each look reads the whole recording, so the rest after it is this many times its CPU time. */
#define REST_PER_WORK 50

struct stat_live {
    const char *folder;
    const struct stat_layout *layout;
    FILE *out;
    struct timeline_place place;
    sem_t stop;
    pthread_t thread;
};

static bool has_counted(const struct counter_regions *counted, size_t device)
{
    const struct counter_rows *table = &counted->table;
    const struct run_counter_set *set =
        &table->run->counter_sets.items[table->devices.items[device].set_index];
    bool has_hardware = false;

    for (size_t row = 0; row < table->event_count; row++) {
        uint32_t place = part_lookup(&table->rows.items[row].places, device);
        const struct counter_cell *cell =
            &counted->regions.items[0].cells[row * table->devices.count + device];

        if (!place || !set->needs_hardware[place - 1])
            continue;
        has_hardware = true;
        if (cell->value > 0)
            return true;
    }
    return !has_hardware;
}

/* Until a GPU of its kind counts, a zero may yet turn out to be unavailable. */
static bool is_believed(const struct counter_regions *counted, const struct counter_device *device)
{
    for (size_t i = 0; i < counted->table.devices.count; i++)
        if (counted->table.devices.items[i].set->architecture == device->set->architecture &&
            has_counted(counted, i))
            return true;
    return false;
}

/* The run's time up to which no value will change. */
static uint64_t settled_until(const struct counter_regions *counted)
{
    uint64_t until = counted->end;

    vec_each (device, &counted->table.devices) {
        if (!is_believed(counted, device))
            return 0;
        until = MIN(until, counter_history_extent(counted->table.history, device->set_index).end);
    }
    return until;
}

/* What fails here is tried again at the end, and reported there. */
static void print_new_steps(struct stat_live *live)
{
    struct counter_regions counted;
    struct run run;
    char *text = NULL;
    size_t size = 0;

    if (run_open(&run, live->folder))
        return;
    if (!counter_regions_build(&counted, &run)) {
        /* In one write, so that the program's own output does not land within a line. */
        FILE *lines = open_memstream(&text, &size);

        if (lines) {
            stat_tables_print_steps(&counted, live->layout, &live->place, settled_until(&counted),
                                    lines);
            fclose(lines);
            fwrite(text, 1, size, live->out);
            fflush(live->out);
            free(text);
        }
        counter_regions_free(&counted);
    }
    run_close(&run);
}

static void *follow(void *context)
{
    struct stat_live *live = context;

    for (uint64_t work_ns = 0;;) {
        const struct timespec due =
            timespec_of_ns(clock_ns(CLOCK_REALTIME) + MAX(LEAST_REST_NS, REST_PER_WORK * work_ns));

        if (!sem_timedwait(&live->stop, &due))
            return NULL;

        uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        print_new_steps(live);
        work_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    }
}

struct stat_live *stat_live_start(const char *folder, const struct stat_layout *layout, FILE *out)
{
    struct stat_live *live = must_calloc(1, sizeof(*live));

    *live = (struct stat_live){folder, layout, .out = out};
    sem_init(&live->stop, 0, 0);
    progress_silence();
    if (!pthread_create(&live->thread, NULL, follow, live))
        return live;
    free(live);
    return NULL;
}

struct timeline_place stat_live_stop(struct stat_live *live)
{
    sem_post(&live->stop);
    pthread_join(live->thread, NULL);

    struct timeline_place place = live->place;
    sem_destroy(&live->stop);
    free(live);
    return place;
}
