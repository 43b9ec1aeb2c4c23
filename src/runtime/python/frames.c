#include "runtime/python/frames.h"

#include "runtime/python/code.h"

/* Before 3.11, how many of the innermost frames are checked. */
#define SUSPECT_FRAMES 3
#define INSTRUCTION_SIZE 2
#define MAX_STEPS ((size_t)4 * UNWIND_PYTHON_FRAMES)

struct reader {
    const struct python_interpreter *python;
    struct unwinder *unwinder;
    uintptr_t readable_pages[32];
};

static bool page_is_readable(struct reader *reader, uintptr_t address)
{
    uintptr_t page = address / CPU_PAGE_SIZE;
    uintptr_t *known = &reader->readable_pages[page % ARRAY_SIZE(reader->readable_pages)];

    if (!page || (*known != page && !sys_is_readable(address)))
        return false;
    *known = page;
    return true;
}

static bool can_read(struct reader *reader, uintptr_t address, size_t size)
{
    const struct stack_memory *stack = &reader->unwinder->memory;

    if (address % sizeof(uintptr_t))
        return false;
    if (address - stack->start < stack->size && address + size - stack->start <= stack->size)
        return true;
    return page_is_readable(reader, address) && page_is_readable(reader, address + size - 1);
}

/* A freed object has a pointer or 0 where its count was. Flags may be in the highest 16 bits. */
static bool is_alive(uintptr_t object)
{
    uintptr_t count = python_word(object, 0);

    return (uint32_t)count && !(uint16_t)(count >> 32);
}

/* A stale frame may lead to any number of others, so no depth makes its code safe to read. */
static bool is_code(struct reader *reader, uintptr_t code)
{
    const struct python_layout *layout = reader->python->layout;
    size_t size = (size_t)MAX(MAX(layout->code_instructions, layout->code_lines + 8),
                              layout->code_version + 4);

    return can_read(reader, code, size) &&
           python_word(code, layout->object_type) == reader->python->code_type && is_alive(code);
}

/* Before 3.11 a frame is an object, which is whole for as long as it is on the chain. */
static bool walk_objects(struct reader *reader, uintptr_t frame, struct python_walk *walk)
{
    const struct python_layout *layout = reader->python->layout;
    struct unwinder *unwinder = reader->unwinder;

    for (; frame && walk->count < UNWIND_PYTHON_FRAMES; walk->entries++) {
        if ((walk->count < SUSPECT_FRAMES &&
             !can_read(reader, frame, (size_t)layout->frame_instruction + sizeof(int32_t))) ||
            python_word(frame, layout->object_type) != reader->python->frame_type)
            return false;

        int64_t offset = python_int(frame, layout->frame_instruction);
        unwinder->python_frames[walk->count++] =
            python_code_frame(reader->python, python_word(frame, layout->frame_code),
                              layout->minor == 9 ? offset : offset * INSTRUCTION_SIZE,
                              &unwinder->scratch) |
            PYTHON_FRAME_IS_ENTRY;
        frame = python_word(frame, layout->frame_previous);
    }
    walk->is_cut = frame != 0;
    return true;
}

static bool add_frame(struct reader *reader, uintptr_t frame, struct python_walk *walk)
{
    const struct python_layout *layout = reader->python->layout;
    uintptr_t code =
        python_word(frame, layout->frame_code) & ~(uintptr_t)MAX(layout->code_tag_bits, 0);

    if (!is_code(reader, code))
        return false;

    int64_t offset = (int64_t)(python_word(frame, layout->frame_instruction) - code -
                               (uintptr_t)layout->code_instructions);
    if (offset < -INSTRUCTION_SIZE ||
        offset > (int64_t)python_word(code, layout->object_size) * INSTRUCTION_SIZE)
        return false;
    /* As in a traceback, a frame that has not started is left out. Trampolines never start. */
    if (python_byte(frame, layout->frame_owner) == layout->owner_generator ||
        offset >= (int64_t)python_int(code, layout->code_first_traceable) * INSTRUCTION_SIZE)
        reader->unwinder->python_frames[walk->count++] =
            python_code_frame(reader->python, code, offset, &reader->unwinder->scratch);
    return true;
}

static void mark_entry(struct reader *reader, struct python_walk *walk)
{
    uint64_t *frames = reader->unwinder->python_frames;

    if (walk->count && !(frames[walk->count - 1] & PYTHON_FRAME_IS_ENTRY)) {
        frames[walk->count - 1] |= PYTHON_FRAME_IS_ENTRY;
        walk->entries++;
    }
}

static bool walk_records(struct reader *reader, uintptr_t frame, struct python_walk *walk)
{
    const struct python_layout *layout = reader->python->layout;
    bool is_shim = true;

    /* The steps are bounded too, since a stale chain may be a loop. */
    for (size_t steps = 0; frame && walk->count < UNWIND_PYTHON_FRAMES; steps++) {
        if (steps > MAX_STEPS || !can_read(reader, frame, (size_t)layout->frame_size))
            return false;

        is_shim = layout->owner_shim >= 0 &&
                  python_byte(frame, layout->frame_owner) >= layout->owner_shim;
        /* The innermost frame may be on its way in or out, and its callers are still good. */
        if (!is_shim && !add_frame(reader, frame, walk) && steps)
            return false;
        if (is_shim || (layout->frame_is_entry >= 0 && python_byte(frame, layout->frame_is_entry)))
            mark_entry(reader, walk);
        frame = python_word(frame, layout->frame_previous);
    }
    mark_entry(reader, walk);
    /* A generator that yields forgets its caller a moment before it leaves the chain. */
    walk->is_cut = frame || (layout->owner_shim >= 0 && !is_shim);
    return true;
}

static bool walk_from(struct reader *reader, uintptr_t frame, struct python_walk *walk)
{
    *walk = (struct python_walk){0};
    return reader->python->layout->minor >= 11 ? walk_records(reader, frame, walk)
                                               : walk_objects(reader, frame, walk);
}

HOT struct python_walk python_frames_read(const struct python_interpreter *python,
                                          uintptr_t thread_state, struct unwinder *unwinder)
{
    const struct python_layout *layout = python->layout;
    struct reader reader = {.python = python, .unwinder = unwinder};
    struct python_walk walk, none = {0};

    if (layout->thread_cframe < 0)
        return walk_from(&reader, python_word(thread_state, layout->thread_frame), &walk) ? walk
                                                                                          : none;

    /* The loop links its record in before it fills it, and then its caller's has the frames. */
    uintptr_t record = python_word(thread_state, layout->thread_cframe);
    size_t size = (size_t)MAX(layout->cframe_frame, layout->cframe_previous) + sizeof(uintptr_t);
    for (int tries = 0; tries < 2 && can_read(&reader, record, size); tries++) {
        if (walk_from(&reader, python_word(record, layout->cframe_frame), &walk) && walk.count)
            return walk;
        record = python_word(record, layout->cframe_previous);
    }
    return none;
}
