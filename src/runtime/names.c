#include "runtime/names.h"

#include <string.h>

#include "base/hash.h"

/* Modules may go on filling the table after other names have stopped: frames need them. */
static uint32_t share_of(uint32_t capacity, uint32_t category)
{
    return capacity / 8 * (category == WIRE_CATEGORY_MODULE ? 7 : 5);
}

static uint32_t add_entry(const char *text, size_t size, uint32_t category)
{
    struct wire_control *control = recorder.control;
    uint32_t words = (uint32_t)(sizeof(struct wire_name) + size + sizeof(uint64_t)) / 8;
    uint32_t name = control->name_words_used;

    do {
        if ((uint64_t)name + words > share_of(WIRE_NAME_WORDS, category) ||
            control->name_count > share_of(WIRE_NAME_SLOTS, category))
            return 0;
    } while (!atomic_compare_exchange_weak(&control->name_words_used, &name, name + words));
    control->name_count++;

    struct wire_name *entry = names_entry(name);
    entry->size = (uint32_t)size;
    entry->category = category;
    memcpy(entry->text, text, size);
    return name;
}

uint32_t names_intern(const char *text, size_t size, uint32_t category)
{
    uint64_t hash = hash_bytes(text, size, category);
    uint32_t added = 0;

    for (uint32_t probe = 0; probe < WIRE_NAME_SLOTS; probe++) {
        _Atomic uint32_t *slot = &recorder.control->name_slots[(hash + probe) % WIRE_NAME_SLOTS];
        uint32_t name = *slot;

        if (!name) {
            added = added ? added : add_entry(text, size, category);
            if (!added || atomic_compare_exchange_strong(slot, &name, added))
                return added;
        }

        /* After a wild write, every call would else search the whole table. */
        if (name >= WIRE_NAME_WORDS)
            return 0;

        const struct wire_name *entry = names_entry(name);
        if (entry->size == size && entry->category == category && !memcmp(entry->text, text, size))
            return name;
    }
    return 0;
}
