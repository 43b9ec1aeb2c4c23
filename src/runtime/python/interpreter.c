#include "runtime/python/interpreter.h"

#include <string.h>

#include "runtime/arch/x86_64/jumps.h"
#include "runtime/events.h"
#include "runtime/exports.h"
#include "runtime/unwind/modules.h"

/* Any bytes may look like one jump. A part of a function goes back into it again and again. */
#define MIN_JUMPS_BACK 3
/* Trained builds may keep only the start under the loop's name, and have the rest elsewhere. */
#define MIN_LOOP_SIZE (16 * KIB)
/* Where _Py_DebugOffsets has this flag in every version. */
#define TOLD_FREE_THREADED 16
#define READER_NAP_NS (100 * NS_PER_US)
#define READER_PATIENCE_NS NS_PER_S

static const struct python_layout layouts[] = {
#include "format/python_layouts.def"
};

const struct python_interpreter *_Atomic python_found;
_Atomic uint32_t python_readers, python_closers;

static struct python_interpreter interpreter;
static const struct link_map *home;
static const void *home_dynamic;

/* A program that uses a library's variable has the copy of it that counts. */
static uintptr_t find_variable(const struct link_map *map, const char *name)
{
    uintptr_t copy = exports_find(_r_debug.r_map, name).address;

    return copy ? copy : exports_find(map, name).address;
}

static uintptr_t word_at(uintptr_t address)
{
    return *(const uintptr_t *)address;
}

static uint32_t find_version(const struct link_map *map)
{
    uintptr_t constant = exports_find(map, "Py_Version").address; /* from 3.11 */
    uintptr_t function = exports_find(map, "Py_GetVersion").address;
    uint32_t version = 0;

    if (constant || !function)
        return constant ? (uint32_t)word_at(constant) : 0;

    const char *text = ((const char *(*)(void))function)();
    for (int shift = 24; shift; shift -= 8) {
        uint8_t part = 0;

        for (; *text >= '0' && *text <= '9'; text++)
            part = (uint8_t)(part * 10 + *text - '0');
        text += *text == '.';
        version |= (uint32_t)part << shift;
    }
    return version;
}

static const struct python_layout *layout_of(uint32_t version)
{
    const struct python_layout *found = NULL;

    for (const struct python_layout *at = layouts; at < layouts + ARRAY_SIZE(layouts); at++)
        if (version >> 16 == (3U << 8 | at->minor) && (uint8_t)(version >> 8) >= at->first_micro)
            found = at;
    return found;
}

/* NULL if the interpreter is laid out as the table says, as far as it shows. */
static const char *find_difference(const struct python_interpreter *python, uintptr_t runtime,
                                   uintptr_t type_type)
{
    static const char differs[] = "is a build with its own layout of objects";
    const struct python_layout *layout = python->layout;

    if (layout->told[0].at && word_at(runtime + TOLD_FREE_THREADED))
        return "is a free-threaded build";
    for (const struct python_told *told = layout->told; told->at; told++)
        if (word_at(runtime + (uintptr_t)told->at) != (uintptr_t)told->value)
            return differs;
    if (word_at(python->code_type + (uintptr_t)layout->object_type) != type_type ||
        word_at(python->code_type + (uintptr_t)layout->type_basic_size) !=
            (uintptr_t)layout->code_size)
        return differs;
    return NULL;
}

static bool jumps_back(const struct eh_entry *part, struct python_code_range whole)
{
    size_t count = 0;

    for (uintptr_t at = part->start; at + CPU_FAR_JUMP_SIZE <= part->start + part->size; at++) {
        uintptr_t offset = cpu_far_jump_target(at) - whole.start;

        count += offset && offset < whole.size;
    }
    return count >= MIN_JUMPS_BACK;
}

/* A stripped file has no name for the cold part, but it has an unwind entry of its own. */
static void find_cold_parts(struct python_interpreter *python, const struct module *module)
{
    struct python_code_range hot = python->eval[0];
    size_t count = 1;

    for (uintptr_t at = hot.start; at + CPU_FAR_JUMP_SIZE <= hot.start + hot.size; at++) {
        uintptr_t target = cpu_far_jump_target(at);
        struct eh_entry part;

        if (target - module->code_start < module->code_size && !python_is_eval(python, target) &&
            count < PYTHON_EVAL_PARTS &&
            eh_frame_find(module->eh_header, module->eh_frames, target, &part) &&
            ((hot.size < MIN_LOOP_SIZE && part.size >= MIN_LOOP_SIZE) || jumps_back(&part, hot)))
            python->eval[count++] = (struct python_code_range){part.start, part.size};
    }
}

static bool is_named_python(const char *path)
{
    const char *name = path;

    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return !memcmp(name, "python", strlen("python"));
}

/* NULL, or why the interpreter cannot be read. */
static const char *describe(struct python_interpreter *python, const struct link_map *map,
                            uint32_t version)
{
    static struct module_scratch scratch;
    struct exported eval = exports_find(map, "_PyEval_EvalFrameDefault");
    uintptr_t runtime = find_variable(map, "_PyRuntime");
    struct module module;

    *python = (struct python_interpreter){
        .layout = layout_of(version),
        .version = version,
        .code_type = find_variable(map, "PyCode_Type"),
        .frame_type = find_variable(map, "PyFrame_Type"),
        .eval = {{eval.address, eval.size}},
        .this_thread =
            (uintptr_t(*)(void))exports_find(map, "PyGILState_GetThisThreadState").address,
        .main_interpreter =
            (uintptr_t(*)(void))exports_find(map, "PyInterpreterState_Main").address,
    };
    if (!python->layout)
        return "is not a version that Sonde knows";
    if (!runtime || !python->code_type || !python->frame_type || !python->this_thread ||
        !python->main_interpreter || !eval.size || !modules_find(eval.address, &module, &scratch))
        return "is a build that hides its symbols";

    const char *difference = find_difference(python, runtime, find_variable(map, "PyType_Type"));
    if (difference)
        return difference;

    const struct python_layout *layout = python->layout;
    uintptr_t finalizing = layout->runtime_finalizing != PYTHON_ABSENT
                               ? (uintptr_t)layout->runtime_finalizing
                               : word_at(runtime + (uintptr_t)layout->runtime_finalizing_told);
    python->finalizing_thread = (const uintptr_t *)(runtime + finalizing);
    python->module = module.name;
    python->is_in_library = map != _r_debug.r_map;
    python->is_in_application = map == _r_debug.r_map && !is_named_python(modules_program_path());
    python->bias = module.bias;
    python->code_start = module.code_start;
    python->code_size = module.code_size;
    find_cold_parts(python, &module);
    return NULL;
}

static void leave_note(uint32_t version, const char *reason)
{
    char why[128] = "Python ", *end = why + strlen(why);

    for (int shift = 24; shift; shift -= 8) {
        uint8_t part = (uint8_t)(version >> shift);

        if (part >= 10)
            *end++ = (char)('0' + part / 10 % 10);
        *end++ = (char)('0' + part % 10);
        *end++ = shift > 8 ? '.' : ' ';
    }
    memcpy(end, reason, strlen(reason) + 1);
    events_note(false, "Python frames in stacks", why,
                "use a standard build of CPython 3.9 to 3.14");
}

void python_look_in(const struct link_map *map)
{
    /* Every CPython defines this, even those too old to read. */
    if (!recorder.settings.python_stacks || !exports_find(map, "PyEval_EvalFrameEx").address)
        return;

    /*
     * A program that is linked with Python may yet load libpython, for a module that names it, and
     * the loader then binds every use to the program's.
     */
    if (python_found)
        return;

    uint32_t version = find_version(map);
    const char *reason = describe(&interpreter, map, version);
    if (reason) {
        leave_note(version, reason);
        return;
    }
    home = map;
    home_dynamic = map->l_ld;
    python_found = &interpreter;
}

void python_before_close(void)
{
    python_closers++;
    for (uint64_t waited_ns = 0; (int32_t)python_readers > 0; waited_ns += READER_NAP_NS) {
        /* A fork leaves behind the threads that were reading, but not their count. */
        if (waited_ns >= READER_PATIENCE_NS)
            python_readers = 0;
        sys_futex_wait(&python_readers, python_readers, READER_NAP_NS);
    }
}

void python_after_close(void)
{
    if (python_found && python_found->is_in_library && !modules_is_loaded(home, home_dynamic))
        python_found = NULL;
    python_closers--;
}
