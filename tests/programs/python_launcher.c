/* Launches kernels on a thread that runs no Python while the caller waits, as autograd does. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void standin_launch(const char *name, uint32_t stream, int64_t skew, bool finishes);
void launch_on_thread(const char *name, int count);

struct launches {
    const char *name;
    int count;
};

static bool main_thread_sleeps(void)
{
    FILE *file = fopen("/proc/self/stat", "re");
    char text[256];

    if (!file || !fgets(text, sizeof(text), file) || fclose(file))
        abort();
    return strstr(text, ") S ");
}

static void *launch_all(void *argument)
{
    const struct launches *launches = argument;

    pthread_setname_np(pthread_self(), "pt_autograd_0");
    do
        usleep(5000);
    while (!main_thread_sleeps());
    for (int i = 0; i < launches->count; i++)
        standin_launch(launches->name, 7, 0, true);
    return NULL;
}

void launch_on_thread(const char *name, int count)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, launch_all, &(struct launches){name, count}))
        abort();
    pthread_join(thread, NULL);
}
