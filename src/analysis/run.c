#include "analysis/run.h"

#include "analysis/counter_history.h"
#include "analysis/counter_sets.h"
#include "analysis/experiments.h"
#include "analysis/load.h"
#include "analysis/locate.h"
#include "analysis/ranks.h"
#include "analysis/roster.h"
#include "analysis/team.h"
#include "base/error.h"
#include "base/hash.h"

#define LOST_NAME "[name lost]"

const char *category_name(enum category category)
{
    static const char *const names[CATEGORY_COUNT] = {
        [CATEGORY_USER] = "user",
        [CATEGORY_PROCESS] = "process",
        [CATEGORY_GPU_API] = "gpu_api",
        [CATEGORY_GPU_KERNEL] = "gpu_kernel",
        [CATEGORY_GPU_COPY] = "gpu_copy",
        [CATEGORY_PROGRESS] = "progress",
        [CATEGORY_MEASURE] = "measure",
        [CATEGORY_HOST] = "host",
        [CATEGORY_COVERAGE] = "coverage",
        [CATEGORY_COUNTER] = "counter",
        [CATEGORY_NODE] = "node",
        [CATEGORY_GPU_DRIVER_API] = "gpu_driver_api",
        [CATEGORY_GPU_MARKER] = "gpu_marker",
        [CATEGORY_COLLECTIVE] = "collective",
        [CATEGORY_GPU_ALLOCATION] = "gpu_allocation",
        [CATEGORY_GPU_SCRATCH] = "gpu_scratch",
        [CATEGORY_GPU_METRIC] = "gpu_metric",
        [CATEGORY_ARGUMENT] = "argument",
        [CATEGORY_MPI] = "mpi",
        [CATEGORY_OPENMP] = "ompt",
        [CATEGORY_KOKKOS] = "kokkos",
        [CATEGORY_PTHREAD] = "pthread",
        [CATEGORY_SHMEM] = "shmem",
        [CATEGORY_UCX] = "ucx",
        [CATEGORY_PYTHON] = "python",
    };

    return category < CATEGORY_COUNT ? names[category] : "other";
}

const struct amount *amounts_find(const amount_vec *amounts, uint32_t label)
{
    vec_each (amount, amounts)
        if (amount->label == label)
            return amount;
    return NULL;
}

void amounts_add(amount_vec *amounts, struct amount more)
{
    struct amount *known = (struct amount *)amounts_find(amounts, more.label);

    if (known)
        *known = (struct amount){more.label, amount_sum(known->total, more.total),
                                 amount_sum(known->self, more.self), more.level};
    else
        vec_push(amounts, more);
}

const char *run_executable_of(const struct run_process *process)
{
    return process->command.count ? basename(process->command.items[0]) : LOST_NAME;
}

int run_need_timeline(const struct run *run, const char *what)
{
    if (!run->is_folded)
        return 0;
    return error_set(EINVAL,
                     "%s needs a timeline, and %s has only totals because it was recorded with "
                     "tracing off; record it again with --keep-timeline=true",
                     what, run->folder);
}

const char *run_keep_text(struct run *run, const char *text)
{
    return strset_text(&run->strings, strset_add(&run->strings, text, strlen(text)));
}

void run_add_note(struct run *run, bool is_loss, const char *what, const char *why, const char *fix)
{
    struct note note = {run_keep_text(run, what), run_keep_text(run, why), run_keep_text(run, fix),
                        is_loss};
    uint64_t key = hash_word((uintptr_t)note.what) + (uintptr_t)note.why;

    if (!map_get(&run->known_notes, key))
        vec_push(&run->notes, note);
    map_put(&run->known_notes, key, 1);
}

uint32_t run_process_of(struct run *run, struct part *part, uint64_t id)
{
    uint32_t *link = vec_at(&part->processes, id <= part->most_ids ? id : 0);

    if (!*link)
        *link = 1 + (uint32_t)vec_push(
                        &run->processes,
                        (struct run_process){.rank = -1,
                                             .host = part->host,
                                             .part = (uint32_t)(part - run->parts.items)});
    return *link - 1;
}

uint32_t run_track_of(struct run *run, struct part *part, uint64_t id)
{
    uint32_t *link = vec_at(&part->tracks, id <= part->most_ids ? id : 0);

    if (!*link)
        *link = 1 + (uint32_t)vec_push(&run->tracks,
                                       (struct track){.kind = TRACK_THREAD,
                                                      .process = run_process_of(run, part, 0),
                                                      .name = LOST_NAME});
    return *link - 1;
}

uint32_t run_extend_path(struct run *run, uint32_t caller, uint32_t function)
{
    uint32_t path = map_get(&run->path_ids, map_pair(caller, function));

    if (!path) {
        path = (uint32_t)vec_push(&run->paths, (struct path){caller, function});
        map_put(&run->path_ids, map_pair(caller, function), path);
    }
    return path;
}

char *run_path_text(const struct run *run, uint32_t path, size_t most)
{
    byte_vec text = {0};

    for (size_t depth = 0; path && depth < most; depth++, path = run->paths.items[path].caller) {
        const char *name = run->functions.items[run->paths.items[path].function].name;

        bytes_add(&text, " < ", depth ? 3 : 0);
        bytes_add(&text, name, strlen(name));
    }
    bytes_add(&text, "", 1);
    return (char *)text.items;
}

/* Turns launches' ticks into times, and makes the first launch time 0. */
static void start_at_first_launch(struct run *run)
{
    uint64_t origin = run->launches.count ? UINT64_MAX : 0;

    vec_each (launch, &run->launches) {
        const struct part *part = &run->parts.items[launch->part];

        launch->start = launch->start ? part_time(part, launch->start) : 0;
        launch->end = part_time(part, launch->has_ended ? launch->end
                                                        : part->last_anchor.fields[ANCHOR_TICK]);
        launch->end = MAX(launch->end, launch->start);
        origin = MIN(origin, launch->start);
    }
    vec_each (launch, &run->launches) {
        launch->start -= origin;
        launch->end -= origin;
    }
    vec_each (part, &run->parts)
        part->anchor_ns -= (int64_t)origin;
    run->start_realtime_ns += origin;
    run->start_monotonic_ns += origin;
}

/* Turns processes' ticks into times. */
static void time_processes(struct run *run)
{
    vec_each (process, &run->processes) {
        const struct part *part = &run->parts.items[process->part];

        process->has_start = process->start && part->ns_per_tick > 0;
        process->has_end = process->end && part->ns_per_tick > 0;
        process->start = process->has_start ? part_time(part, process->start) : 0;
        process->end = process->has_end ? MAX(part_time(part, process->end), process->start) : 0;
    }
}

static void gather_probe_facts(struct run *run)
{
    struct probe_cost *cost = &run->probe_cost;
    double measurements = 0;

    vec_each (part, &run->parts)
        measurements += part->probe_cost.kind != 0;
    cost->is_known = measurements > 0;
    vec_each (part, &run->parts) {
        const uint64_t *fields = part->probe_cost.fields;

        if (part->probe_cost.kind) {
            cost->inside_ns += (double)fields[PROBE_COST_INSIDE_PS] / 1e3 / measurements;
            cost->outside_ns += (double)fields[PROBE_COST_OUTSIDE_PS] / 1e3 / measurements;
        }
        vec_each (switching, &part->switchings) {
            struct site *site = run->labels.items[switching->label].site;
            uint64_t time = part_time(part, switching->tick);

            if (site && (!site->is_switched_off || time < site->switched_off_time)) {
                site->is_switched_off = true;
                site->switched_off_time = time;
            }
        }
    }
}

/* Of two copies of one recording, the longer stands. */
static void add_part(struct run *run, struct map *links, struct part part)
{
    uint32_t link = map_get(links, part.start_ns);

    if (!link) {
        map_put(links, part.start_ns, 1 + (uint32_t)vec_push(&run->parts, part));
        return;
    }

    struct part *known = vec_at(&run->parts, link - 1);
    bool is_longer = part.reader.size > known->reader.size;
    reader_close(is_longer ? &known->reader : &part.reader);
    *known = is_longer ? part : *known;
}

/* One node's file that is past reading must not hide the others'. */
static int open_parts(struct run *run, const text_vec *recordings)
{
    struct map links = {0};
    int status = 0;

    vec_each (path, recordings) {
        struct part part = {.path = run_keep_text(run, *path), .host = ""};

        status = reader_open(&part.reader, *path);
        if (status == -ENOTSUP)
            break;
        if (status) {
            run_add_note(run, true, "one node's recording", error_message(), "copy it again");
            continue;
        }
        /* Ids are dense, so a larger one than this is nonsense and must not size a table. */
        part.most_ids = MIN(MIB + 8 * (uint64_t)part.reader.size, INT32_MAX);
        part.start_ns = locate_start_of(*path);
        reader_rest(&part.reader);
        add_part(run, &links, part);
    }
    map_free(&links);
    return run->parts.count && status != -ENOTSUP ? 0 : status;
}

int run_open(struct run *run, const char *place)
{
    text_vec recordings;
    char *folder;
    int status = locate_recordings(place, &recordings, &folder);

    *run = (struct run){0};
    if (status)
        return status;
    run->folder = run_keep_text(run, folder);
    status = open_parts(run, &recordings);
    text_vec_free(&recordings);
    free(folder);
    if (status) {
        run_close(run);
        return status;
    }

    vec_push(&run->labels, (struct label){LOST_NAME, "", CATEGORY_USER, "", NULL, 0});
    vec_push(&run->functions, (struct function){LOST_NAME, "", false});
    vec_push(&run->paths, (struct path){0, 0});
    vec_push(&run->stacks, (struct stack){run_extend_path(run, 0, 0), .file = ""});
    vec_push(&run->shapes, (struct shape){0});
    vec_push(&run->origins, (struct work_origin){0});
    vec_each (part, &run->parts)
        load_part(run, part);
    team_share_parts(run);
    counter_sets_finish(run);
    roster_check(run);
    clocks_align(run);
    start_at_first_launch(run);
    time_processes(run);
    ranks_place_in_time(run);
    gather_probe_facts(run);
    return 0;
}

void run_close(struct run *run)
{
    counter_history_close(run->counter_history);
    experiments_free(run->experiments);
    counter_sets_free(run);
    ranks_free(run);
    vec_each (part, &run->parts) {
        reader_close(&part->reader);
        vec_free(&part->labels);
        vec_free(&part->stacks);
        vec_free(&part->tracks);
        vec_free(&part->processes);
        vec_free(&part->switchings);
        vec_free(&part->shapes);
        vec_free(&part->origins);
    }
    vec_each (label, &run->labels)
        free(label->site);
    vec_each (launch, &run->launches)
        text_vec_free(&launch->command);
    vec_each (process, &run->processes) {
        text_vec_free(&process->command);
        vec_free(&process->pauses);
    }
    vec_each (track, &run->tracks)
        vec_free(&track->amounts);
    vec_free(&run->parts);
    vec_free(&run->labels);
    vec_free(&run->functions);
    vec_free(&run->paths);
    vec_free(&run->stacks);
    vec_free(&run->inlinings);
    vec_free(&run->launches);
    vec_free(&run->processes);
    vec_free(&run->tracks);
    vec_free(&run->notes);
    vec_free(&run->gpus);
    vec_free(&run->shapes);
    vec_free(&run->origins);
    map_free(&run->label_ids);
    map_free(&run->function_ids);
    map_free(&run->path_ids);
    map_free(&run->site_ids);
    map_free(&run->gpu_links);
    map_free(&run->known_notes);
    strset_free(&run->strings);
}
