/* Uses LIKWID's GPU markers, as C or as C++. Its first argument says how. */
#include <errno.h>
#include <pthread.h>
#include <sonde/likwid/likwid-marker.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void overlap(void)
{
    char name[] = "first";

    NVMON_MARKER_REGISTER("unused");
    NVMON_MARKER_START(name);
    strcpy(name, "other");
    usleep(100);
    ROCMON_MARKER_START("second");
    usleep(100);
    NVMON_MARKER_STOP("first");
    usleep(100);
    ROCMON_MARKER_STOP("second");
}

static void *repeat(void *unused)
{
    for (int i = 0; i < 100; i++) {
        LIKWID_MARKER_START("cpu");
        ROCMON_MARKER_START("step");
        ROCMON_MARKER_STOP("step");
        LIKWID_MARKER_STOP("cpu");
    }
    return unused;
}

static void misuse(void)
{
    int gpus = 8, events = 8;
    char name[16];

    NVMON_MARKER_START("twice");
    NVMON_MARKER_START("twice");
    NVMON_MARKER_STOP("twice");
    NVMON_MARKER_STOP("twice");
    NVMON_MARKER_RESET("twice");
    NVMON_MARKER_SWITCH;
    NVMON_MARKER_WRITE_FILE("markers.txt");
    NVMON_MARKER_GET("twice", &gpus, &events, NULL, NULL, NULL);
    printf("%d GPUs, %d events\n", gpus, events);
    for (int i = 0; i < 65; i++) {
        snprintf(name, sizeof(name), "open %d", i);
        NVMON_MARKER_START(name);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t thread;

    NVMON_MARKER_INIT;
    ROCMON_MARKER_INIT;
    ROCMON_MARKER_THREADINIT;
    errno = EDOM;
    if (!strcmp(mode, "misuse"))
        misuse();
    else
        overlap();
    if (!strcmp(mode, "threads") && !pthread_create(&thread, NULL, repeat, NULL)) {
        repeat(NULL);
        pthread_join(thread, NULL);
    }
    ROCMON_MARKER_CLOSE;
    NVMON_MARKER_CLOSE;
    return !*mode && errno != EDOM;
}
