#include "analysis/sites.h"

#include "base/hash.h"

/* Only a damaged recording has more functions with one name. */
#define MOST_NAMESAKES 4096

static size_t size_without_cold(const char *symbol)
{
    const char *cold = strstr(symbol, " [clone .cold");

    cold = cold ? cold : strstr(symbol, ".cold");
    return cold ? (size_t)(cold - symbol) : strlen(symbol);
}

static uint64_t key_of(const char *module, const char *symbol)
{
    const char *file = basename(module);

    return hash_bytes(symbol, size_without_cold(symbol), hash_bytes(file, strlen(file), 0));
}

/* A compiler's clones of a function or a loop, and the copies of one in a header, are one. */
static uint64_t identity_of(const struct site *site, const char *name)
{
    bool goes_by_line = site->line && site->kind != PROBE_SITE_COVERED_BLOCK;
    const uint64_t facts[] = {
        (uintptr_t)site->module, (uintptr_t)name, site->kind,
        (uintptr_t)site->file,   site->line,      goes_by_line ? 0 : site->address};

    return hash_bytes(facts, sizeof(facts), 0);
}

uint32_t sites_add(struct run *run, struct site_index *index, uint32_t named, struct site site)
{
    struct label label = run->labels.items[named];
    uint64_t identity = identity_of(&site, label.name);
    uint32_t id = map_get(&run->site_ids, identity);

    if (!id) {
        label.site = must_calloc(1, sizeof(site));
        *label.site = site;
        id = (uint32_t)vec_push(&run->labels, label);
        map_put(&run->site_ids, identity, id);
    }
    if (site.kind == PROBE_SITE_FUNCTION && !*vec_at(&index->earlier, id)) {
        uint64_t key = key_of(site.module, site.function);
        uint32_t earlier = map_get(&index->latest, key);

        /* The first of a name leads to itself, which also marks it as known. */
        index->earlier.items[id] = earlier ? earlier : id;
        map_put(&index->latest, key, id);
    }
    return id;
}

uint32_t sites_find(const struct run *run, const struct site_index *index, const char *module,
                    const char *symbol, uint64_t address)
{
    uint32_t id = index->latest.count ? map_get(&index->latest, key_of(module, symbol)) : 0;
    uint32_t nearest = id;

    /* Of static functions with one name, it is the last that starts before the address. */
    for (int step = 0; id && index->earlier.items[id] != id && step < MOST_NAMESAKES; step++) {
        id = index->earlier.items[id];
        if (address - run->labels.items[id].site->address <
            address - run->labels.items[nearest].site->address)
            nearest = id;
    }
    return nearest;
}

void site_index_free(struct site_index *index)
{
    map_free(&index->latest);
    vec_free(&index->earlier);
}
