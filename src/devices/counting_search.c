#include "devices/counting_search.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "devices/counterparts.h"

#define LONGEST_NAME 256

static uint64_t monotonic_tick(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

struct counting_place counting_place_of(const struct counting_search *search,
                                        const struct counting_family *family)
{
    const char *library = family == &amd_counting ? search->rocm_sdk : search->cupti;

    return (struct counting_place){
        library ? library : "", search->sysfs_root ? search->sysfs_root : "/sys",
        search->tick ? search->tick : monotonic_tick, search->tick ? search->ticks_per_ns : 1};
}

int counting_find(struct counting_search *search)
{
    /* A family may keep its place. */
    static struct counting_place places[ARRAY_SIZE(COUNTING_FAMILIES)];
    int failure = 0;

    for (size_t i = 0; i < ARRAY_SIZE(COUNTING_FAMILIES); i++) {
        places[i] = counting_place_of(search, COUNTING_FAMILIES[i]);

        int status = COUNTING_FAMILIES[i]->find(&places[i], &search->gpus);
        if (status && status != -ENODEV) {
            vec_push(&search->troubles, must_strdup(error_message()));
            failure = status;
        }
    }
    if (search->gpus.count)
        return 0;
    if (failure)
        return error_set(-failure, "%s", *vec_last(&search->troubles));
    return error_set(ENODEV, "no AMD or NVIDIA GPU was found; %s",
                     getenv("CUDA_VISIBLE_DEVICES")
                         ? "check CUDA_VISIBLE_DEVICES, and see sonde doctor --gpu"
                         : "run on a node with a GPU, or see sonde doctor --gpu");
}

int counting_list(struct counting_gpu *gpu, counter_infos *counters)
{
    int status = gpu->family->list(gpu, counters);

    if (!status)
        sensor_events_list(gpu, counters);
    return status;
}

/* NULL if none is within `reach` letters. */
static const char *nearest_in(const counter_infos *counters, const char *name, size_t reach)
{
    const char *nearest = NULL;

    vec_each (counter, counters) {
        size_t distance = text_distance(name, counter->name);

        if (distance < reach || (distance == reach && !nearest)) {
            nearest = counter->name;
            reach = distance;
        }
    }
    return nearest;
}

/* NVIDIA's list takes seconds to make, so that family names the nearest counter itself. */
static int refuse_name(struct counting_gpu *gpu, const char *name)
{
    const char *bare = name + (text_starts_with(name, "ROCP_") ? strlen("ROCP_") : 0);
    const char *counterpart = counter_counterpart(bare);
    bool lists = gpu->family != &nvidia_counting;
    char *family_says = must_strdup(error_message());
    counter_infos known = {0};
    struct counter_info found;

    if (lists)
        gpu->family->list(gpu, &known);
    sensor_events_list(gpu, &known);

    const char *nearest = nearest_in(&known, bare, lists ? strlen(bare) / 2 : 2);
    if (counterpart && !gpu->family->look_up(gpu, counterpart, &found))
        error_describe("%s is the other vendor's counter, and the %s lacks it; the nearest there "
                       "is %s",
                       name, gpu->name, counterpart);
    else if (nearest)
        error_describe("the %s has no counter %s; the nearest is %s, and `sonde stat -e` lists "
                       "them all",
                       gpu->name, name, nearest);
    else
        error_describe("%s", family_says);
    vec_free(&known);
    free(family_says);
    return -ENOENT;
}

int counting_look_up(struct counting_gpu *gpu, const char *name, struct counter_info *counter)
{
    if (strlen(name) > LONGEST_NAME)
        return error_set(EINVAL,
                         "%.40s... is too long for a counter's name; put commas between "
                         "names",
                         name);
    if (sensor_events_look_up(gpu, name, counter))
        return 0;

    int status = gpu->family->look_up(gpu, name, counter);
    return status == -ENOENT ? refuse_name(gpu, name) : status;
}
