#include "runtime/python/merge.h"

#include "runtime/python/frames.h"

/* Stands for a native call of the interpreter's loop. No module has this name. */
#define LOOP_FRAME UINT64_MAX

/* Leaves the frames of other code, and a LOOP_FRAME for each loop. Counts those. */
static size_t drop_glue(const struct python_interpreter *python, struct unwinder *unwinder,
                        bool is_whole)
{
    size_t kept = 0, loops = 0;

    for (size_t i = 0; i < unwinder->frame_count; i++) {
        uint64_t frame = unwinder->frames[i];
        /* The time of a probe in a patched interpreter is not the program's. */
        bool is_interpreter =
            frame >> WIRE_ADDRESS_BITS == python->module && !(frame & WIRE_FRAME_IN_PROBE);
        bool is_root = is_whole && i + 1 == unwinder->frame_count;

        if (is_interpreter && python_is_eval(python, python->bias + (frame & WIRE_ADDRESS_MASK))) {
            unwinder->frames[kept++] = LOOP_FRAME;
            loops++;
        } else if (!is_interpreter || is_root || python->is_in_application) {
            unwinder->frames[kept++] = frame;
        }
    }
    unwinder->frame_count = kept;
    return loops;
}

/* Each loop gives way to the frames that it runs, from the leaf outwards. */
static bool merge(const struct python_interpreter *python, struct unwinder *unwinder,
                  struct python_walk walk, bool is_whole)
{
    size_t loops = drop_glue(python, unwinder, is_whole), count = 0, taken = 0;
    size_t native_count = MIN(unwinder->frame_count, WIRE_MAX_FRAMES - walk.count);
    uint64_t *frames = unwinder->frames, *native = frames + walk.count;
    /* The innermost loop has no frame while it starts and ends. */
    bool skips_one = is_whole && !walk.is_cut && !walk.is_nested && loops == walk.entries + 1;

    /* Before 3.11, a generator that passes an exception on is not linked to its caller. */
    walk.is_cut |= !walk.is_nested && loops > walk.entries + 1;
    is_whole &= native_count == unwinder->frame_count;
    /* Volatile, or the compiler would call a memmove, which the program may have replaced. */
    for (size_t i = native_count; i--;)
        ((volatile uint64_t *)native)[i] = frames[i];
    for (size_t i = 0; i < native_count && !(walk.is_cut && taken == walk.count); i++) {
        if (native[i] != LOOP_FRAME) {
            frames[count++] = native[i];
            continue;
        }
        loops--;
        for (bool is_done = skips_one; !is_done && taken < walk.count; taken++) {
            frames[count++] = unwinder->python_frames[taken] & ~PYTHON_FRAME_IS_ENTRY;
            is_done = loops && unwinder->python_frames[taken] & PYTHON_FRAME_IS_ENTRY;
        }
        skips_one = false;
    }
    /* The native walk ended before it reached a loop, as it may in generated code. */
    while (taken < walk.count)
        frames[count++] = unwinder->python_frames[taken++] & ~PYTHON_FRAME_IS_ENTRY;
    unwinder->frame_count = count;
    return is_whole && !walk.is_cut;
}

HOT bool unwind_with_python(struct unwinder *unwinder, struct stack_bounds bounds)
{
    bool is_whole = unwind(unwinder, bounds);
    const struct python_interpreter *python = python_hold();
    struct python_walk walk = {0};

    if (!python)
        return is_whole;

    uintptr_t thread_state = python_thread_state(python);
    if (thread_state) {
        walk = python_frames_read(python, thread_state, unwinder);
        walk.is_nested = python_is_in_subinterpreter(python, thread_state);
    }
    python_release(python);
    return walk.count ? merge(python, unwinder, walk, is_whole) : is_whole;
}
