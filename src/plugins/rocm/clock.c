/*
 * Maps the SDK's times onto our ticks, along straight lines between moments at which both clocks
 * were read. The SDK's is CLOCK_BOOTTIME, which NTP slews, and which a suspend or a time namespace
 * sets apart from every other clock; so nothing is assumed of its rate or its origin.
 */
#include "plugins/rocm/rocm.h"

#define KEPT_ANCHORS 4096
#define TRIES 4

static struct anchor {
    uint64_t ns, tick;
} first, anchors[KEPT_ANCHORS];
static size_t count;

static struct anchor anchor_at(size_t index)
{
    return anchors[index % KEPT_ANCHORS];
}

/* The quickest of a few tries is the one that nothing interrupted. */
static struct anchor read_both(void)
{
    struct anchor best = {0};
    uint64_t shortest = UINT64_MAX;

    for (int i = 0; i < TRIES; i++) {
        uint64_t ns = 0, before = runtime->tick();

        sdk.get_timestamp(&ns);

        uint64_t took = runtime->tick() - before;
        if (took < shortest) {
            shortest = took;
            best = (struct anchor){ns, before + took / 2};
        }
    }
    return best;
}

void clock_anchor(void)
{
    struct anchor now = read_both();

    pthread_mutex_lock(&rocm_lock);
    if (!count)
        first = now;
    if (!count || (now.ns > anchor_at(count - 1).ns && now.tick > anchor_at(count - 1).tick))
        anchors[count++ % KEPT_ANCHORS] = now;
    pthread_mutex_unlock(&rocm_lock);
}

uint64_t clock_to_tick(uint64_t sdk_ns)
{
    pthread_mutex_lock(&rocm_lock);
    size_t oldest = count - MIN(count, KEPT_ANCHORS), low = oldest, high = count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (anchor_at(middle).ns < sdk_ns)
            low = middle + 1;
        else
            high = middle;
    }
    struct anchor after = anchor_at(low), before = low > oldest ? anchor_at(low - 1) : first;
    pthread_mutex_unlock(&rocm_lock);

    /* Work that is reported has run since we started, and is over. */
    if (sdk_ns <= before.ns)
        return before.tick;
    if (sdk_ns >= after.ns)
        return after.tick;

    double share = (double)(sdk_ns - before.ns) / (double)(after.ns - before.ns);
    return before.tick + (uint64_t)(share * (double)(after.tick - before.tick));
}
