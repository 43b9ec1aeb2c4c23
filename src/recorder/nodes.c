/*
 * The first node creates the notice BASE/.sonde-jobs/IDENTITY-N, which names the folder. Launchers
 * reuse identities, so a node takes the lowest N that is open, that it has not joined before, and
 * whose nodes are alive, which they show by touching it. A notice is closed once all ranks have
 * come or the run is over. It is never removed, since a late node would then create it again.
 */
#include "recorder/nodes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/threads.h"

#define NOTICES_FOLDER ".sonde-jobs"
#define MARKERS_FOLDER "nodes"
#define LATE_NODE_NS (3 * NS_PER_S)
/* Some file systems keep times in whole seconds. */
#define SILENCE_NS (3 * NS_PER_S)
#define LOOK_PERIOD_US 20000
/* For each node that has come, so that a large job does not load the file server. */
#define BEAT_NS (40 * NS_PER_MS)
#define LONGEST_BEAT_NS NS_PER_S

/* As it is on disk. It is written in two parts, and the name ends with a NUL. */
struct notice {
    bool is_closed;
    char folder[PATH_MAX]; /* what follows the base; empty until the folder is there */
};

struct attendance {
    uint64_t nodes, ranks;
    bool has_us;
};

static const char *slash_after(const char *folder)
{
    return !*folder || text_ends_with(folder, "/") ? "" : "/";
}

static int cannot_create(const char *root, int code)
{
    return error_set(code, "cannot create a folder for the run in %s: %s; choose another with -o",
                     root, strerror(code));
}

/* mkdir fails on a name that is taken, so no run can land in another's folder. */
static int create_run_folder(const struct run_place *place, char **folder)
{
    time_t now = time(NULL);
    char date[32];
    int status = folder_create(place->root);

    strftime(date, sizeof(date), "%F_%H.%M.%S", localtime(&now));
    for (unsigned attempt = 1; !status; attempt++) {
        *folder = must_format(attempt == 1 ? "%s%s%s-%.100s" : "%s%s%s-%.100s-%u", place->root,
                              slash_after(place->root), date, basename(place->program), attempt);
        if (!mkdir(*folder, 0777))
            return 0;
        status = errno == EEXIST ? 0 : -errno;
        free(*folder);
        *folder = NULL;
    }
    return cannot_create(place->root, -status);
}

/* One that cannot be read counts as closed. Gives when it was last touched. */
static uint64_t read_notice(const char *path, struct notice *notice)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char bytes[sizeof(*notice)] = "";
    struct stat file = {0};

    *notice = (struct notice){.is_closed = true};
    if (fd < 0)
        return 0;

    size_t size = file_read_at(fd, bytes, sizeof(bytes), 0);
    notice->is_closed = fstat(fd, &file) || bytes[0];
    if (size > 1 && !bytes[size - 1])
        memcpy(notice->folder, bytes + 1, size - 1);
    close(fd);
    return ns_of_timespec(file.st_mtim);
}

static bool is_closed(const char *path)
{
    struct notice notice;

    read_notice(path, &notice);
    return notice.is_closed;
}

static int write_notice(const char *path, const void *data, size_t size, off_t offset)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    int status = fd < 0 ? -errno : file_write_at(fd, data, size, offset);

    return fd >= 0 && close(fd) && !status ? -errno : status;
}

static void close_notice(const char *path)
{
    write_notice(path, &(bool){true}, 1, offsetof(struct notice, is_closed));
}

static int create_once(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    return fd < 0 ? -errno : close(fd);
}

/* Markers are empty, so none is ever seen half written: WHO.RANKS.STATE says all. */
static int mark(const struct nodes *nodes, uint64_t who, uint64_t ranks, const char *state)
{
    char *path = must_format("%s/" MARKERS_FOLDER "/%016" PRIx64 ".%" PRIu64 ".%s", nodes->folder,
                             who, ranks, state);
    int status = create_once(path);

    free(path);
    return status;
}

/* Creating a marker drops what NFS has cached of the folder, so this sees all that came before. */
static void take_attendance(const struct nodes *nodes, struct attendance *joined,
                            struct attendance *done)
{
    char *folder = must_format("%s/" MARKERS_FOLDER, nodes->folder);
    text_vec markers = folder_list(folder);

    *joined = *done = (struct attendance){0};
    vec_each (path, &markers) {
        char *at;
        uint64_t who = strtoull(basename(*path), &at, 16);
        uint64_t ranks = *at == '.' ? strtoull(at + 1, &at, 10) : 0;
        struct attendance *list = !strcmp(at, ".joined") ? joined
                                  : !strcmp(at, ".done") ? done
                                                         : NULL;

        if (list)
            *list = (struct attendance){list->nodes + 1, list->ranks + ranks,
                                        list->has_us || who == nodes->job.node};
    }
    text_vec_free(&markers);
    free(folder);
}

static void *show_life(void *context)
{
    const struct nodes *nodes = context;

    while (!is_closed(nodes->notice)) {
        utimensat(AT_FDCWD, nodes->notice, NULL, 0);
        usleep((useconds_t)(nodes->beat_ns / NS_PER_US));
    }
    return NULL;
}

static int take_seat(struct nodes *nodes)
{
    struct attendance joined, done;
    int status = mark(nodes, nodes->job.node, MAX(nodes->job.launchers_on_node, 1U), "joined");

    if (status)
        return status;
    take_attendance(nodes, &joined, &done);
    if (nodes->job.rank_count && joined.ranks >= nodes->job.rank_count)
        close_notice(nodes->notice);
    nodes->joined_ns = clock_ns(CLOCK_MONOTONIC);
    nodes->beat_ns = MIN(BEAT_NS * MAX(joined.nodes, 1U), LONGEST_BEAT_NS);
    thread_start(NULL, show_life, nodes);
    return 0;
}

static int found_run(struct nodes *nodes, const struct run_place *place)
{
    int status = create_run_folder(place, &nodes->folder);

    if (!status) {
        const char *name = nodes->folder + strlen(place->base);
        char *markers = must_format("%s/" MARKERS_FOLDER, nodes->folder);

        status = folder_create(markers);
        status = status ? status : take_seat(nodes);
        if (!status)
            status = write_notice(nodes->notice, name, strlen(name) + 1,
                                  offsetof(struct notice, folder));
        status = status ? cannot_create(place->root, -status) : 0;
        free(markers);
    }
    if (status)
        close_notice(nodes->notice);
    return status;
}

static bool was_joined_before(const struct nodes *nodes)
{
    struct attendance joined, done;

    take_attendance(nodes, &joined, &done);
    /* We were killed in that run, so the other nodes need not wait to see if it is alive. */
    if (joined.has_us && !done.has_us)
        close_notice(nodes->notice);
    return joined.has_us;
}

static bool join_run(struct nodes *nodes, const struct run_place *place)
{
    struct notice notice;
    uint64_t first_touch = read_notice(nodes->notice, &notice), touch = first_touch;
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);

    while (!notice.is_closed) {
        if (*notice.folder && !nodes->folder) {
            nodes->folder = must_format("%s%s", place->base, notice.folder);
            if (was_joined_before(nodes))
                break;
        }
        if (nodes->folder && touch != first_touch) {
            if (!take_seat(nodes))
                return true;
            break;
        }
        if (clock_ns(CLOCK_MONOTONIC) - began_ns > SILENCE_NS) {
            close_notice(nodes->notice);
            break;
        }
        usleep(LOOK_PERIOD_US);
        touch = read_notice(nodes->notice, &notice);
    }
    free(nodes->folder);
    nodes->folder = NULL;
    return false;
}

int nodes_join(struct nodes *nodes, const struct run_place *place)
{
    *nodes = (struct nodes){.job = *place->job};
    if (!nodes->job.spans_nodes)
        return create_run_folder(place, &nodes->folder);

    char *notices = must_format("%s%s" NOTICES_FOLDER, place->base, slash_after(place->base));
    int status = folder_create(notices);

    for (unsigned number = 1; !status; number++) {
        free(nodes->notice);
        nodes->notice = must_format("%s/%016" PRIx64 "-%u", notices, nodes->job.identity, number);
        status = create_once(nodes->notice);
        if (status != -EEXIST || join_run(nodes, place))
            break;
        status = 0;
    }
    free(notices);
    if (status == -EEXIST)
        return 0;
    return status ? cannot_create(place->root, -status) : found_run(nodes, place);
}

void nodes_mark_done(struct nodes *nodes, uint32_t launch_count)
{
    if (nodes->notice)
        nodes->is_marked_done = !mark(nodes, nodes->job.node, launch_count, "done");
}

enum nodes_turn nodes_whose_turn(const struct nodes *nodes)
{
    struct attendance joined, done;

    if (!nodes->notice)
        return NODES_WE_WRITE;
    take_attendance(nodes, &joined, &done);
    /* On a full disk our own marker may be missing, and the summary must still say so. */
    if (done.nodes + !done.has_us < joined.nodes)
        return NODES_OTHER_WRITES;
    if (done.ranks < nodes->job.rank_count && !is_closed(nodes->notice) &&
        clock_ns(CLOCK_MONOTONIC) - nodes->joined_ns < LATE_NODE_NS)
        return NODES_WAIT;
    close_notice(nodes->notice);

    /* By the number of nodes, so that one that slips in just now writes the outputs again. */
    int status = mark(nodes, joined.nodes, 0, "written");
    /* The one that wrote may have removed the run already, as sonde stat does. */
    return status == -EEXIST || (status == -ENOENT && nodes->is_marked_done) ? NODES_OTHER_WRITES
                                                                             : NODES_WE_WRITE;
}
