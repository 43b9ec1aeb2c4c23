#include "export/otf2/system.h"

#include <inttypes.h>

#include "analysis/ranks.h"

#define MACHINE 0
#define NOWHERE UINT64_MAX

struct system {
    struct otf2_definitions *definitions;
    const struct otf2_events *events;
    struct map nodes, processes, devices; /* references plus one */
    uint32_t group_count;
    uint64_t location_count;
    uint64_t *ranks; /* the location of each */
};

/* Takes the text. */
static OTF2_StringRef take_string(struct system *system, char *text)
{
    OTF2_StringRef string = otf2_string(system->definitions, text);

    free(text);
    return string;
}

static OTF2_SystemTreeNodeRef node_of(struct system *system, const char *host)
{
    struct otf2_definitions *definitions = system->definitions;
    OTF2_StringRef name = otf2_string(definitions, host && *host ? host : "unknown");
    uint32_t node = map_get(&system->nodes, name);

    if (!node) {
        node = (uint32_t)system->nodes.count + 1;
        map_put(&system->nodes, name, node);
        DEFINE(definitions, SystemTreeNode, node, name, otf2_string(definitions, "node"), MACHINE);
        DEFINE(definitions, SystemTreeNodeDomain, node, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    }
    return node;
}

static OTF2_LocationGroupRef add_group(struct system *system, char *name, const char *host,
                                       OTF2_LocationGroupRef creator)
{
    DEFINE(system->definitions, LocationGroup, system->group_count, take_string(system, name),
           creator == OTF2_UNDEFINED_LOCATION_GROUP ? OTF2_LOCATION_GROUP_TYPE_PROCESS
                                                    : OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
           node_of(system, host), creator);
    return system->group_count++;
}

static OTF2_LocationGroupRef group_of_process(struct system *system, uint32_t index)
{
    const struct run_process *process = &system->events->run->processes.items[index];

    if (!map_get(&system->processes, index))
        map_put(&system->processes, index,
                1 + add_group(system,
                              must_format("%s %d", run_executable_of(process), process->pid),
                              process->host, OTF2_UNDEFINED_LOCATION_GROUP));
    return map_get(&system->processes, index) - 1;
}

static bool is_on_gpu(const struct track *track)
{
    return track->kind == TRACK_GPU_STREAM && track->device != GPU_NO_DEVICE &&
           track->role != ROLE_RANGES;
}

static OTF2_LocationGroupRef group_of_track(struct system *system, const struct track *track)
{
    OTF2_LocationGroupRef process = group_of_process(system, track->process);
    uint64_t key = map_pair(track->process, track->device);

    if (!is_on_gpu(track))
        return process;
    if (!map_get(&system->devices, key))
        map_put(&system->devices, key,
                1 + add_group(system, must_format("GPU %u", track->device),
                              system->events->run->processes.items[track->process].host, process));
    return map_get(&system->devices, key) - 1;
}

static const struct track *track_at(const struct system *system, uint64_t location)
{
    return &system->events->run->tracks.items[system->events->locations.items[location].track];
}

static const struct run_process *process_at(const struct system *system, uint64_t location)
{
    return &system->events->run->processes.items[track_at(system, location)->process];
}

/* A script around the program has its rank too, but only the program says so itself. */
static void find_ranks(struct system *system)
{
    for (uint32_t rank = 0; rank < system->events->rank_count; rank++)
        system->ranks[rank] = NOWHERE;
    for (uint64_t location = 0; location < system->location_count; location++) {
        const struct run_process *process = process_at(system, location);

        if (track_at(system, location)->kind != TRACK_THREAD ||
            (uint32_t)process->rank >= system->events->rank_count)
            continue;

        uint64_t *known = &system->ranks[process->rank];
        if (*known == NOWHERE || (process->rank_count && !process_at(system, *known)->rank_count))
            *known = location;
    }
}

/* The group of a rank has its number. */
static void define_rank_groups(struct system *system)
{
    for (uint32_t rank = 0; rank < system->events->rank_count; rank++) {
        uint64_t location = system->ranks[rank];

        add_group(system, must_format("Rank %u", rank),
                  location == NOWHERE ? NULL : process_at(system, location)->host,
                  OTF2_UNDEFINED_LOCATION_GROUP);
        if (location != NOWHERE)
            map_put(&system->processes, track_at(system, location)->process, rank + 1);
    }
}

static char *name_of_track(const struct run *run, const struct track *track)
{
    if (track->kind == TRACK_THREAD)
        return must_format("%s %" PRIu64, *track->name ? track->name : "Thread", track->number);
    if (track->kind != TRACK_GPU_STREAM)
        return track->gpu ? must_format("GPU %u metrics", run->gpus.items[track->gpu - 1].index)
                          : must_strdup("Metrics");
    if (track->role == ROLE_STREAM || track->role == ROLE_QUEUE)
        return must_format("%s %" PRIu64, track->role == ROLE_QUEUE ? "Queue" : "Stream",
                           track->number);
    return must_strdup(track->role == ROLE_COPIES   ? "Copies"
                       : track->role == ROLE_MEMORY ? "Memory"
                                                    : "Marker ranges");
}

static void define_location(struct system *system, uint64_t index)
{
    const struct otf2_location *location = &system->events->locations.items[index];
    const struct track *track = track_at(system, index);
    char *name = name_of_track(system->events->run, track);
    OTF2_LocationType type = is_on_gpu(track) ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM
                             : track->kind == TRACK_THREAD || track->kind == TRACK_GPU_STREAM
                                 ? OTF2_LOCATION_TYPE_CPU_THREAD
                                 : OTF2_LOCATION_TYPE_METRIC;

    DEFINE(system->definitions, Location, index,
           location->lane ? take_string(system, must_format("%s (%u)", name, location->lane + 1))
                          : otf2_string(system->definitions, name),
           type, location->event_count, group_of_track(system, track));
    free(name);
}

static void define_missing_ranks(struct system *system)
{
    for (uint32_t rank = 0; rank < system->events->rank_count; rank++)
        if (system->ranks[rank] == NOWHERE)
            DEFINE(system->definitions, Location, system->ranks[rank] = system->location_count++,
                   otf2_string(system->definitions, "not in this trace"),
                   OTF2_LOCATION_TYPE_CPU_THREAD, 0, rank);
}

static void define_paradigms(struct otf2_definitions *definitions)
{
    static const struct {
        const char *name;
        OTF2_Paradigm paradigm;
        OTF2_ParadigmClass kind;
    } known[] = {
        {"MPI", OTF2_PARADIGM_MPI, OTF2_PARADIGM_CLASS_PROCESS},
        {"SHMEM", OTF2_PARADIGM_SHMEM, OTF2_PARADIGM_CLASS_PROCESS},
        {"OpenMP", OTF2_PARADIGM_OPENMP, OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN},
        {"Pthread", OTF2_PARADIGM_PTHREAD, OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT},
        {"CUDA", OTF2_PARADIGM_CUDA, OTF2_PARADIGM_CLASS_ACCELERATOR},
        {"HIP", OTF2_PARADIGM_HIP, OTF2_PARADIGM_CLASS_ACCELERATOR},
        {"Kokkos", OTF2_PARADIGM_KOKKOS, OTF2_PARADIGM_CLASS_ACCELERATOR},
    };

    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (definitions->paradigms & 1U << known[i].paradigm)
            DEFINE(definitions, Paradigm, known[i].paradigm,
                   otf2_string(definitions, known[i].name), known[i].kind);
}

static void define_comms(struct system *system)
{
    struct otf2_definitions *definitions = system->definitions;
    uint32_t rank_count = system->events->rank_count, listed = 0;
    OTF2_GroupRef group = 0;

    vec_each (comm, &definitions->comms) {
        uint32_t size = comm->members ? comm->members->size : rank_count;
        uint32_t index = (uint32_t)(comm - definitions->comms.items);
        uint64_t *members = must_calloc(size + 1, sizeof(*members));

        if (!(listed & 1U << comm->paradigm))
            DEFINE(definitions, Group, group++, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, comm->paradigm,
                   OTF2_GROUP_FLAG_NONE, rank_count, system->ranks);
        listed |= 1U << comm->paradigm;
        for (uint32_t i = 0; i < size; i++)
            members[i] = comm->members ? communicator_member(comm->members, i) : i;
        DEFINE(definitions, Group, group, 0, OTF2_GROUP_TYPE_COMM_GROUP, comm->paradigm,
               OTF2_GROUP_FLAG_NONE, size, members);
        DEFINE(definitions, Comm, index,
               !comm->members         ? otf2_string(definitions, "unknown communicator")
               : *comm->members->name ? otf2_string(definitions, comm->members->name)
                                      : take_string(system, must_format("Comm %u", index)),
               group++, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        free(members);
    }
    for (uint32_t window = 0; window < definitions->windows.count; window++)
        DEFINE(definitions, RmaWin, window, take_string(system, must_format("Window %u", window)),
               definitions->windows.items[window], OTF2_RMA_WIN_FLAG_NONE);
}

uint64_t otf2_define_system(struct otf2_definitions *definitions, const struct otf2_events *events)
{
    struct system system = {definitions, events, .location_count = events->locations.count,
                            .ranks = must_calloc(events->rank_count + 1, sizeof(uint64_t))};
    OTF2_StringRef machine = otf2_string(definitions, "machine");

    define_paradigms(definitions);
    DEFINE(definitions, SystemTreeNode, MACHINE, machine, machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    DEFINE(definitions, SystemTreeNodeDomain, MACHINE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    find_ranks(&system);
    define_rank_groups(&system);
    for (uint64_t location = 0; location < events->locations.count; location++)
        define_location(&system, location);
    define_missing_ranks(&system);
    define_comms(&system);
    map_free(&system.nodes);
    map_free(&system.processes);
    map_free(&system.devices);
    free(system.ranks);
    return system.location_count;
}
