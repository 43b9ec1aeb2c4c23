/* Programs that look at, close or limit what a profiler might have wanted to use. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"

static void *thread_work(void *unused)
{
    work(0.1);
    return unused;
}

/* 0.3 s in all: here, in a new thread and in a child. */
static void work_everywhere(void)
{
    pthread_t thread;
    int status;

    work(0.1);
    CHECK(!pthread_create(&thread, NULL, thread_work, NULL));
    pthread_join(thread, NULL);
    if (fork() == 0) {
        work(0.1);
        _exit(5);
    }
    wait(&status);
    printf("child status %d\n", status);
}

static void lists_descriptors(void)
{
    work_everywhere();
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("%d ", fd);
}

static void closes_descriptors(void)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    work_everywhere();
    printf("next %d\n", open("/dev/null", O_RDONLY));
}

static void overwrites_descriptors(void)
{
    int file = memfd_create("untouched", 0);
    struct stat status;

    for (int fd = file + 1; fd < 512; fd++)
        dup2(file, fd);
    work_everywhere();
    fstat(file, &status);
    printf("size %ld, last %d\n", (long)status.st_size, fcntl(511, F_GETFD));
}

static void limit(int resource, rlim_t value)
{
    CHECK(!setrlimit(resource, &(struct rlimit){value, value}));
}

static void lowers_limits(void)
{
    limit(RLIMIT_NOFILE, 0);
    limit(RLIMIT_FSIZE, 0);
    limit(RLIMIT_MEMLOCK, 0);
    limit(RLIMIT_AS, 64 << 20);
    work_everywhere();
}

static void forbids_queued_signals(void)
{
    limit(RLIMIT_SIGPENDING, 0);
    work_everywhere();
}

static void changes_folder(void)
{
    CHECK(!chdir("/"));
    umask(0777);
    clearenv();
    work_everywhere();
}

static void drops_privileges(void)
{
    printf("setuid %d\n", setuid(getuid() ? getuid() : 65534));
    work_everywhere();
}

static void shows_environment(void)
{
    printf("dlerror %s\n", dlerror() ? "set" : "clear");
    for (char **entry = environ; *entry; entry++)
        if (!strstr(*entry, "_INJECTION64_PATH="))
            puts(*entry);
    work_everywhere();
}

static void counts_own_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int entries = 0;

    while (readdir(tasks))
        entries++;
    printf("entries %d\n", entries);
    work_everywhere();
}

/* Holds 64 MB, reads 32 MB, writes 16 MB and sleeps 200 times, then waits to be seen. */
static void uses_known_amounts(void)
{
    const size_t size = 64 << 20;
    char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    CHECK(read(open("/dev/zero", O_RDONLY), memory, size / 2) == (ssize_t)size / 2);
    CHECK(write(open("/dev/null", O_WRONLY), memory, size / 4) == (ssize_t)size / 4);
    for (int i = 0; i < 200; i++)
        usleep(500);
    work(0.5);
    usleep(400000);
}

MAIN(MODE(lists_descriptors), MODE(closes_descriptors), MODE(overwrites_descriptors),
     MODE(lowers_limits), MODE(forbids_queued_signals), MODE(changes_folder),
     MODE(drops_privileges), MODE(shows_environment), MODE(counts_own_threads),
     MODE(uses_known_amounts))
