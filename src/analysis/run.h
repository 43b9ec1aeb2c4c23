/*
 * A run: everything that its recordings define, in one set of tables that knows no vendor. Events
 * are not kept; replay.h streams them. Item 0 of the first four tables stands for what was lost.
 */
#pragma once

#include "analysis/clocks.h"
#include "base/strset.h"
#include "format/code_build.h"
#include "format/exchange.h"
#include "format/gpu_counters.h"
#include "format/probes.h"
#include "format/reader.h"

/* The place of a probe. A text that is not known is empty. */
struct site {
    enum probe_site_kind kind;
    const char *module, *function, *file;
    uint64_t address;
    uint32_t line;
    bool is_switched_off;
    uint64_t switched_off_time; /* the earliest */
};

/* What the probes add to a call: the mean of the parts that measured it. */
struct probe_cost {
    bool is_known;
    double inside_ns, outside_ns;
};

struct label {
    const char *name, *unit;
    enum category category;
    const char *description; /* of a counter; empty if there is none */
    struct site *site;       /* NULL unless it is a probe's */
    uint64_t visits;         /* to a progress point, in all of a causal run */
};

/* How much a measure or a counter grew. Levels, such as resident memory, can also fall. */
struct amount {
    uint32_t label;
    int64_t total, self; /* `self` leaves out the regions inside */
    uint64_t level;      /* the reading itself, at the end */
};

typedef VEC(struct amount) amount_vec;

struct function {
    const char *name;
    const char *module; /* a path; "" for frames that are not code */
    bool is_python;     /* its module is then its source file */
};

/* A chain of calls, inlined ones included. Path 0 is the empty one. */
struct path {
    uint32_t caller, function;
};

/* A sampled stack: its path, and where in the last function it was. */
struct stack {
    uint32_t path, line;
    const char *file;
    uint32_t caller; /* a stack, or 0 */
    uint32_t site;   /* the label of the timed function that holds its last address, or 0 */
    /* Of the functions inlined at that address, the innermost that is not a system header's. */
    uint32_t own_path, own_line;
    const char *own_file;
    enum code_build build;                   /* of the code at that address */
    uint32_t first_inlining, inlining_count; /* among the run's */
};

/* The line of an inlined call. Those of one address are together, the innermost first. */
struct inlining {
    const char *file;
    uint32_t line;
};

/* Times are nanoseconds since the run began. */
struct launch {
    text_vec command;
    int rank, code, signal; /* the first two are -1 if there is none */
    bool has_ended;
    uint32_t part;
    uint64_t start, end, user_ns, system_ns; /* the last two plus one; 0 if unknown */
};

struct pause_ticks {
    uint64_t start, end;
};

struct run_process {
    int pid, parent_pid, rank; /* a pid that is unknown is 0 */
    const char *host;
    text_vec command;
    uint32_t threads, part;
    bool was_launched; /* the first of its launch */
    bool is_launcher;  /* it only starts the ranks, as mpirun does, and no selection has it */
    bool has_start, has_end;
    uint64_t start, end;
    uint64_t usage[USAGE_COUNT];
    uint32_t rank_count;            /* 0 unless the process itself said its rank, as in MPI_Init */
    VEC(struct pause_ticks) pauses; /* in order */
};

/* See analysis/ranks.h. */
struct communicator {
    uint64_t group;
    const char *name; /* may be empty */
    uint32_t size;
    VEC(struct rank_run) members;
};

struct track {
    enum track_kind kind;
    uint32_t process, device;
    uint64_t number;
    const char *name;
    amount_vec amounts; /* over a thread's life */
    enum track_role role;
    uint32_t gpu;         /* an index plus one; 0 if it has none */
    uint32_t launcher;    /* of ROLE_COPIES: a track plus one; 0 if it is not known */
    uint32_t counter_set; /* of TRACK_GPU_COUNTERS: an index plus one */
};

/* A span in which a thread kept one mask of CPUs. */
struct affinity {
    uint32_t track, node_cpus;
    uint64_t start, end;
    uint64_t run_ns, queued_ns; /* on a CPU, and ready but waiting for one */
    const char *mask;           /* a bit for each CPU; equal masks have one address */
    size_t mask_size;
};

/* One GPU, whichever processes use it. A text that is not known is empty. */
struct gpu {
    const char *host, *name, *vendor;
    uint64_t pci;
    uint32_t index; /* on its node if it was polled, or else the least that a process gives it */
    bool is_polled;
    /* What a folded recording says of its busy time. Two different unions cannot be joined. */
    uint64_t busy_union, busy_ticks;
    uint32_t busy_part;
    bool busy_is_unknown, busy_is_lower_bound;
};

/* Hardware counters on one GPU. Those that a program counts itself have a set for each process. */
struct run_counter_set {
    struct counter_set set;
    uint32_t gpu;              /* an index plus one; never 0 */
    uint32_t process;          /* an index plus one; 0 if the GPU was counted from outside */
    uint32_t uses;             /* of all its columns together */
    struct formula **formulas; /* by column; NULL unless it is derived and can be read */
    /* Where each column starts in a row of all instances, and last the length of that row. */
    size_t *offsets;
    bool *counts_time;           /* by column: it grows with time, whatever the GPU does */
    bool *needs_hardware;        /* by column: it is a hardware counter, or a formula over one */
    const char *why_unavailable; /* NULL, unless those are not to be believed */
    uint32_t track;
    uint64_t pci;
};

struct kernel_size {
    uint32_t grid[3], block[3], shared_bytes, scratch_bytes;
};

/* What many slices have in common. Shape 0 has nothing. */
struct shape {
    struct kernel_size size;
    enum gpu_operation operation;
    uint32_t peer; /* a device of the process, plus one */
    uint64_t stream, queue;
    enum gpu_host_memory host_memory;
};

/* Where work was launched. Origin 0 is an unknown place. */
struct work_origin {
    uint32_t parent;       /* comes first */
    uint32_t track;        /* plus one */
    uint32_t label, stack; /* the innermost region, and the call stack; 0 if there is none */
};

struct note {
    const char *what, *why, *fix;
    bool is_loss;
};

struct switching_off {
    uint32_t label;
    uint64_t tick;
};

/* One recorder's file. Its ids are its own, and these lists turn them into the run's. */
struct part {
    const char *path, *host;
    uint64_t start_ns; /* tells a copy from another node's file */
    struct reader reader;
    id_vec labels, stacks, tracks, processes; /* the last two hold the index plus one */
    id_vec shapes, origins;
    struct record first_anchor, last_anchor, totals, probe_cost;
    VEC(struct switching_off) switchings;
    double ns_per_tick;
    int64_t anchor_ns; /* the run's time at the first anchor */
    uint64_t damaged_blocks, events_missing, most_ids;
    bool is_folded;
};

struct run {
    const char *folder;
    struct strset strings;
    VEC(struct part) parts;
    VEC(struct label) labels;
    VEC(struct function) functions;
    VEC(struct path) paths;
    VEC(struct stack) stacks;
    VEC(struct inlining) inlinings;
    VEC(struct launch) launches;
    VEC(struct run_process) processes;
    VEC(struct track) tracks;
    VEC(struct note) notes;
    VEC(struct gpu) gpus;
    VEC(struct run_counter_set) counter_sets;
    VEC(struct shape) shapes;
    VEC(struct work_origin) origins;
    VEC(struct communicator) communicators;
    VEC(struct affinity) affinities;
    VEC(char *) masks;
    struct map communicator_links, mask_links;
    struct map label_ids, function_ids, path_ids, site_ids, gpu_links, known_notes;
    struct counter_history *counter_history; /* see counter_history_of */
    struct experiments *experiments;         /* NULL unless it is a causal run */
    struct probe_cost probe_cost;
    uint64_t sample_period_ns, start_realtime_ns, start_monotonic_ns;
    struct clock_fit clocks;
    uint32_t rank_count; /* as the job's launcher gave it; 0 if it did not */
    bool has_waits;
    bool is_folded; /* it has totals by call path, and no timeline */
};

/* `place` is a recording, a run's folder, or a folder of runs, which means its newest. */
int run_open(struct run *run, const char *place);
void run_close(struct run *run);

/* Fails if the run is folded. `what` needs the timeline: "a trace". */
int run_need_timeline(const struct run *run, const char *what);

const char *run_keep_text(struct run *run, const char *text);
/* Each different note is kept once. */
void run_add_note(struct run *run, bool is_loss, const char *what, const char *why,
                  const char *fix);
/* Indexes for ids of a part. One whose definition was lost gets a stand-in. */
uint32_t run_process_of(struct run *run, struct part *part, uint64_t id);
uint32_t run_track_of(struct run *run, struct part *part, uint64_t id);

uint32_t run_extend_path(struct run *run, uint32_t caller, uint32_t function);

/* The innermost `most` functions, as `callee < caller`. Allocated. */
char *run_path_text(const struct run *run, uint32_t path, size_t most);

/* Adds to the amount with the same label, or else appends. The later level stands. */
void amounts_add(amount_vec *amounts, struct amount more);
/* NULL if there is none with that label. */
const struct amount *amounts_find(const amount_vec *amounts, uint32_t label);

const char *run_executable_of(const struct run_process *process);
const char *category_name(enum category category);

/* The line of each function at a stack's last address. Level 0 is the innermost. */
static inline struct inlining stack_line_at(const struct run *run, const struct stack *stack,
                                            uint32_t level)
{
    if (level > stack->inlining_count)
        return (struct inlining){"", 0};
    return level ? run->inlinings.items[stack->first_inlining + level - 1]
                 : (struct inlining){stack->file, stack->line};
}

static inline bool shape_has_grid(const struct shape *shape)
{
    return shape->size.grid[0] || shape->size.block[0];
}

/* Whether its regions come from probes. */
static inline bool label_is_probed(const struct label *label)
{
    return label->site && label->category == CATEGORY_HOST;
}

/* Whether its counts and times are lower bounds, because of the budget. */
static inline bool label_is_switched_off(const struct label *label)
{
    return label->site && label->site->is_switched_off;
}

/* The cost of probes is an estimate, and cannot be more than the time that holds it. */
static inline uint64_t probe_ns_within(double probe_ns, uint64_t ns)
{
    return MIN((uint64_t)MIN(probe_ns + 0.5, 0x1p62), ns);
}

static inline uint32_t part_lookup(const id_vec *ids, uint64_t id)
{
    return id < ids->count ? ids->items[id] : 0;
}

/* From the fields of an EVENT_AMOUNT. */
static inline struct amount part_amount(const struct part *part, const uint64_t *fields)
{
    int64_t total = signed_of_field(fields[AMOUNT_TOTAL]);

    return (struct amount){part_lookup(&part->labels, fields[AMOUNT_LABEL]), total,
                           amount_difference(total, signed_of_field(fields[AMOUNT_NESTED])),
                           fields[AMOUNT_LEVEL]};
}

static inline uint64_t part_time(const struct part *part, uint64_t tick)
{
    double ns =
        (double)(int64_t)(tick - part->first_anchor.fields[ANCHOR_TICK]) * part->ns_per_tick +
        (double)part->anchor_ns;

    return ns <= 0 ? 0 : (uint64_t)(int64_t)MIN(ns, 0x1p62);
}
