/* libFuzzer's entry points, for the target that FUZZ_TARGET names. One program holds them all. */
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include "base/files.h"

static const struct target {
    const char *name;
    void (*run)(const uint8_t *data, size_t size);
} targets[] = {
#define TARGET(name) {#name, fuzz_##name},
#include "targets.def"
#undef TARGET
};

static const struct target *chosen;
static char *scratch;
static int first_folder;

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void fuzz_write_file(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);

    require(fd >= 0 && !file_write_at(fd, data, size, 0));
    close(fd);
}

byte_vec fuzz_read_file(const char *path)
{
    int fd = file_open_regular(path);
    byte_vec bytes = {0};

    require(fd >= 0);

    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    bytes.count = file_read_at(fd, bytes_room(&bytes, size + 1), size, 0);
    close(fd);
    return bytes;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *facts,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *place)
{
    return remove(path);
}

void fuzz_remove(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch(void)
{
    fuzz_remove(scratch);
}

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv)
{
    const char *name = getenv("FUZZ_TARGET"), *temporary = getenv("TMPDIR");

    for (size_t i = 0; name && i < ARRAY_SIZE(targets); i++)
        if (!strcmp(name, targets[i].name))
            chosen = &targets[i];
    if (!chosen) {
        fputs("set FUZZ_TARGET to a name from tests/fuzz/targets.def\n", stderr);
        exit(2);
    }
    scratch = must_format("%s/sonde-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    first_folder = open(".", O_PATH);
    require(first_folder >= 0 && mkdtemp(scratch));
    atexit(remove_scratch);
    return 0;
}

/* A config file can set variables, and no input may see those of another, or the user's. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char **outer = environ, *none[] = {NULL};

    environ = none;
    require(!chdir(scratch));
    chosen->run(data, size);
    require(!fchdir(first_folder));
    environ = outer;
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return chosen->run == fuzz_recording ? mutate_recording(data, size, room, seed)
                                         : LLVMFuzzerMutate(data, size, room);
}
