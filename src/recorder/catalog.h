/* Gives each name, address and call stack an id, and defines it in the recording on first use. */
#pragma once

#include "base/strset.h"
#include "format/wire.h"
#include "format/writer.h"
#include "recorder/naming.h"

/* Frames that stand for no code. */
enum special_frame {
    FRAME_UNKNOWN,
    FRAME_TRUNCATED,
    FRAME_OFF_CPU,
    FRAME_PROBES,
    FRAME_OTHER_THREAD,
    SPECIAL_FRAMES
};

struct catalog_module {
    uint32_t id;
    const char *path, *build_id;
    bool is_ours, was_asked_for;
    uint32_t python_name, first_line; /* set if it is no file but one Python function */
};

#define CALL_SITE_BITS 10

/* What a name called from a frame was last found to be. */
struct call_site {
    uint64_t frame;
    uint32_t name, label, stack;
};

struct catalog {
    struct writer *writer;
    const struct wire_control *control;
    struct naming *naming;
    bool keep_inlines;
    struct strset strings;
    struct map labels, locations, stacks, notes[2] /* by is_loss */, shapes, origins;
    id_vec by_wire_name;   /* labels */
    struct map module_ids; /* by wire name */
    VEC(struct catalog_module) modules;
    id_vec categories, names; /* by label */
    id_vec callers;           /* by stack */
    uint32_t label_count, location_count, stack_count, special[SPECIAL_FRAMES];
    struct map placed_labels, communicators;
    struct call_site call_sites[1 << CALL_SITE_BITS];
};

uint32_t catalog_string(struct catalog *catalog, const char *text);
/* The text ends at `size` or at its first NUL. Kernel names are demangled. */
uint32_t catalog_label(struct catalog *catalog, const char *text, size_t size, uint32_t category,
                       const char *unit);
/* A label of its own, even if another has that name. */
uint32_t catalog_fresh_label(struct catalog *catalog, const char *text, uint32_t category);
uint32_t catalog_counter_label(struct catalog *catalog, const struct wire_counter *counter);
bool catalog_has_label(struct catalog *catalog, const char *text, uint32_t category);
/* A private copy of a name's text, or NULL if the name makes no sense. Any thread may call it. */
char *catalog_read_wire_name(const struct wire_control *control, uint32_t name, uint32_t *category);
uint32_t catalog_add_wire_label(struct catalog *catalog, uint32_t name);

static inline uint32_t catalog_wire_label(struct catalog *catalog, uint32_t name)
{
    if (likely(name < catalog->by_wire_name.count && catalog->by_wire_name.items[name]))
        return catalog->by_wire_name.items[name];
    return catalog_add_wire_label(catalog, name);
}

static inline struct call_site *catalog_call_site(struct catalog *catalog, uint32_t name,
                                                  uint64_t frame)
{
    return &catalog->call_sites[(frame + ((uint64_t)name << 20)) * 0x9e3779b97f4a7c15 >>
                                (64 - CALL_SITE_BITS)];
}

/* The label for the calls from one stack, if its category is named by place; else `label`. */
uint32_t catalog_placed_label(struct catalog *catalog, uint32_t label, uint32_t stack);

/* Frames are leaf first. `pid` is a process that has their modules loaded, or 0. */
uint32_t catalog_stack(struct catalog *catalog, const uint64_t *frames, size_t count,
                       bool truncated, int pid);
/* The same, for a stack that our own code took, which is no part of it. */
uint32_t catalog_stack_of_call(struct catalog *catalog, const uint64_t *frames, size_t count,
                               bool truncated, int pid);
uint32_t catalog_special_stack(struct catalog *catalog, enum special_frame frame);

/* Whether `stack` was taken during the call at the leaf of `call`. */
bool catalog_stack_is_inside(const struct catalog *catalog, uint32_t stack, uint32_t call);

/* 0 if the slice has nothing that a shape holds. */
uint32_t catalog_shape(struct catalog *catalog, const struct wire_slice *slice);
/* The origin that adds one field to `parent`. */
uint32_t catalog_origin(struct catalog *catalog, uint32_t parent, enum origin_field field,
                        uint32_t value);

/* Each different note is written once. */
void catalog_note(struct catalog *catalog, bool is_loss, const char *what, const char *why,
                  const char *fix);
/* Writes the names that have been worked out so far. */
void catalog_collect_symbols(struct catalog *catalog);
