#include "recorder/client.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/progress.h"
#include "base/secrets.h"
#include "format/writer.h"
#include "recorder/install.h"
#include "recorder/job.h"
#include "recorder/lifeline.h"
#include "recorder/recorder.h"
#include "settings/path_keys.h"

/* Patience is counted in naps, since the clock runs on while a whole job is suspended. */
#define NAP_MS 200
#define JOIN_PATIENCE_NAPS (60000 / NAP_MS)
/* A recorder at work speaks several times a second. */
#define LEAVE_PATIENCE_NAPS (10000 / NAP_MS)
#define JOIN_ATTEMPTS 1000
/* With no other launchers, only a kill makes an attempt fail. */
#define LONE_JOIN_ATTEMPTS 3
#define FULL_QUEUE_PATIENCE_S 5
#define JOB_NAMES 3

static pid_t own_recorder; /* 0 if another launcher started it */

static int start_recorder(const struct settings *settings, const struct wire_settings *wire,
                          const struct run_place *place, int listener)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return error_set(errno, "cannot start the recorder: %s; raise ulimit -n", strerror(errno));

    pid_t pid = own_recorder = fork();
    if (pid == 0)
        recorder_run(settings, wire, place, ends[1], listener);

    int failure = errno;
    close(ends[1]);
    if (pid > 0)
        return ends[0];
    close(ends[0]);
    return error_set(failure, "cannot start the recorder: %s; raise ulimit -u", strerror(failure));
}

/* -EAGAIN if a recorder may be just coming or going, and -EPERM if the name is not ours. */
static int connect_to_ours(int fd, const struct sockaddr *address, socklen_t size)
{
    const struct timeval patience = {.tv_sec = FULL_QUEUE_PATIENCE_S};

    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    if (connect(fd, address, size))
        return errno == EAGAIN ? -EPERM : -EAGAIN;
    return job_peer_is_us(fd) ? fd : -EPERM;
}

/*
 * Whoever binds the job's name first starts its recorder. Any user can bind any name, so there are
 * spare ones, which end in more NULs. Past the last, the launcher has a recorder to itself.
 */
static int reach_recorder(const struct job *job, unsigned name, const struct settings *settings,
                          const struct wire_settings *wire, const struct run_place *place)
{
    const struct sockaddr *address = (const struct sockaddr *)&job->address;
    socklen_t size = job->address_size + name;
    int fd =
        job->is_shared && name < JOB_NAMES ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    int result;

    if (fd < 0)
        return start_recorder(settings, wire, place, -1);
    if (!bind(fd, address, size) && !listen(fd, SOMAXCONN))
        result = start_recorder(settings, wire, place, fd);
    else if (errno != EADDRINUSE)
        result = start_recorder(settings, wire, place, -1);
    else
        result = connect_to_ours(fd, address, size);
    if (result != fd)
        close(fd);
    return result;
}

static void fill_join(struct join *join, const struct job *job, char *const command[],
                      const struct obstacle *obstacle)
{
    *join =
        (struct join){MESSAGE_JOIN, WIRE_VERSION, job->rank,
                      .launchers_on_node = job->launchers_on_node, .rank_count = job->rank_count};
    for (char *const *word = command; *word && join->command_size < sizeof(join->command); word++) {
        size_t size = strnlen(*word, sizeof(join->command) - join->command_size - 1);

        memcpy(join->command + join->command_size, *word, size);
        join->command_size += (uint32_t)size + 1;
    }

    byte_vec masked = secrets_mask(join->command, join->command_size);
    join->command_size = (uint32_t)MIN(masked.count, sizeof(join->command) - 1);
    *(char *)mempcpy(join->command, masked.items, join->command_size) = '\0';
    vec_free(&masked);
    if (!obstacle)
        return;
    snprintf(join->missed_what, sizeof(join->missed_what), "a profile of %s", command[0]);
    snprintf(join->missed_why, sizeof(join->missed_why), "%s", obstacle->why);
    snprintf(join->missed_fix, sizeof(join->missed_fix), "%s", obstacle->fix);
}

char *client_root_pattern(const struct settings *settings)
{
    bool has_time = settings->is_rocprof && setting_is_on(settings, SETTING_TIME_OUTPUT);

    return must_format("%s%s", setting_text(settings, SETTING_OUTPUT_PATH),
                       has_time ? "/%launch_time%" : "");
}

/* The program has no pid yet, so %pid% is ours. */
static void find_place(struct run_place *place, const struct settings *settings,
                       const struct join *join)
{
    char *pattern = client_root_pattern(settings), *time_key = strstr(pattern, "%launch_time%");
    text_vec command = {0};
    const struct path_facts facts = {&command, getpid(), join->rank, time(NULL)};

    for (size_t at = 0; at < join->command_size; at += strlen(join->command + at) + 1)
        vec_push(&command, (char *)join->command + at);
    place->root = path_keys_expand(pattern, settings, &facts);
    while (time_key && time_key > pattern && time_key[-1] != '/')
        time_key--;
    if (time_key)
        *time_key = '\0';
    place->base = path_keys_expand(pattern, settings, &facts);
    vec_free(&command);
    free(pattern);
}

static ssize_t receive(int fd, void *message, size_t size)
{
    int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, NAP_MS);

    if (ready <= 0)
        return -ETIMEDOUT;

    ssize_t got = recv(fd, message, size, 0);
    return MAX(got, 0);
}

static int introduce(struct client *client)
{
    struct welcome *welcome = &client->welcome;

    send(client->fd, &client->join, sizeof(client->join), MSG_NOSIGNAL);

    ssize_t size;
    for (int naps = 1;
         (size = receive(client->fd, welcome, sizeof(*welcome))) < 0 && naps < JOIN_PATIENCE_NAPS;
         naps++)
        if (own_recorder > 0)
            kill(own_recorder, SIGCONT);
    if (size == sizeof(*welcome) && !welcome->status)
        return 0;
    close(client->fd);
    if (size == sizeof(*welcome))
        return error_set(EIO, "%.*s", (int)sizeof(welcome->text), welcome->text);
    return error_set(size < 0 ? ETIMEDOUT : EAGAIN,
                     "the recorder does not answer; check that the output folder's disk works, "
                     "and that all ranks run the same Sonde");
}

int client_join(struct client *client, const struct settings *settings, char *const command[],
                const struct obstacle *obstacle)
{
    static struct wire_settings wire;
    static struct job job;
    int status = install_resolve_settings(settings, &wire);

    if (status)
        return status;
    timebase_start(&client->timebase, wire.use_cycle_counter);
    job_identify(&job, settings);
    fill_join(&client->join, &job, command, obstacle);
    client->join.settings_hash = hash_bytes(&wire, sizeof(wire), 0);

    static struct run_place place;
    place = (struct run_place){.program = command[0], .job = &job};
    find_place(&place, settings, &client->join);
    for (unsigned name = 0, attempts = 0;;) {
        own_recorder = 0;
        client->fd = reach_recorder(&job, name, settings, &wire, &place);
        status = client->fd < 0 ? client->fd : introduce(client);
        if ((status != -EAGAIN && status != -EPERM) || name == JOB_NAMES)
            return status;
        if (status == -EPERM ||
            ++attempts == (job.is_shared ? JOIN_ATTEMPTS : LONE_JOIN_ATTEMPTS)) {
            /* A recorder of ours that hangs up is no stranger's doing. */
            if (client->fd >= 0)
                return status;
            name++;
            attempts = 0;
        }
        usleep(2000);
    }
}

/* With the recorder gone, how and when the program ended goes into a recording of our own. */
static void save_ending(const struct client *client, const struct done *done)
{
    /* Pids repeat between nodes. */
    char *path = must_format("%s/launcher-%d-%d" RECORDING_SUFFIX, client->welcome.text,
                             MAX(client->join.rank, 0), getpid());
    const struct record node = {RECORD_NODE,
                                .fields[NODE_START_REALTIME_NS] = clock_ns(CLOCK_REALTIME)};
    struct timebase timebase = client->timebase;
    struct writer writer;

    if (!writer_open(&writer, path, &node)) {
        const struct record records[] = {
            timebase_anchor(&timebase),
            protocol_launch_record(1, &client->join, done->start_tick),
            protocol_end_record(1, done),
            {RECORD_TOTALS, .fields[TOTALS_FINISHED] = 1},
        };

        for (size_t i = 0; i < ARRAY_SIZE(records); i++)
            writer_add_record(&writer, &records[i]);
        writer_flush(&writer);
        writer_close(&writer);
    }
    free(path);
}

bool client_leave(struct client *client, struct done done)
{
    struct bye reply = {0};

    done.kind = MESSAGE_DONE;
    send(client->fd, &done, sizeof(done), MSG_NOSIGNAL);
    progress_begin("naming functions");
    for (int naps = 0; reply.kind != MESSAGE_BYE && naps < LEAVE_PATIENCE_NAPS;) {
        ssize_t size = receive(client->fd, &reply, sizeof(reply));

        if (size == 0)
            break;
        naps = size > 0 ? 0 : naps + 1;
        if (naps)
            lifeline_wake(client);
        progress_update(0, 0);
    }
    progress_end();
    close(client->fd);
    client->write_error = reply.write_error;
    if (reply.kind != MESSAGE_BYE)
        save_ending(client, &done);
    return reply.kind != MESSAGE_BYE || reply.is_last;
}
