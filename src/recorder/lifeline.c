#include "recorder/lifeline.h"

#include <poll.h>
#include <signal.h>
#include <sys/shm.h>

/* The id of the job's shared memory, or -1 if that has gone. */
static int find_control(const struct client *client, struct shmid_ds *status, uint64_t *key)
{
    char *rest;
    int id = (int)strtol(client->welcome.handle, &rest, 10);

    if (*rest != ',' || shmctl(id, IPC_STAT, status) ||
        status->shm_segsz != sizeof(struct wire_control))
        return -1;
    *key = strtoull(rest + 1, NULL, 10);
    return id;
}

void lifeline_wake(const struct client *client)
{
    struct shmid_ds status;
    uint64_t key;

    /* The kernel gives the pid of its creator as we know it, whatever our namespace. */
    if (find_control(client, &status, &key) >= 0 && status.shm_cpid > 0)
        kill(status.shm_cpid, SIGCONT);
}

void lifeline_check(const struct client *client)
{
    struct shmid_ds status;
    uint64_t key;

    /* With no event asked for, only a hang-up counts. */
    if (poll(&(struct pollfd){.fd = client->fd}, 1, 0) <= 0)
        return;

    int id = find_control(client, &status, &key);
    if (id < 0)
        return;

    struct wire_control *control = shmat(id, NULL, 0);
    if ((intptr_t)control == -1)
        return;
    if (control->key == key)
        control->closed = 1;
    shmdt(control);
}
