#include "recorder/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/open_files.h"
#include "base/text.h"
#include "format/folding.h"

/* What a later causal run needs to tell whether this one adds up with it. */
static void describe_series(const struct settings *settings, const char *program, uint64_t *fields)
{
    const char *name = setting_text(settings, SETTING_CAUSAL_FILE), *base = basename(program);
    struct stat file;

    fields[NODE_CAUSAL_SERIES] =
        hash_bytes(base, strlen(base), hash_bytes(name, strlen(name), 0)) | 1;
    fields[NODE_CAUSAL_IS_RESET] = setting_is_on(settings, SETTING_CAUSAL_FILE_RESET);
    if (strchr(program, '/') && !stat(program, &file))
        fields[NODE_PROGRAM_STAMP] = ns_of_timespec(file.st_mtim) ^ (uint64_t)file.st_size;
}

int recording_file_create(struct recording_file *file, struct session *session, const char *folder,
                          const char *program)
{
    bool is_folded = setting_lists(session->settings, SETTING_KEEP_TIMELINE, "false");
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);

    struct record node = {RECORD_NODE,
                          {[NODE_START_REALTIME_NS] = clock_ns(CLOCK_REALTIME),
                           [NODE_SAMPLE_PERIOD_NS] = session->wire.sample_period_ns,
                           [NODE_SAMPLES_WAITS] = session->wire.sample_waits,
                           [NODE_IS_FOLDED] = is_folded},
                          host,
                          strlen(host)};
    const char *name = *basename(host) ? basename(host) : "node";
    char *path = NULL;
    int status = -EEXIST;

    if (setting_is_on(session->settings, SETTING_USE_CAUSAL))
        describe_series(session->settings, program, node.fields);
    /* Several nodes may have one name. */
    for (unsigned attempt = 1; status == -EEXIST; attempt++) {
        free(path);
        path = must_format(attempt == 1 ? "%s/%s" RECORDING_SUFFIX : "%s/%s-%u" RECORDING_SUFFIX,
                           folder, name, attempt);
        status = writer_open(&session->writer, path, &node);
    }
    if (status) {
        rmdir(folder);
        free(path);
        return status;
    }
    if (is_folded)
        folding_start(&session->writer, path, &node);

    /* Other launchers may be in other folders. */
    char *from_root = realpath(folder, NULL);
    *file = (struct recording_file){open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC),
                                    from_root ? from_root : must_strdup(folder),
                                    must_strdup(basename(path))};
    free(path);
    return 0;
}

static char *path_now(struct recording_file *file)
{
    char *folder = open_folder_path(file->folder_fd);

    if (folder) {
        free(file->folder);
        file->folder = folder;
    }
    return must_format("%s/%s", file->folder, file->name);
}

void recording_file_follow(struct recording_file *file, struct writer *writer)
{
    if (!writer->folding)
        return;
    free(writer->folding->path);
    writer->folding->path = path_now(file);
}

/* 0 or an errno. A copy that is cut short still reads, and says so. */
static int copy_to(const struct writer *writer, const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int failure = fd < 0 ? errno : 0;
    char piece[64 * KIB];
    size_t size;

    for (off_t at = 0; !failure && (size = file_read_at(writer->fd, piece, sizeof(piece), at));
         at += (off_t)size)
        failure = -file_write_at(fd, piece, size, at);
    return fd >= 0 && close(fd) && !failure ? errno : failure;
}

/* On NFS, one that is open only gets a hidden name, so its own is looked for. */
static bool was_removed(const struct recording_file *file)
{
    return faccessat(file->folder_fd, file->name, F_OK, 0) && errno == ENOENT;
}

void recording_file_close(struct recording_file *file, struct writer *writer)
{
    char *path = path_now(file);

    if (was_removed(file)) {
        int failure = -folder_create(file->folder);

        failure = failure ? failure : copy_to(writer, path);
        writer->failure = failure ? failure : writer->failure;
    }
    writer_close(writer);
    free(path);
}
