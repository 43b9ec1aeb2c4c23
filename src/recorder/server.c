#include "recorder/server.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "recorder/census.h"
#include "recorder/gpu_counting.h"
#include "recorder/job.h"

/* Ranks start together, but a short one can end before another has begun. */
#define LATE_LAUNCHER_NS (3 * NS_PER_S)
#define UNCOUNTED_LAUNCHER_NS (200 * NS_PER_MS)

static void signal_on_mail(int fd)
{
    fcntl(fd, F_SETOWN, getpid());
    fcntl(fd, F_SETSIG, SIGCONT);
    fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK);
}

static void add_launcher(struct server *server, int fd)
{
    signal_on_mail(fd);
    vec_push(&server->launchers, (struct launcher){.fd = fd});
}

void server_start(struct server *server, int first_fd, int listener, const char *folder)
{
    *server = (struct server){listener, folder, .started_ns = clock_ns(CLOCK_MONOTONIC)};
    add_launcher(server, first_fd);
    if (listener >= 0)
        signal_on_mail(listener);
}

void server_refuse(int fd, int status)
{
    struct welcome refusal = {.kind = MESSAGE_WELCOME, .status = status};
    char join;

    /* Closing with its message unread would reset the connection before it reads ours. */
    recv(fd, &join, sizeof(join), 0);
    snprintf(refusal.text, sizeof(refusal.text), "%s", error_message());
    send(fd, &refusal, sizeof(refusal), MSG_NOSIGNAL);
}

/* Whoever comes after this starts a new run. */
static void stop_listening(struct server *server)
{
    if (server->listener >= 0)
        close(server->listener);
    server->listener = -1;
}

static void hang_up(struct launcher *launcher)
{
    close(launcher->fd);
    launcher->fd = -1;
    free((char *)launcher->record.text);
    launcher->record.text = NULL;
}

static void welcome(struct server *server, struct session *session, struct launcher *launcher,
                    struct join *join)
{
    struct welcome reply = {.kind = MESSAGE_WELCOME, .settings = session->wire};

    launcher->launch = ++server->launch_count;
    launcher->record = protocol_launch_record(launcher->launch, join, session_tick(session));
    launcher->record.text = must_memdup(join->command, launcher->record.text_size);
    server->expected_count = MAX(server->expected_count, join->launchers_on_node);
    snprintf(reply.handle, sizeof(reply.handle), "%d,%" PRIu64 ",%u", session->pool.control_id,
             session->pool.key, launcher->launch);
    snprintf(reply.text, sizeof(reply.text), "%s", server->folder);
    if (launcher->launch == 1)
        gpu_counting_warn(session, &reply);
    send(launcher->fd, &reply, sizeof(reply), MSG_NOSIGNAL);

    writer_add_record(&session->writer, &launcher->record);
    join->missed_what[sizeof(join->missed_what) - 1] = '\0';
    join->missed_why[sizeof(join->missed_why) - 1] = '\0';
    join->missed_fix[sizeof(join->missed_fix) - 1] = '\0';
    if (*join->missed_what)
        catalog_note(&session->catalog, true, join->missed_what, join->missed_why,
                     join->missed_fix);
    if (join->settings_hash != hash_bytes(&session->wire, sizeof(session->wire), 0))
        catalog_note(&session->catalog, false, "the settings of some launchers",
                     "they differ from those of the first, which hold for the whole job",
                     "give every rank the same options, or a --job-id of its own");
    writer_flush(&session->writer);
    /* A job may run several programs in turn, and each is a run of its own. */
    if (server->launch_count == server->expected_count)
        stop_listening(server);
}

static void take_leave(struct server *server, struct session *session, struct launcher *launcher,
                       const struct done *done)
{
    launcher->is_done = true;
    launcher->record.fields[LAUNCH_TICK] = done->start_tick;
    writer_add_record(&session->writer, &launcher->record);
    server->last_end = protocol_end_record(launcher->launch, done);
    writer_add_record(&session->writer, &server->last_end);
    census_program_ended(session, launcher->launch, done->pid, done->end_tick);
}

static void listen_to(struct server *server, struct session *session, struct launcher *launcher)
{
    static union {
        uint32_t kind;
        struct join join;
        struct done done;
    } message;

    while (launcher->fd >= 0) {
        ssize_t size = recv(launcher->fd, &message, sizeof(message), 0);

        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (size == sizeof(message.join) && message.kind == MESSAGE_JOIN && !launcher->launch &&
            message.join.version == WIRE_VERSION)
            welcome(server, session, launcher, &message.join);
        else if (size == sizeof(message.done) && message.kind == MESSAGE_DONE && launcher->launch)
            take_leave(server, session, launcher, &message.done);
        else
            hang_up(launcher);
    }
}

static bool expects_more(const struct server *server)
{
    uint64_t age_ns = clock_ns(CLOCK_MONOTONIC) - server->started_ns;

    if (server->listener < 0)
        return false;
    if (!server->expected_count)
        return age_ns < UNCOUNTED_LAUNCHER_NS;
    return server->launch_count < server->expected_count && age_ns < LATE_LAUNCHER_NS;
}

static void say(const struct launcher *launcher, struct bye bye)
{
    send(launcher->fd, &bye, sizeof(bye), MSG_NOSIGNAL);
}

/* Anyone can connect, and draining must go on however often they do. */
static void admit_launchers(struct server *server)
{
    for (int turn = 0; server->listener >= 0 && turn < SOMAXCONN; turn++) {
        int fd = accept(server->listener, NULL, NULL);

        if (fd < 0)
            return;
        if (job_peer_is_us(fd))
            add_launcher(server, fd);
        else
            close(fd);
    }
}

bool server_serve(struct server *server, struct session *session)
{
    size_t present = 0, running = 0;

    admit_launchers(server);
    vec_each (launcher, &server->launchers) {
        listen_to(server, session, launcher);
        present += launcher->fd >= 0;
        running += launcher->fd >= 0 && !launcher->is_done;
    }
    vec_each (launcher, &server->launchers) {
        if (launcher->fd >= 0 && launcher->is_done && present > 1) {
            say(launcher, (struct bye){.kind = MESSAGE_BYE});
            hang_up(launcher);
            present--;
        }
    }
    if (running || expects_more(server))
        return true;
    if (server->launch_count < server->expected_count)
        catalog_note(&session->catalog, false, "some ranks of this node",
                     "they have another output folder, or did not start under Sonde before the "
                     "others had ended",
                     "look for them in the next run's folder, or put sonde run before every rank");
    stop_listening(server);
    return false;
}

static void tell_last(struct server *server, struct bye bye)
{
    vec_each (launcher, &server->launchers)
        if (launcher->fd >= 0)
            say(launcher, bye);
}

void server_keep_last(struct server *server)
{
    tell_last(server, (struct bye){.kind = MESSAGE_BUSY});
}

void server_dismiss_last(struct server *server, bool writes_outputs, int write_error)
{
    tell_last(server, (struct bye){MESSAGE_BYE, writes_outputs, write_error});
}
