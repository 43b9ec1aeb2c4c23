#include "recorder/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "settings/path_keys.h"
#include "settings/values.h"

/* The innermost kind of launcher comes first: mpirun and torchrun often run inside a Slurm step. */
static const struct launcher_kind {
    const char *rank, *count_on_node;
    const char *identity[3];
} kinds[] = {
    {"LOCAL_RANK", "LOCAL_WORLD_SIZE", {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"}},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMIX_SERVER_TMPDIR"}},
    {"PMIX_RANK", "PALS_LOCAL_SIZE", {"PMIX_NAMESPACE"}},
    {"PMI_RANK", "MPI_LOCALNRANKS", {"PMI_KVSNAME", "PMI_JOBID"}},
    {"SLURM_PROCID", "SLURM_STEP_TASKS_PER_NODE", {"SLURM_STEP_ID"}},
};

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    char *end;
    long number = text ? strtol(text, &end, 10) : -1;

    return text && end != text && number >= 0 && number < INT32_MAX ? (int)number : -1;
}

static uint64_t mix_in(uint64_t hash, const char *text)
{
    return text ? hash_bytes(text, strlen(text), hash) : hash_word(hash);
}

/* MPICH's mpiexec gives the job no name, but every rank has a socket from the same process. */
static int pmi_server_pid(void)
{
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);

    getsockopt(number_in("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.pid;
}

/* A plain number, or Slurm's list by node, such as 4(x2),3. 0 if it is not known. */
static unsigned count_on_this_node(const char *variable)
{
    char *at = getenv(variable);
    long node = number_in("SLURM_NODEID");

    while (at) {
        long count = strtol(at, &at, 10),
             nodes = !strncmp(at, "(x", 2) ? strtol(at + 2, &at, 10) : 1;

        at = strchr(at, ',');
        if (!at || node < nodes)
            return (unsigned)MIN(MAX(count, 0), INT32_MAX);
        node -= MAX(nodes, 0);
        at++;
    }
    return 0;
}

static const struct launcher_kind *find_kind(void)
{
    for (const struct launcher_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
        if (number_in(kind->rank) >= 0 &&
            (getenv(kind->identity[0]) || strstr(kind->rank, "PMI_") ||
             strstr(kind->rank, "OMPI_")))
            return kind;
    return NULL;
}

static int number_for_filters(const struct settings *settings)
{
    return number_in(setting_text(settings, SETTING_RANK_FILTER_ID));
}

/* The filters' variable may repeat, as a rank on the node does, so a known launcher comes first. */
static int rank_of(const struct launcher_kind *kind, const struct settings *settings)
{
    return kind ? number_in(kind == &kinds[0] ? "RANK" : kind->rank) : number_for_filters(settings);
}

int job_check_filters(const struct settings *settings)
{
    const char *variable = setting_text(settings, SETTING_RANK_FILTER_ID);
    bool has_filter = *setting_text(settings, SETTING_RANK_FILTER_OUTPUT) ||
                      *setting_text(settings, SETTING_RANK_FILTER_LOGS);

    if (has_filter && *variable && number_for_filters(settings) < 0)
        return error_set(EINVAL,
                         "RANK_FILTER_ID names the variable %s, which %s; name one that holds "
                         "each process's rank",
                         variable, getenv(variable) ? "holds no rank" : "is not set");
    return 0;
}

bool job_is_filtered_out(const struct settings *settings, enum setting_id filter)
{
    int rank = number_for_filters(settings);
    ranges wanted = {0};

    if (rank < 0)
        rank = rank_of(find_kind(), settings);
    value_parse_ranges(setting_text(settings, filter), &wanted);

    bool is_out = rank >= 0 && !value_is_in_ranges(&wanted, rank);
    vec_free(&wanted);
    return is_out;
}

static bool has_a_folder_each(const struct settings *settings)
{
    const char *path = setting_text(settings, SETTING_OUTPUT_PATH);

    return strstr(path, "%r") || strstr(path, "%p") || strstr(path, "%nid%");
}

/* A variable in the path may differ between ranks. The command and the time are left out. */
static uint64_t mix_in_folder(uint64_t hash, const struct settings *settings)
{
    char *path = path_keys_expand(setting_text(settings, SETTING_OUTPUT_PATH), settings,
                                  &(struct path_facts){.command = &(text_vec){0}});

    hash = mix_in(hash, path);
    free(path);
    return hash;
}

void job_identify(struct job *job, const struct settings *settings)
{
    const struct launcher_kind *kind = find_kind();
    const char *name = setting_text(settings, SETTING_JOB_ID);
    uint64_t hash = mix_in_folder(mix_in(0, name), settings);
    struct stat shared_memory = {0};

    *job = (struct job){.is_shared = (kind || *name) && !has_a_folder_each(settings),
                        .rank = rank_of(kind, settings),
                        .address.sun_family = AF_UNIX};
    if (kind && job->is_shared)
        job->launchers_on_node = count_on_this_node(kind->count_on_node);
    if (kind && !*name) {
        for (size_t i = 0; i < ARRAY_SIZE(kind->identity) && kind->identity[i]; i++)
            hash = mix_in(hash, getenv(kind->identity[i]));
        hash = mix_in(mix_in(hash, getenv("SLURM_JOB_ID")), getenv("SLURM_STEP_ID"));
        hash = hash_word(hash + (uint64_t)pmi_server_pid());
    }
    /* Launchers that cannot share memory cannot share a recorder. */
    stat("/proc/self/ns/ipc", &shared_memory);
    hash = hash_word(hash + shared_memory.st_ino);

    int size = snprintf(job->address.sun_path + 1, sizeof(job->address.sun_path) - 1,
                        "sonde/%u/%016" PRIx64, geteuid(), hash);
    job->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)size);
}

bool job_peer_is_us(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}
