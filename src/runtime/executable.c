#include "runtime/executable.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/sys.h"

/* As many #! lines as the kernel follows. */
#define MAX_SCRIPT_DEPTH 4
/* Below these, what we map would leave a program too little of what it was given. */
#define LEAST_ADDRESS_SPACE (64 * MIB)
#define LEAST_DATA_SIZE (16 * MIB)

const struct obstacle executable_is_missing = {"there is no such program", "check its name"};
static const struct obstacle is_static = {"it is statically linked", "link it dynamically"};
static const struct obstacle is_foreign = {"it is a 32-bit program, or one for another CPU",
                                           "build it for x86-64"};
static const struct obstacle is_not_glibc = {"it uses musl or another C library than glibc",
                                             "build it against glibc"};
static const struct obstacle is_privileged = {
    "it is setuid or setgid, or has file capabilities",
    "run a copy without them, or start Sonde as the user that it runs as"};
static const struct obstacle is_cramped = {"its limit on memory leaves no room for Sonde",
                                           "raise ulimit -v to 65536 and ulimit -d to 16384"};

union file_start {
    Elf64_Ehdr elf;
    char text[256];
};

static bool base_name_starts_with(const char *path, const char *start)
{
    const char *name = path;

    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return strlen(name) >= strlen(start) && !memcmp(name, start, strlen(start));
}

static const struct obstacle *elf_obstacle(long fd, const Elf64_Ehdr *elf, const char *path)
{
    if (elf->e_ident[EI_CLASS] != ELFCLASS64 || elf->e_machine != CPU_ELF_MACHINE)
        return &is_foreign;
    for (size_t i = 0; i < elf->e_phnum; i++) {
        Elf64_Phdr segment = {0};
        char loader[256] = "";

        if (SYS(SYS_pread64, fd, &segment, sizeof(segment), elf->e_phoff + i * sizeof(segment)) <=
            0)
            return NULL;
        if (segment.p_type != PT_INTERP)
            continue;
        SYS(SYS_pread64, fd, loader, sizeof(loader) - 1, segment.p_offset);
        return base_name_starts_with(loader, "ld-musl") || base_name_starts_with(loader, "ld64-uC")
                   ? &is_not_glibc
                   : NULL;
    }
    /* A loader run as a program names no loader of its own. */
    if (base_name_starts_with(path, "ld-linux") || base_name_starts_with(path, "ld.so"))
        return NULL;
    return &is_static;
}

static bool changes_identity(long fd, const struct stat *file)
{
    long user = SYS(SYS_getuid);

    return ((file->st_mode & S_ISUID) && file->st_uid != user) ||
           ((file->st_mode & S_ISGID) && file->st_gid != SYS(SYS_getgid)) ||
           (user != 0 && SYS(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0);
}

/* Ends the interpreter's path in place. */
static const char *interpreter_of(char *script)
{
    char *start = script + 2, *end;

    while (*start == ' ' || *start == '\t')
        start++;
    for (end = start; *end && *end != ' ' && *end != '\t' && *end != '\n'; end++)
        ;
    *end = '\0';
    return start;
}

static bool can_run(int folder, const char *path, struct stat *file)
{
    return !SYS(SYS_newfstatat, folder, path, file, AT_EMPTY_PATH) && S_ISREG(file->st_mode) &&
           (!*path || !SYS(SYS_faccessat, folder, path, X_OK));
}

static const struct obstacle *find_obstacle(int folder, const char *path, int depth)
{
    const struct obstacle *obstacle = NULL;
    union file_start start = {.text = ""};
    struct stat file = {0};

    if (depth > MAX_SCRIPT_DEPTH || !can_run(folder, path, &file))
        return &executable_is_missing;

    long fd = *path ? SYS(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC) : folder;
    SYS(SYS_pread64, fd, start.text, sizeof(start.text) - 1, 0);

    bool is_script = !memcmp(start.text, "#!", 2);
    if (!is_script && changes_identity(fd, &file))
        obstacle = &is_privileged;
    else if (!memcmp(start.text, ELFMAG, SELFMAG))
        obstacle = elf_obstacle(fd, &start.elf, path);
    if (*path && fd >= 0)
        SYS(SYS_close, fd);
    return is_script ? find_obstacle(AT_FDCWD, interpreter_of(start.text), depth + 1) : obstacle;
}

const struct obstacle *executable_obstacle(int folder, const char *path)
{
    const struct obstacle *obstacle = find_obstacle(folder, path, 0);

    if (!obstacle &&
        (sys_limit(RLIMIT_AS) < LEAST_ADDRESS_SPACE || sys_limit(RLIMIT_DATA) < LEAST_DATA_SIZE))
        return &is_cramped;
    return obstacle;
}

const struct obstacle *executable_obstacle_on_path(const char *file, const char *search_path)
{
    size_t file_size = 0;

    for (; file[file_size]; file_size++)
        if (file[file_size] == '/')
            return executable_obstacle(AT_FDCWD, file);
    /* Its copy must fit on the stack. */
    if (file_size > NAME_MAX)
        return &executable_is_missing;

    for (const char *folder = search_path ? search_path : "/bin:/usr/bin";; folder++) {
        size_t size = 0;

        while (folder[size] && folder[size] != ':')
            size++;

        char path[size + file_size + 2];
        struct stat status = {0};
        memcpy(path, folder, size);
        path[size] = '/';
        memcpy(path + size + (size > 0), file, file_size + 1);
        if (can_run(AT_FDCWD, path, &status))
            return executable_obstacle(AT_FDCWD, path);
        folder += size;
        if (!*folder)
            return &executable_is_missing;
    }
}
