#include "recorder/job.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "runtime/launchers.h"
#include "settings/path_keys.h"
#include "settings/values.h"

static int number_in(const char *variable)
{
    return launcher_number(environ, variable);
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

/* That process is told where mpiexec listens, which is the same on every node. NULL if unknown. */
static const char *hydra_control_port(void)
{
    static char words[4096];

    memset(words, 0, sizeof(words));
    file_read_text(words, sizeof(words) - 1, "/proc/%d/cmdline", pmi_server_pid());
    for (const char *word = words; *word; word += strlen(word) + 1)
        if (!strcmp(word, "--control-port"))
            return word + strlen(word) + 1;
    return NULL;
}

/* A plain number, or Slurm's list by node, such as 4(x2),3. 0 if it is not known. */
static unsigned count_on_this_node(const struct launcher_kind *kind)
{
    char *at = NULL;
    long node = number_in("SLURM_NODEID");

    for (size_t i = 0; !at && i < ARRAY_SIZE(kind->count_on_node) && kind->count_on_node[i]; i++)
        at = getenv(kind->count_on_node[i]);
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

static int number_for_filters(const struct settings *settings)
{
    return number_in(setting_text(settings, SETTING_RANK_FILTER_ID));
}

/* The filters' variable may repeat, as a rank on the node does, so a known launcher comes first. */
static int rank_of(const struct launcher_kind *kind, const struct settings *settings)
{
    return kind ? number_in(kind->rank) : number_for_filters(settings);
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
        rank = rank_of(launcher_kind_of(environ), settings);
    value_parse_ranges(setting_text(settings, filter), &wanted);

    bool is_out = rank >= 0 && !value_is_in_ranges(&wanted, rank);
    vec_free(&wanted);
    return is_out;
}

bool job_prints_notes(const struct settings *settings)
{
    double verbosity = setting_number(settings, SETTING_VERBOSE);

    if (verbosity < 0 || job_is_filtered_out(settings, SETTING_RANK_FILTER_LOGS))
        return false;
    return verbosity >= 1 || *setting_text(settings, SETTING_RANK_FILTER_LOGS) ||
           rank_of(launcher_kind_of(environ), settings) <= 0;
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

/* The Slurm step counts only for want of a name: mpirun starts just its remote ranks in one. */
static uint64_t mix_in_identity(uint64_t hash, const struct launcher_kind *kind)
{
    bool has_name = false;

    for (size_t i = 0; i < ARRAY_SIZE(kind->identity) && kind->identity[i]; i++) {
        hash = mix_in(hash, getenv(kind->identity[i]));
        has_name |= getenv(kind->identity[i]) != NULL;
    }
    if (!has_name) {
        const char *port = hydra_control_port();

        hash = mix_in(hash, port ? port : getenv("SLURM_STEP_ID"));
    }
    return mix_in(hash, getenv("SLURM_JOB_ID"));
}

/* Nodes may all have one name. */
static uint64_t mix_in_machine(uint64_t hash)
{
    char host[HOST_NAME_MAX + 1] = "", boot[64];

    gethostname(host, sizeof(host) - 1);
    file_read_text(boot, sizeof(boot), "/proc/sys/kernel/random/boot_id");
    return mix_in(mix_in(hash, host), boot);
}

void job_identify(struct job *job, const struct settings *settings)
{
    const struct launcher_kind *kind = launcher_kind_of(environ);
    const char *name = setting_text(settings, SETTING_JOB_ID);
    uint64_t hash = mix_in_folder(mix_in(0, name), settings);
    struct stat shared_memory = {0};

    *job = (struct job){.is_shared = (kind || *name) && !has_a_folder_each(settings),
                        .rank = rank_of(kind, settings),
                        .address.sun_family = AF_UNIX};
    if (!job->is_shared)
        return;
    if (kind)
        job->launchers_on_node = count_on_this_node(kind);

    unsigned ranks = launcher_place_of(environ).rank_count;
    job->spans_nodes =
        ranks ? ranks > MAX(job->launchers_on_node, 1U) : *name || !job->launchers_on_node;
    /* Ranks that a variable sends to several folders are missing from none of them. */
    if (!strcasestr(setting_text(settings, SETTING_OUTPUT_PATH), "env{"))
        job->rank_count = ranks;
    job->identity = hash = *name ? hash : mix_in_identity(hash, kind);
    if (!*name) {
        hash = mix_in(mix_in(hash, getenv("PMIX_SERVER_TMPDIR")), getenv("SLURM_STEP_ID"));
        hash = hash_word(hash + (uint64_t)pmi_server_pid());
    }
    /* Launchers that cannot share memory cannot share a recorder. */
    stat("/proc/self/ns/ipc", &shared_memory);
    hash = hash_word(hash + shared_memory.st_ino);
    job->node = mix_in_machine(hash);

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
