#include "recorder/procfs.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_THREADS = 20,
    STAT_VIRTUAL_SIZE = 23,
    STAT_RESIDENT_PAGES = 24,
    STAT_LAST_CPU = 39,
};

bool procfs_is_ours(void)
{
    static int answer = -1;
    char self[32] = "";

    if (answer < 0)
        answer = readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
                 strtol(self, NULL, 10) == getpid();
    return answer;
}

uint64_t procfs_pid_namespace(int pid)
{
    char *path = pid ? must_format("/proc/%d/ns/pid", pid) : must_strdup("/proc/self/ns/pid");
    struct stat namespace;
    uint64_t inode = stat(path, &namespace) ? 0 : namespace.st_ino;

    free(path);
    return inode;
}

/* The last number on the NSpid line. */
static int innermost_pid(int pid)
{
    char text[4096], *line;

    if (!file_read_text(text, sizeof(text), "/proc/%d/status", pid) ||
        !(line = strstr(text, "\nNSpid:\t")))
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    return (int)strtol(strrchr(line, '\t'), NULL, 10);
}

int procfs_find_foreign(uint64_t pid_namespace, int pid)
{
    text_vec paths = procfs_is_ours() ? folder_list("/proc") : (text_vec){0};
    int found = 0;

    vec_each (path, &paths) {
        int candidate = (int)strtol(basename(*path), NULL, 10);

        if (candidate && procfs_pid_namespace(candidate) == pid_namespace &&
            innermost_pid(candidate) == pid)
            found = candidate;
    }
    text_vec_free(&paths);
    return found;
}

bool procfs_read_status(int pid, struct process_status *status)
{
    uint64_t fields[STAT_LAST_CPU + 1] = {0};
    char text[1024], *at;

    /* The name, in brackets, may hold anything. */
    if (!procfs_is_ours() || !file_read_text(text, sizeof(text), "/proc/%d/stat", pid) ||
        !(at = strrchr(text, ')')) || strlen(at) < 4)
        return false;

    char state = at[2];
    at += 3;
    for (size_t i = STAT_STATE + 1; i < ARRAY_SIZE(fields); i++)
        fields[i] = strtoull(at, &at, 10);

    uint64_t step_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    *status = (struct process_status){
        /* The first thread is a zombie from its own end on, even while others run. */
        .is_zombie = (state == 'Z' || state == 'X') && fields[STAT_THREADS] <= 1,
        .is_stopped = state == 'T',
        .minor_faults = fields[STAT_MINOR_FAULTS],
        .major_faults = fields[STAT_MAJOR_FAULTS],
        .virtual_bytes = fields[STAT_VIRTUAL_SIZE],
        .resident_bytes = fields[STAT_RESIDENT_PAGES] * (uint64_t)sysconf(_SC_PAGESIZE),
        .user_ns = fields[STAT_USER_TIME] * step_ns,
        .system_ns = fields[STAT_SYSTEM_TIME] * step_ns,
        .last_cpu = (unsigned)fields[STAT_LAST_CPU],
    };
    return true;
}

/* A process that /proc hides from us may well be alive. */
bool procfs_has_ended(int pid)
{
    struct process_status status;

    if (kill(pid, 0) && errno == ESRCH)
        return true;
    return procfs_read_status(pid, &status) && status.is_zombie;
}

bool procfs_number_after(const char *text, const char *key, uint64_t *number)
{
    const char *at = strstr(text, key);

    *number = at ? strtoull(at + strlen(key), NULL, 10) : 0;
    return at;
}

static int open_and_free(char *path)
{
    int fd = file_open_regular(path);

    free(path);
    return fd;
}

/* For a library opened by a relative path, in a process that has since changed its folder. */
static int open_mapped_namesake(int pid, const char *path)
{
    char *maps_path = must_format("/proc/%d/maps", pid),
         *ending = must_format("/%s\n", basename(path));
    FILE *maps = fopen(maps_path, "re");
    char line[PATH_MAX + 128];
    int fd = -ENOENT;

    while (maps && fd < 0 && fgets(line, sizeof(line), maps))
        if (text_ends_with(line, ending))
            fd = open_and_free(must_memdup(strchr(line, '/'), strlen(strchr(line, '/')) - 1));
    if (maps)
        fclose(maps);
    free(maps_path);
    free(ending);
    return fd;
}

int procfs_open_module(int pid, const char *path)
{
    char program[PATH_MAX] = "", link[64];

    if (!pid || *path != '/' || !procfs_is_ours())
        return -ENOENT;

    /* This link reaches the program even after it has been replaced or removed. */
    snprintf(link, sizeof(link), "/proc/%d/exe", pid);
    if (readlink(link, program, sizeof(program) - 1) > 0 && text_starts_with(program, path) &&
        (!program[strlen(path)] || !strcmp(program + strlen(path), " (deleted)")))
        return file_open_regular(link);

    int fd = open_and_free(must_format("/proc/%d/root%s", pid, path));
    return fd >= 0 ? fd : open_mapped_namesake(pid, path);
}
