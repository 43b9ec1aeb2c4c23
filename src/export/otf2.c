/* Gives an archive its place among the user's files. */
#include "export/otf2.h"

#include "base/error.h"

#ifdef SONDE_OTF2_LIBRARY
#include <signal.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "export/otf2/archive.h"

#define ANCHOR ".otf2"
/* Each rank of the job gets definitions, whether or not it was recorded. */
#define MOST_ABSENT_RANKS 16384

/* What follows the archive's name in those of its parts. The anchor goes last. */
static const char *const endings[] = {"", ".def", ANCHOR};

static int cannot_write(const char *folder, int code)
{
    return error_set(code, "cannot write in %s: %s; choose another place with -o", folder,
                     strerror(code));
}

static int check_vacant(const char *folder, const char *name)
{
    int status = 0;

    for (size_t i = ARRAY_SIZE(endings); i-- && !status;) {
        char *path = must_format("%s/%s%s", folder, name, endings[i]);

        if (!lstat(path, &(struct stat){0}))
            status = error_set(EEXIST,
                               "%s exists, and an OTF2 archive replaces nothing; remove it, or "
                               "choose another place with -o",
                               path);
        free(path);
    }
    return status;
}

static int move_parts(const char *from, const char *folder, const char *name)
{
    int status = check_vacant(folder, name);

    for (size_t i = 0; i < ARRAY_SIZE(endings) && !status; i++) {
        char *old = must_format("%s/%s%s", from, name, endings[i]);
        char *new = must_format("%s/%s%s", folder, name, endings[i]);

        if (rename(old, new))
            status = cannot_write(folder, errno);
        free(old);
        free(new);
    }
    return status;
}

static int write_and_move(struct otf2_events *events, const char *folder, const char *name)
{
    char *temporary = must_format("%s/%s.part-XXXXXX", folder, name);
    int status;

    if (mkdtemp(temporary)) {
        status = otf2_write_archive(events, temporary, name);
        if (status)
            error_describe("cannot write in %s: %s; free some space, or choose another place "
                           "with -o",
                           folder, error_message());
        else
            status = move_parts(temporary, folder, name);
        folder_remove(temporary);
    } else {
        status = cannot_write(folder, errno);
    }
    free(temporary);
    return status;
}

static int export_into(struct otf2_events *events, const char *folder, const char *name)
{
    int status = check_vacant(folder, name);

    if (status)
        return status;
    status = folder_create(folder);
    if (status)
        return cannot_write(folder, -status);
    /* A limit on file size should give an error, not end us. */
    signal(SIGXFSZ, SIG_IGN);
    otf2_events_collect(events);
    if (events->rank_count > events->run->processes.count + MOST_ABSENT_RANKS)
        status = error_set(E2BIG,
                           "%s names %u ranks and lacks over %d of them, which is too many for "
                           "OTF2; copy the other nodes' files into it",
                           events->run->folder, events->rank_count, MOST_ABSENT_RANKS);
    else if (!events->spill.error)
        status = write_and_move(events, folder, name);
    if (events->spill.error)
        status = error_set(events->spill.error,
                           "cannot sort the events in %s: %s; set TMPDIR to a folder with room",
                           spill_folder(), strerror(events->spill.error));
    otf2_events_free(events);
    return status;
}

int export_otf2(struct run *run, const struct selection *selection, bool has_samples,
                const char *path)
{
    const char *file = basename(path);
    bool is_anchor = text_ends_with(file, ANCHOR) && strlen(file) > strlen(ANCHOR);
    int status = otf2_load();

    if (status)
        return status;

    char *name = is_anchor ? must_format("%.*s", (int)(strlen(file) - strlen(ANCHOR)), file)
                           : must_strdup("traces");
    char *folder = !is_anchor     ? must_strdup(path)
                   : file == path ? must_strdup(".")
                                  : must_format("%.*s", MAX((int)(file - path) - 1, 1), path);

    status = export_into(
        &(struct otf2_events){.run = run, .selection = selection, .wants_samples = has_samples},
        folder, name);
    free(name);
    free(folder);
    return status;
}
#else
int otf2_load(void)
{
    return error_set(ENOTSUP, "this sonde was built without libotf2 3; install libotf2-trace-dev "
                              "(apt) or otf2-devel (dnf), and build it again");
}

int export_otf2(__attribute__((unused)) struct run *run,
                __attribute__((unused)) const struct selection *selection,
                __attribute__((unused)) bool has_samples, __attribute__((unused)) const char *path)
{
    return otf2_load();
}
#endif
