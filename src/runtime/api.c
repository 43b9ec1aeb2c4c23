/* <sonde.h> under the profiler. Being preloaded, these come before libsonde's. */
#include <sonde.h>

#include "runtime/events.h"
#include "runtime/names.h"
#include "runtime/process.h"
#include "runtime/progress.h"

#define RECENT_NAMES 1024

/* By the address of the caller's string, which may since have changed: a hit is only a guess. */
static _Atomic uint32_t recent[RECENT_NAMES];

static inline bool is_same_text(const char *a, const char *b)
{
    for (; *a == *b; a++, b++)
        if (!*a)
            return true;
    return false;
}

static inline uint32_t user_name(const char *text)
{
    text = likely(text) ? text : "(null)";

    _Atomic uint32_t *slot =
        &recent[((uintptr_t)text * 0x9e3779b97f4a7c15ULL >> 40) % RECENT_NAMES];
    uint32_t name = atomic_load_explicit(slot, memory_order_acquire);
    if (likely(name && is_same_text(text, names_entry(name)->text)))
        return name;
    name = events_name(text, CATEGORY_USER);
    if (name >= WIRE_NAME_FIRST)
        atomic_store_explicit(slot, name, memory_order_release);
    return name;
}

EXPORT void sonde_push(const char *name)
{
    events_begin(user_name(name));
}

EXPORT void sonde_pop(void)
{
    events_end();
}

EXPORT void sonde_push_site(struct sonde_site *site)
{
    uint32_t name = __atomic_load_n(&site->id, __ATOMIC_RELAXED);

    if (unlikely(!name)) {
        name = events_name(site->name, CATEGORY_USER);
        if (name >= WIRE_NAME_FIRST)
            __atomic_store_n(&site->id, name, __ATOMIC_RELAXED);
    }
    events_begin(name);
}

EXPORT void sonde_mark(const char *name)
{
    events_put(WIRE_MARK, user_name(name), NULL, 0);
}

EXPORT void sonde_counter(const char *name, double value)
{
    events_put(WIRE_VALUE, user_name(name), &value, sizeof(value));
}

EXPORT void sonde_progress(const char *name)
{
    progress_mark(name ? name : "(null)");
}

EXPORT void sonde_pause(void)
{
    process_set_paused(true);
}

EXPORT void sonde_resume(void)
{
    process_set_paused(false);
}
