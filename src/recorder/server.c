#include "recorder/server.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "recorder/census.h"
#include "recorder/job.h"

/* Ranks start together, but a short one can end before another has begun. */
#define LATE_LAUNCHER_NS (3 * NS_PER_S)
#define UNCOUNTED_LAUNCHER_NS (200 * NS_PER_MS)

static void raise_sigio(int fd)
{
    fcntl(fd, F_SETOWN, getpid());
    fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK);
}

static void add_launcher(struct server *server, int fd)
{
    raise_sigio(fd);
    vec_push(&server->launchers, (struct launcher){.fd = fd});
}

void server_start(struct server *server, int first_fd, int listener, const char *folder)
{
    *server = (struct server){listener, folder, .started_ns = clock_ns(CLOCK_MONOTONIC)};
    add_launcher(server, first_fd);
    if (listener >= 0)
        raise_sigio(listener);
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
    size_t command_size = MIN(join->command_size, sizeof(join->command));

    launcher->launch = ++server->launch_count;
    launcher->record = (struct record){RECORD_LAUNCH,
                                       {[LAUNCH_ID] = launcher->launch,
                                        [LAUNCH_TICK] = session_tick(session),
                                        [LAUNCH_RANK] = (uint64_t)MAX(join->rank, -1) + 1},
                                       must_memdup(join->command, command_size),
                                       command_size};
    server->expected_count = MAX(server->expected_count, join->launchers_on_node);
    snprintf(reply.handle, sizeof(reply.handle), "%d,%" PRIu64 ",%u", session->pool.control_id,
             session->pool.key, launcher->launch);
    snprintf(reply.text, sizeof(reply.text), "%s", server->folder);
    send(launcher->fd, &reply, sizeof(reply), MSG_NOSIGNAL);

    writer_add_record(&session->writer, &launcher->record);
    join->missed_what[sizeof(join->missed_what) - 1] = '\0';
    join->missed_why[sizeof(join->missed_why) - 1] = '\0';
    join->missed_fix[sizeof(join->missed_fix) - 1] = '\0';
    if (*join->missed_what)
        catalog_note(&session->catalog, true, join->missed_what, join->missed_why,
                     join->missed_fix);
    writer_flush(&session->writer);
}

static void take_leave(struct server *server, struct session *session, struct launcher *launcher,
                       const struct done *done)
{
    launcher->is_done = true;
    launcher->record.fields[LAUNCH_TICK] = done->start_tick;
    writer_add_record(&session->writer, &launcher->record);
    server->last_end =
        (struct record){RECORD_LAUNCH_END, .fields = {
                                               [LAUNCH_END_ID] = launcher->launch,
                                               [LAUNCH_END_TICK] = done->end_tick,
                                               [LAUNCH_END_CODE] = (uint32_t)(done->code + 1),
                                               [LAUNCH_END_SIGNAL] = (uint32_t)done->signal,
                                               [LAUNCH_END_USER_NS] = done->user_ns,
                                               [LAUNCH_END_SYSTEM_NS] = done->system_ns,
                                           }};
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

static void say(const struct launcher *launcher, enum message_kind kind, bool is_last)
{
    send(launcher->fd, &(struct bye){kind, is_last}, sizeof(struct bye), MSG_NOSIGNAL);
}

bool server_serve(struct server *server, struct session *session)
{
    size_t present = 0, running = 0;

    for (int fd; server->listener >= 0 && (fd = accept(server->listener, NULL, NULL)) >= 0;) {
        if (job_peer_is_us(fd))
            add_launcher(server, fd);
        else
            close(fd);
    }
    vec_each (launcher, &server->launchers) {
        listen_to(server, session, launcher);
        present += launcher->fd >= 0;
        running += launcher->fd >= 0 && !launcher->is_done;
    }
    vec_each (launcher, &server->launchers) {
        if (launcher->fd >= 0 && launcher->is_done && present > 1) {
            say(launcher, MESSAGE_BYE, false);
            hang_up(launcher);
            present--;
        }
    }
    if (running || expects_more(server))
        return true;
    /* Whoever comes now starts a new run. */
    if (server->listener >= 0)
        close(server->listener);
    server->listener = -1;
    return false;
}

void server_tell_last(struct server *server, bool finished)
{
    vec_each (launcher, &server->launchers)
        if (launcher->fd >= 0)
            say(launcher, finished ? MESSAGE_BYE : MESSAGE_BUSY, true);
}
