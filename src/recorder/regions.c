#include "recorder/regions.h"

bool regions_is_wanted(struct session *session, const struct thread *thread, uint32_t label,
                       uint64_t tick)
{
    if (!gpu_filter_allows(&session->collection.gpu, label))
        return false;
    /* Our threads, and those that a vendor starts for us, take locks too. */
    if (unlikely(thread->is_ours) && session->catalog.categories.items[label] == CATEGORY_PTHREAD)
        return false;
    if (!session->collection.filters_events)
        return true;
    if (session->collection.is_left_out[session->catalog.categories.items[label]])
        return false;
    if (session->collection.is_in_cpu_time)
        return collection_is_open(&session->collection.events,
                                  seconds_of_ns(readings_process_cpu_ns(thread)));
    return session_is_open(session, &session->collection.events, tick);
}

/* What the thread sent ahead of the begin, end or mark that is about to be written. */
static void write_arguments(struct session *session, const struct thread *thread)
{
    vec_each (argument, &thread->arguments) {
        const uint64_t fields[] = {[ARGUMENT_LABEL] = argument->label,
                                   [ARGUMENT_TYPE] = argument->type,
                                   [ARGUMENT_VALUE] = argument->field};

        writer_ready_track(&session->writer, thread->track);
        writer_put_event(&session->writer, EVENT_ARGUMENT, thread->last_tick, fields,
                         ARRAY_SIZE(fields));
    }
}

static void forget_reading(struct thread *thread)
{
    if (thread->readings)
        thread->readings->is_pending = false;
}

static void forget_extras(struct thread *thread)
{
    thread->arguments.count = 0;
    forget_reading(thread);
}

void regions_write_instant(struct session *session, struct thread *thread, enum event_kind kind,
                           uint32_t label, uint64_t value_field)
{
    if (regions_is_wanted(session, thread, label, thread->last_tick)) {
        write_arguments(session, thread);
        WRITER_EVENT(&session->writer, thread->track, kind,
                     thread->last_tick, [VALUE_LABEL] = label, [VALUE_BITS] = value_field);
    }
    forget_extras(thread);
}

static struct open_region *innermost(const struct thread *thread)
{
    return thread->open_regions.count ? vec_last(&thread->open_regions) : NULL;
}

static uint64_t depth_of(const struct open_region *region)
{
    return region->place >> WIRE_SITE_BITS;
}

static uint32_t site_of(const struct open_region *region)
{
    return region->place & WIRE_SITE_MASK;
}

static void push(struct thread *thread, uint64_t place, uint32_t label, enum region_state state,
                 bool is_loop)
{
    bool is_awaited = thread->open_regions.count && vec_last(&thread->open_regions)->has_ended;

    vec_push(&thread->open_regions,
             (struct open_region){place, thread->last_tick, label, (uint8_t)state,
                                  .is_plain = state == REGION_SHOWN && !is_awaited,
                                  .is_loop = is_loop});
}

static void push_own(struct thread *thread, uint32_t label, enum region_state state)
{
    uint64_t depth = thread->open_regions.count ? depth_of(vec_last(&thread->open_regions)) : 0;

    push(thread, wire_place(depth, 0), label, state, false);
}

static void pop(struct session *session, struct thread *thread, enum region_end how)
{
    const struct open_region *region = &thread->open_regions.items[--thread->open_regions.count];

    if (region->state != REGION_SHOWN)
        return;
    readings_end_region(session, thread);
    if (!site_of(region))
        write_arguments(session, thread);
    /* A function that exit or pthread_exit leaves has come to a true end. */
    if (site_of(region) && how == REGION_LEFT_OPEN)
        how = REGION_CLOSED;
    WRITER_EVENT(&session->writer, thread->track, EVENT_END, thread->last_tick, [END_HOW] = how);
}

static void pop_ended(struct session *session, struct thread *thread, enum region_end how)
{
    while (innermost(thread) && innermost(thread)->has_ended)
        pop(session, thread, how);
}

static void note_crossing(struct session *session, const struct open_region *region)
{
    if (session->has_noted_crossing)
        return;

    char *what =
        must_format("exact times of functions such as %s", sites_name(session, site_of(region)));
    catalog_note(&session->catalog, false, what,
                 "one of the program's own regions begins or ends in them, but not both",
                 "leave them out of the traced functions; the regions' times are right");
    session->has_noted_crossing = true;
    free(what);
}

void regions_begin(struct session *session, struct thread *thread, uint32_t label,
                   struct call_details call)
{
    enum region_state state =
        !label || !regions_is_wanted(session, thread, label, thread->last_tick) ? REGION_HIDDEN
        : thread->open_regions.count >= MAX_OPEN_REGIONS                        ? REGION_DROPPED
                                                                                : REGION_SHOWN;

    if (likely(state == REGION_SHOWN)) {
        readings_begin_region(thread);
        write_arguments(session, thread);
        WRITER_EVENT(&session->writer, thread->track, EVENT_BEGIN,
                     thread->last_tick, [BEGIN_LABEL] = label, [BEGIN_FLOW] = call.flow,
                     [BEGIN_BYTES] = call.bytes, [BEGIN_STACK] = call.stack);
    }
    push_own(thread, label, state);
    session->dropped += state == REGION_DROPPED;
    forget_extras(thread);
}

/* How many are open up to the innermost of the program's own; 0 if none is. */
static size_t count_to_own(const struct thread *thread)
{
    size_t count = thread->open_regions.count;

    while (count && site_of(&thread->open_regions.items[count - 1]))
        count--;
    return count;
}

/* The program's region must not change with what is traced, so a function gives way. */
static void end_functions_inside(struct session *session, struct thread *thread, size_t count,
                                 enum region_end how)
{
    if (count < thread->open_regions.count && how == REGION_CLOSED)
        note_crossing(session, innermost(thread));
    while (thread->open_regions.count > count)
        pop(session, thread, how);
}

void regions_add_exchange(struct session *session, struct thread *thread,
                          const struct exchange *exchange, bool is_last)
{
    size_t count = count_to_own(thread);
    enum region_state state = count ? thread->open_regions.items[count - 1].state : REGION_HIDDEN;

    session->dropped += state == REGION_DROPPED;
    if (state != REGION_SHOWN)
        return;
    if (is_last)
        end_functions_inside(session, thread, count, REGION_CLOSED);
    writer_add_exchange(&session->writer, thread->track, thread->last_tick, exchange);
}

/* An END with none open, as in the child of a fork, does nothing. */
enum region_state regions_end(struct session *session, struct thread *thread, enum region_end how)
{
    size_t count = count_to_own(thread);
    enum region_state state = count ? thread->open_regions.items[count - 1].state : REGION_HIDDEN;

    if (count) {
        end_functions_inside(session, thread, count, how);
        pop(session, thread, how);
    }
    pop_ended(session, thread, how);
    forget_extras(thread);
    return state;
}

/* Keeps recorded + lost = emitted: an end that we supply is not lost, and one that we hide is. */
void regions_bridge_gap(struct session *session, struct thread *thread, struct wire_gap gap)
{
    forget_extras(thread);
    for (uint64_t i = 0; i < gap.ended && count_to_own(thread); i++)
        session->dropped -= regions_end(session, thread, REGION_CUT) == REGION_SHOWN;
    for (uint64_t i = 0; i < gap.begun && thread->open_regions.count < MAX_OPEN_REGIONS; i++)
        push_own(thread, 0, REGION_DROPPED);
}

void regions_end_all(struct session *session, struct thread *thread, enum region_end how)
{
    while (thread->open_regions.count) {
        pop(session, thread, how);
        forget_extras(thread);
    }
}

static void mark_ended(struct thread *thread, size_t index)
{
    struct open_region *regions = thread->open_regions.items;

    regions[index].has_ended = true;
    regions[index].is_plain = false;
    if (index + 1 < thread->open_regions.count)
        regions[index + 1].is_plain = false;
}

/* Ends the probes' regions from that index on. One with a region of the program's in it waits. */
static void end_from(struct session *session, struct thread *thread, size_t index)
{
    struct open_region *regions = thread->open_regions.items;
    uint64_t depth = index ? depth_of(&regions[index - 1]) : 0;

    while (thread->open_regions.count > index && site_of(innermost(thread)))
        pop(session, thread, REGION_CLOSED);
    for (size_t i = index; i < thread->open_regions.count; i++) {
        if (site_of(&regions[i]) && !regions[i].has_ended) {
            note_crossing(session, &regions[i]);
            mark_ended(thread, i);
        }
        regions[i].place = wire_place(depth, site_of(&regions[i]));
    }
    pop_ended(session, thread, REGION_CLOSED);
}

/* The index of the outermost region with at least that rank, or the count if there is none. */
static size_t first_from_rank(const struct thread *thread, uint64_t rank)
{
    size_t index = thread->open_regions.count;

    for (; index; index--) {
        uint64_t depth = depth_of(&thread->open_regions.items[index - 1]);

        if (!depth || stacks_rank(&thread->stacks, depth) < rank)
            break;
    }
    return index;
}

/* The index of the region that an exit belongs to, or SIZE_MAX if it is not open here. */
static size_t find_exit(const struct thread *thread, uint64_t depth, uint32_t site)
{
    const struct open_region *regions = thread->open_regions.items;
    size_t count = thread->open_regions.count;
    size_t first = first_from_rank(thread, stacks_rank(&thread->stacks, depth));

    for (size_t i = first; i < count; i++)
        if (!regions[i].has_ended && site_of(&regions[i]) == site &&
            (regions[i].is_loop || depth_of(&regions[i]) == depth))
            return i;
    /* With alloca, a loop ends deeper than it began. */
    while (first && !site_of(&regions[first - 1]))
        first--;
    return first && regions[first - 1].is_loop && !regions[first - 1].has_ended &&
                   site_of(&regions[first - 1]) == site
               ? first - 1
               : SIZE_MAX;
}

static bool has_position(enum wire_kind kind, uint64_t place)
{
    return kind == WIRE_LEFT ||
           (kind <= WIRE_LOOP_END && (place & WIRE_SITE_MASK) >= WIRE_SITE_FIRST);
}

void regions_before_probe(struct session *session, struct thread *thread, enum wire_kind kind,
                          uint64_t place)
{
    struct stacks *stacks = &thread->stacks;

    if (!stacks->size && kind != WIRE_LEAVING)
        stacks_start(stacks, thread->slot, place >> WIRE_SITE_BITS);
    if (!has_position(kind, place))
        return;

    uint64_t depth = regions_depth_of(stacks, kind, place), rank = stacks_rank(stacks, depth);
    size_t own = wire_kind_ends(kind) ? find_exit(thread, depth, place & WIRE_SITE_MASK) : SIZE_MAX;
    end_from(session, thread, own != SIZE_MAX ? own + 1 : first_from_rank(thread, rank));
    stacks_see(stacks, depth);
}

void regions_before_sample(struct session *session, struct thread *thread, uint64_t position)
{
    const struct stacks *stacks = &thread->stacks;
    uint64_t rank = stacks->size ? stacks_rank(stacks, stacks_depth(stacks, position)) : UINT64_MAX;

    /* It may have come on the way from one context to another, or in the last steps of a loop. */
    if (rank >= STACKS_AWAY || thread->is_switching)
        return;

    size_t first = first_from_rank(thread, rank + 1);
    while (first < thread->open_regions.count && (thread->open_regions.items[first].is_loop ||
                                                  !site_of(&thread->open_regions.items[first])))
        first++;
    end_from(session, thread, first);
}

static void begin_probed(struct session *session, struct thread *thread, uint32_t label,
                         uint64_t place, bool is_loop)
{
    if (!regions_is_wanted(session, thread, label, thread->last_tick))
        return;
    if (thread->open_regions.count >= MAX_OPEN_REGIONS) {
        session->dropped += 2;
        return;
    }
    readings_begin_region(thread);
    WRITER_EVENT(&session->writer, thread->track, EVENT_BEGIN,
                 thread->last_tick, [BEGIN_LABEL] = label);
    push(thread, place, label, REGION_SHOWN, is_loop);
}

static void end_probed(struct session *session, struct thread *thread, uint64_t depth,
                       uint32_t site)
{
    size_t index = find_exit(thread, depth, site);

    if (index == SIZE_MAX)
        return;
    if (thread->budget.is_watched)
        budget_see_end(&session->budget, site,
                       thread->last_tick - thread->open_regions.items[index].tick);
    end_from(session, thread, index);
}

static void jump(struct session *session, struct thread *thread, uint64_t depth)
{
    end_from(session, thread, first_from_rank(thread, stacks_rank(&thread->stacks, depth)));
    stacks_see(&thread->stacks, depth);
}

/* A context that is left may go on elsewhere, or never, so its functions end here. */
static void switch_context(struct session *session, struct thread *thread, uint64_t depth)
{
    end_from(session, thread, first_from_rank(thread, STACKS_AWAY));
    stacks_switch(&thread->stacks, depth);
    jump(session, thread, depth);
}

static bool take_hint(struct session *session, struct thread *thread, enum wire_kind kind,
                      uint64_t place)
{
    uint64_t depth = regions_depth_of(&thread->stacks, kind, place);

    if (kind == WIRE_JUMP)
        jump(session, thread, depth);
    else if (kind == WIRE_SWITCH)
        switch_context(session, thread, depth);
    else if (kind == WIRE_COROUTINE_STACK)
        stacks_add_coroutine(&thread->stacks, place);
    else if (kind == WIRE_SIGNAL_STACK)
        stacks_set_signal(&thread->stacks, place);
    thread->is_switching |= kind == WIRE_SWITCH;
    return kind <= WIRE_SIGNAL_STACK;
}

bool regions_take_probe(struct session *session, struct thread *thread, enum wire_kind kind,
                        uint64_t place)
{
    uint32_t site = place & WIRE_SITE_MASK;

    if (kind > WIRE_COUNT)
        return take_hint(session, thread, kind, place);
    session->probe_event_count++;
    if (site < WIRE_SITE_FIRST) {
        if (site == WIRE_SITE_TRIAL)
            cost_see_trial(session, thread, kind);
        forget_reading(thread);
        return true;
    }

    /* An exit alone, as in a pause, is no reason to define its site. */
    uint32_t label =
        wire_kind_ends(kind) && site < session->sites.labels.count ? 1 : sites_label(session, site);
    uint64_t depth = regions_depth_of(&thread->stacks, kind, place);
    if (!label)
        return false;
    if (session->sites.labels.items[site] == SITE_IS_OFF) {
        forget_reading(thread);
        return true;
    }
    budget_see_event(session, thread, site);
    thread->is_switching &= kind == WIRE_COUNT;
    if (wire_kind_ends(kind))
        end_probed(session, thread, depth, site);
    else if (kind != WIRE_COUNT)
        begin_probed(session, thread, label, wire_place(depth, site), kind == WIRE_LOOP_BEGIN);
    else if (regions_is_wanted(session, thread, label, thread->last_tick))
        WRITER_EVENT(&session->writer, thread->track, EVENT_MARK,
                     thread->last_tick, [MARK_LABEL] = label);
    forget_reading(thread);
    return true;
}

bool regions_end_ahead(struct session *session, struct thread *thread, enum wire_kind kind,
                       uint64_t place)
{
    const struct open_region *region = innermost(thread);

    if (!region || kind != WIRE_RETURN || !site_of(region) ||
        region->place !=
            wire_place(regions_depth_of(&thread->stacks, kind, place), place & WIRE_SITE_MASK))
        return false;
    note_crossing(session, region);
    end_from(session, thread, thread->open_regions.count - 1);
    return true;
}

void regions_end_silenced(struct session *session, struct thread *thread)
{
    for (size_t i = 0; i < thread->open_regions.count; i++) {
        uint32_t site = site_of(&thread->open_regions.items[i]);

        if (site && session->sites.labels.items[site] == SITE_IS_OFF)
            mark_ended(thread, i);
    }
    pop_ended(session, thread, REGION_CLOSED);
}
