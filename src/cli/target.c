#include "cli/target.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

#define LOADER "/lib64/ld-linux-x86-64.so.2"
#define LIBRARY_FOLDERS ".:/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/lib64:/usr/lib"

static bool is_usable(const char *path, int mode)
{
    struct stat file;

    return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, mode);
}

static char *find_in(const char *list, const char *name, int mode)
{
    if (strchr(name, '/'))
        return is_usable(name, F_OK) ? must_strdup(name) : NULL;

    text_vec folders = text_split(list ? list : "", ":");
    char *found = NULL;
    vec_each (folder, &folders) {
        char *path = must_format("%s/%s", *folder, name);

        if (!found && is_usable(path, mode))
            found = path;
        else
            free(path);
    }
    text_vec_free(&folders);
    return found;
}

char *target_find_program(const char *name)
{
    return find_in(getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin", name, X_OK);
}

char *target_find_script(const char *name)
{
    return find_in(getenv("PATH"), name, F_OK);
}

char *target_find_library(const char *name)
{
    char *found = find_in(getenv("LD_LIBRARY_PATH"), name, R_OK);

    return found ? found : find_in(LIBRARY_FOLDERS, name, R_OK);
}

bool target_is_script(const char *path)
{
    char start[3];

    return file_read_text(start, sizeof(start), "%s", path) && !strcmp(start, "#!");
}

bool target_is_library(const struct elf_file *file)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    GElf_Shdr section_header;
    GElf_Dyn entry;

    if (!gelf_getehdr(file->elf, &header) || header.e_type != ET_DYN)
        return false;

    /* A few libraries name a loader so that they can be run, and a static program names none. */
    Elf_Scn *section = elf_file_section(file, ".dynamic", &section_header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    bool has_soname = false, has_loader = false;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
            return false;
        has_soname |= entry.d_tag == DT_SONAME;
    }
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        has_loader |= segment.p_type == PT_INTERP;
    return has_soname || !has_loader;
}

/* "\tNAME => PATH (0xADDRESS)", or the same without the name. */
static char *path_in_line(char *line)
{
    char *start = strstr(line, " => "), *end = strrchr(line, '(');

    if (!end || end == line)
        return NULL;
    end[-1] = '\0';
    start = start ? start + strlen(" => ") : line + strspn(line, "\t ");
    return strchr(start, '/') ? realpath(start, NULL) : NULL;
}

text_vec target_libraries(const char *path)
{
    char *real = realpath(path, NULL), *line = NULL;
    posix_spawn_file_actions_t actions;
    text_vec paths = {0};
    size_t capacity = 0;
    int ends[2];
    pid_t pid;

    if (!real || pipe2(ends, O_CLOEXEC)) {
        free(real);
        return paths;
    }
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    int failure = posix_spawn(&pid, LOADER, &actions, NULL,
                              (char *[]){LOADER, "--list", real, NULL}, environ);
    FILE *list = fdopen(ends[0], "r");
    close(ends[1]);
    if (!list)
        out_of_memory();
    while (getline(&line, &capacity, list) > 0) {
        char *library = path_in_line(line);

        if (library)
            vec_push(&paths, library);
    }
    fclose(list);
    if (!failure)
        waitpid(pid, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
    free(line);
    free(real);
    return paths;
}
