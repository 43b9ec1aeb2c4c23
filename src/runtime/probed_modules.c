#include "runtime/probed_modules.h"

#include <string.h>

#include "format/probe_note.h"
#include "runtime/events.h"
#include "runtime/patching.h"
#include "runtime/probes.h"
#include "runtime/process.h"
#include "runtime/progress.h"
#include "runtime/python/interpreter.h"
#include "runtime/unwind/images.h"

#define MAX_MODULES 16384
#define NAP_NS (20 * NS_PER_MS)
/* The largest libraries take a while to plan; a recorder without a heartbeat is gone. */
#define PLANNING_PATIENCE_NS (300 * NS_PER_S)
#define SILENCE_PATIENCE_NS (5 * NS_PER_S)

/* In the order of the loader's list. */
static struct seen_module {
    const struct link_map *map;
    const void *dynamic;
    struct patching patching; /* a rewritten module has an image and no plan */
    uint32_t first_site;
} seen[MAX_MODULES];
static size_t seen_count;
/* The code of the modules that the program started with, which are never unloaded. */
static struct eh_span first_code[1024];
static _Atomic size_t first_count;

/* The loader has a lock of its own, so this one is only ever held against the budget. */
static _Atomic uint32_t is_locked, closing;
static _Atomic uint32_t sites_silenced;

static void lock(void)
{
    while (atomic_exchange(&is_locked, 1))
        sys_futex_wait(&is_locked, 1, 100 * NS_PER_US);
}

static bool wait_for_answer(struct wire_question *question, uint32_t ticket)
{
    uint64_t heartbeat = recorder.control->heartbeat, waited_ns = 0, silent_ns = 0;

    /* Counts naps, not the clock, which runs on while a whole job is stopped. */
    for (uint32_t answered; (answered = question->answered) != ticket;) {
        uint64_t began = sys_clock_ns(CLOCK_MONOTONIC);

        if (link_is_closed() || waited_ns > PLANNING_PATIENCE_NS ||
            !recorder.control->probes.is_served)
            return false;
        sys_futex_wait(&question->answered, answered, NAP_NS);

        uint64_t nap_ns = sys_clock_ns(CLOCK_MONOTONIC) - began;
        waited_ns += MIN(nap_ns, NAP_NS);
        silent_ns = recorder.control->heartbeat == heartbeat ? silent_ns + MIN(nap_ns, NAP_NS) : 0;
        heartbeat = recorder.control->heartbeat;
        /* No process of the job asks again until the recorder is back. */
        if (silent_ns > SILENCE_PATIENCE_NS)
            recorder.control->probes.is_served = false;
    }
    return true;
}

static bool ask(const struct seen_module *module, uint32_t name, const struct probe_note *note,
                struct wire_answer *answer)
{
    struct wire_probes *probes = &recorder.control->probes;
    struct wire_question *question = &recorder.process->question;
    uint32_t ticket = ++probes->questions;

    if (!probes->is_served)
        return false;
    question->module = name;
    question->is_executable = module->map == _r_debug.r_map;
    question->is_rewritten = note != NULL;
    question->checksum = note ? note->checksum : 0;
    question->asked = ticket;
    probes->questions++;
    sys_futex_wake(&probes->questions);

    bool is_answered = wait_for_answer(question, ticket);
    if (is_answered)
        *answer = question->answer;
    return is_answered;
}

static const struct probe_note *find_note(struct segments segments)
{
    for (const Elf64_Phdr *at = segments.items; at < segments.items + segments.count; at++) {
        if (at->p_type != PT_NOTE)
            continue;

        struct eh_span notes = modules_contents_of(segments, at);
        if (probe_note_in(notes.data, notes.size))
            return (const void *)notes.data;
    }
    return NULL;
}

/* NULL if the note leads to none. The recorder checks the rest, in the file. */
static const struct probe_header *built_in_image(struct segments segments,
                                                 const struct probe_note *note)
{
    uintptr_t start = segments.bias + note->image_address;
    const struct probe_header *image = (const void *)start;
    struct eh_span code = modules_span_holding(segments, start, PF_X);
    if (start + sizeof(*image) > code.address + code.size ||
        memcmp(image->magic, PROBE_MAGIC, sizeof(image->magic)) != 0 ||
        start + image->image_size > code.address + code.size)
        return NULL;

    const struct probe_data *data = patching_data(image);
    struct eh_span writable = modules_span_holding(segments, (uintptr_t)data, PF_W);
    return (uintptr_t)(data->words + image->sites.count) <= writable.address + writable.size ? image
                                                                                             : NULL;
}

/* Says whether any of those entries of the recorder's list was the module's. */
static bool silence(const struct seen_module *module, uint32_t from, uint32_t to)
{
    const struct probe_header *image = module->patching.image;
    bool has_any = false;

    for (uint32_t i = from; i < MIN(to, WIRE_MAX_SWITCHED_OFF); i++) {
        uint32_t index = recorder.control->probes.switched_off[i] - module->first_site;

        if (index < image->sites.count) {
            __atomic_store_n(&patching_data(image)->words[index], 0, __ATOMIC_RELAXED);
            has_any = true;
        }
    }
    return has_any;
}

static void drop_probes(struct seen_module *module)
{
    if (module->patching.image)
        images_remove(module->patching.image);
    if (module->patching.plan)
        patching_release(&module->patching);
    module->first_site = 0;
}

/* A site's label is the name of its point, and its word is the point's address. */
static void connect_points(const struct probe_header *image)
{
    const struct probe_site *sites = (const void *)((const char *)image + image->sites.offset);
    struct probe_data *data = patching_data(image);

    data->handlers[PROBE_COUNT] = (uintptr_t)cpu_probe_progress;
    for (uint32_t i = 0; i < image->sites.count; i++)
        data->words[i] =
            (uintptr_t)progress_point((const char *)image + sites[i].label, WIRE_POINT_THROUGHPUT);
}

static enum wire_outcome switch_on(struct seen_module *module, uint32_t name,
                                   const struct wire_answer *answer)
{
    struct patching *patching = &module->patching;
    enum wire_outcome outcome = patching->image ? WIRE_PROBED : patching_prepare(patching, answer);

    if (outcome != WIRE_PROBED)
        return outcome;
    if (patching->image->sites.count != answer->site_count)
        return WIRE_CODE_DIFFERS;
    if (!images_add(patching->image, patching->segments.bias, name))
        return WIRE_NO_ROOM;
    module->first_site = answer->first_site;
    if (patching->plan && recorder.settings.counts_functions) {
        connect_points(patching->image);
        return patching_apply(patching);
    }

    struct probe_data *data = patching_data(patching->image);
    probes_connect(data);
    for (uint32_t i = 0; i < answer->site_count; i++)
        __atomic_store_n(&data->words[i], answer->first_site + i, __ATOMIC_RELEASE);
    silence(module, 0, recorder.control->probes.switched_off_count);
    return patching->plan ? patching_apply(patching) : WIRE_PROBED;
}

static void take_in(struct seen_module *module, bool is_late)
{
    static struct module_scratch scratch;
    struct patching *patching = &module->patching;
    struct wire_answer answer = {0};

    if (!modules_segments_of(module->map, &patching->segments))
        return;

    const struct probe_note *note = find_note(patching->segments);
    if (!note && !recorder.settings.wants_probes)
        return;
    patching->image = note ? built_in_image(patching->segments, note) : NULL;

    uint32_t name = modules_name_of(module->map, &scratch);
    enum wire_outcome outcome =
        name && ask(module, name, note, &answer) ? WIRE_PROBED : WIRE_UNANSWERED;
    if (outcome == WIRE_PROBED && !answer.site_count)
        return;
    if (outcome == WIRE_PROBED && note && !patching->image)
        outcome = WIRE_CODE_DIFFERS;
    if (outcome == WIRE_PROBED && (note || !is_late))
        outcome = switch_on(module, name, &answer);
    if (outcome != WIRE_PROBED)
        drop_probes(module);
    else if (is_late)
        outcome = WIRE_SEEN_LATE;

    const uint64_t payload[] = {outcome, answer.first_site};
    events_put_unpaused(WIRE_MODULE, name, payload, sizeof(payload));
}

static bool still_has_probes(const struct seen_module *module)
{
    const struct patching *patching = &module->patching;

    if (patching->plan)
        return patching_is_in_place(patching);

    const struct probe_data *data =
        sys_is_readable((uintptr_t)patching->image) ? patching_data(patching->image) : NULL;
    return sys_is_readable((uintptr_t)data) && data->handlers[PROBE_CALL];
}

/* A library that is loaded again often gets the very addresses that it had. */
static bool is_same_load(const struct seen_module *module, const struct link_map *map)
{
    return module->map == map && module->dynamic == map->l_ld &&
           (!module->first_site || still_has_probes(module));
}

static bool has_init(const struct link_map *map)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_INIT)
            return true;
    return false;
}

/* The loader only ever appends to its list, so what is not where it was has gone. */
static void follow_list(void)
{
    const struct link_map *map = _r_debug.r_map;
    size_t kept = 0;
    bool is_late = seen_count != 0;

    for (size_t i = 0; i < seen_count; i++) {
        if (map && is_same_load(&seen[i], map)) {
            seen[kept++] = seen[i];
            map = map->l_next;
        } else if (seen[i].first_site) {
            drop_probes(&seen[i]);
        }
    }
    for (seen_count = kept; map && seen_count < MAX_MODULES; map = map->l_next) {
        struct seen_module *module = &seen[seen_count++];

        /* Without an _init to call us, it may be from an earlier dlopen, and running. */
        is_late = is_late && !has_init(map);
        *module = (struct seen_module){map, map->l_ld, {{0}, NULL, NULL}, 0};
        python_look_in(map);
        take_in(module, is_late);
    }
}

static void remember_first_modules(void)
{
    for (size_t i = 0; i < seen_count; i++) {
        struct segments segments = seen[i].patching.segments;

        for (const Elf64_Phdr *at = segments.items; at < segments.items + segments.count; at++) {
            if (at->p_type == PT_LOAD && (at->p_flags & PF_X) &&
                first_count < ARRAY_SIZE(first_code)) {
                first_code[first_count] =
                    (struct eh_span){NULL, at->p_memsz, segments.bias + at->p_vaddr};
                first_count++;
            }
        }
    }
}

void probed_modules_look(uintptr_t caller)
{
    /* These are started without the loader's lock, so by now its list may be changing. */
    for (size_t i = 0; i < first_count; i++)
        if (caller - first_code[i].address < first_code[i].size)
            return;
    if (!process_is_followed() || !recorder.process)
        return;
    lock();
    follow_list();
    if (!first_count)
        remember_first_modules();
    is_locked = 0;
}

void probed_modules_before_close(void)
{
    closing++;
    python_before_close();
    if (probes_are_active) {
        lock();
        is_locked = 0;
    }
}

void probed_modules_after_close(void)
{
    if (!link_is_closed() && gate_state() != GATE_UNKNOWN) {
        size_t kept = 0;

        lock();
        for (size_t i = 0; i < seen_count; i++) {
            if (!i || modules_is_loaded(seen[i].map, seen[i].dynamic))
                seen[kept++] = seen[i];
            else if (seen[i].first_site)
                drop_probes(&seen[i]);
        }
        seen_count = kept;
        is_locked = 0;
    }
    python_after_close();
    closing -= closing != 0;
}

void probed_modules_heed_budget(void)
{
    uint32_t count = recorder.control->probes.switched_off_count;

    if (likely(count == sites_silenced) || is_locked || closing)
        return;

    uint64_t mask = sys_block_signals(), began = link_tick();
    if (!atomic_exchange(&is_locked, 1)) {
        bool is_safe = !closing;

        for (const struct seen_module *at = seen; is_safe && at < seen + seen_count; at++)
            if (at->first_site && (at == seen || modules_is_loaded(at->map, at->dynamic)) &&
                still_has_probes(at) && silence(at, sites_silenced, count) && at->patching.plan)
                patching_undo_silent(&at->patching);
        if (is_safe)
            sites_silenced = count;
        is_locked = 0;
    }
    local.thread->state.slot->cost_ticks += link_tick() - began;
    sys_restore_signals(mask);
}

void probed_modules_restart_alone(void)
{
    is_locked = closing = 0;
}
