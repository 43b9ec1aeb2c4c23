#include "runtime/named_regions.h"

#include <string.h>

#include "base/hash.h"
#include "runtime/events.h"
#include "runtime/process.h"
#include "runtime/progress.h"
#include "runtime/selection.h"

/* The caller may free its string, and the table of names may be full, so a hash is what is kept. */
static uint64_t key_of(const char *text)
{
    return hash_bytes(text, strlen(text), 0);
}

void named_regions_open(uint64_t key)
{
    struct thread *thread = process_is_followed() ? thread_adopt() : NULL;

    if (thread) {
        /* The place is taken before it is filled, since a signal handler may have regions too. */
        size_t depth = thread->state.named_depth++;

        atomic_signal_fence(memory_order_seq_cst);
        if (depth < NAMED_REGIONS_DEPTH)
            thread->named_regions[depth] = key;
    }
}

/* In a causal run, a region is a latency point. It is recorded only if it may select a part. */
static bool is_only_counted(void (*count)(const char *), const char *text)
{
    if (likely(!progress_is_counted()))
        return false;
    count(text);
    return !selection_is_on();
}

void named_regions_begin(const char *text, const struct wire_argument *arguments, size_t count)
{
    if (is_only_counted(progress_arrive, text))
        return;
    named_regions_open(key_of(text));
    events_put_arguments(arguments, count);

    uint32_t name = events_name(text, CATEGORY_USER);
    if (likely(thread_is_recorded()))
        events_begin(name);
    else
        events_put_unpaused(WIRE_BEGIN, name, NULL, 0);
}

/* How many regions end with the one of this name; 0 if it is not open. */
static size_t count_to_end(const struct thread *thread, uint64_t key)
{
    size_t depth = thread->state.named_depth;

    if (depth > NAMED_REGIONS_DEPTH)
        return 1;
    for (size_t count = 1; count <= depth; count++)
        if (thread->named_regions[depth - count] == key)
            return count;
    return 0;
}

void named_regions_close(uint64_t key, const struct wire_argument *arguments, size_t count)
{
    static _Atomic bool noted_no_match, noted_disorder;
    struct thread *thread = process_is_followed() ? thread_adopt() : NULL;

    if (!thread) {
        /* Counts it as lost, like its begin. */
        events_end();
        return;
    }

    size_t ends = count_to_end(thread, key);
    for (size_t i = 1; i <= ends; i++) {
        events_put_arguments(arguments, i == ends ? count : 0);
        events_end();
    }
    thread->state.named_depth -= ends;
    if (ends == 0 && !noted_no_match && !atomic_exchange(&noted_no_match, true))
        events_note(false, "the ends of some regions",
                    "the program popped a name that was not open on that thread",
                    "pop each region by the name, and on the thread, that pushed it");
    if (ends > 1 && !noted_disorder && !atomic_exchange(&noted_disorder, true))
        events_note(true, "the full length of some regions",
                    "they were still open when a region around them was popped, and ended with it",
                    "pop regions in the reverse of the order that they were pushed in");
}

void named_regions_end(const char *text, const struct wire_argument *arguments, size_t count)
{
    if (!is_only_counted(progress_depart, text))
        named_regions_close(key_of(text), arguments, count);
}
