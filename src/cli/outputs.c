#include "cli/outputs.h"

#include <limits.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "export/export.h"
#include "export/rocpd.h"
#include "export/timemory.h"

static const struct format {
    const char *name, *file_name;
    void (*from_profile)(const struct profile *profile, FILE *out);
    void (*from_events)(struct run *run, const struct selection *selection, FILE *out);
    bool shows_health;
} formats[] = {
    {"pftrace", "trace.pftrace", NULL, export_pftrace, false},
    {"folded", "stacks.folded", export_folded, NULL, false},
    {"json", "report.json", export_json, NULL, true},
    {"text", "report.txt", export_text, NULL, true},
};

static int write_format(const struct format *format, struct run *run, const struct profile *profile,
                        const struct selection *selection, const char *path)
{
    struct output output;
    int status = output_open(&output, path);

    if (status)
        return status;
    /* A limit on file size should give an error, not end us. */
    signal(SIGXFSZ, SIG_IGN);
    if (format->from_events)
        format->from_events(run, selection, output.stream);
    else
        format->from_profile(profile, output.stream);
    return output_close(&output, 0);
}

static char *path_in_folder(const void *folder, const struct run_process *process, const char *name,
                            const char *extension)
{
    return must_format("%s/%s-%d.%s", (const char *)folder, name,
                       process->rank < 0 ? process->pid : process->rank, extension);
}

static int write_files(struct run *run, const struct selection *selection, const char *name,
                       const char *path)
{
    struct timemory_options options = TIMEMORY_DEFAULTS;
    text_vec written = {0};

    if (!path || !strcmp(path, "-"))
        return error_set(EINVAL, "%s cannot go to standard output; name a place for it with -o",
                         name);
    if (!strcmp(name, "rocpd"))
        return export_rocpd(run, selection, path);
    options.path_of = path_in_folder;
    options.context = path;

    int status = folder_create(path);
    status = status ? error_set(-status, "cannot create %s: %s; choose another folder with -o",
                                path, strerror(-status))
                    : export_timemory(run, selection, &options, &written);
    text_vec_free(&written);
    return status;
}

int outputs_write(struct run *run, const struct selection *selection, const char *name,
                  const char *path)
{
    const struct format *format = formats;
    struct profile profile = {0};

    if (!strcmp(name, "rocpd") || !strcmp(name, "timemory"))
        return write_files(run, selection, name, path);
    while (strcasecmp(format->name, name) != 0)
        if (++format == formats + ARRAY_SIZE(formats))
            return error_set(EINVAL, "there is no format called %s", name);
    if (format->from_profile)
        profile_build(&profile, run, selection);

    int status = write_format(format, run, &profile, selection, path);
    if (!format->from_profile)
        health_assess(&profile.health, run, 0, 0);
    if (!status && !format->shows_health && !profile.health.is_complete)
        fputs("sonde: this run is incomplete; sonde report says what is missing\n", stderr);
    profile_free(&profile);
    return status;
}

static const char *from_here(const char *path)
{
    char here[PATH_MAX];
    size_t size = getcwd(here, sizeof(here)) ? strlen(here) : 0;

    return size > 1 && !strncmp(path, here, size) && path[size] == '/' ? path + size + 1 : path;
}

int outputs_finish_run(const struct settings *settings, const char *folder)
{
    struct profile profile;
    text_vec files = {0};
    struct run run;

    if (setting_lists(settings, SETTING_OUTPUT_FORMAT, "none"))
        return 0;

    int status = run_open(&run, folder = from_here(folder));
    if (status)
        return status;
    profile_build(&profile, &run, &SELECT_ALL);
    vec_each (part, &run.parts)
        vec_push(&files, must_strdup(basename(part->path)));
    for (const struct format *format = formats; format < formats + ARRAY_SIZE(formats); format++) {
        char *path = must_format("%s/%s", folder, format->file_name);

        if (setting_lists(settings, SETTING_OUTPUT_FORMAT, format->name)) {
            int written = write_format(format, &run, &profile, &SELECT_ALL, path);

            if (!written)
                vec_push(&files, must_strdup(format->file_name));
            status = written ? written : status;
        }
        free(path);
    }
    if (setting_number(settings, SETTING_VERBOSE) >= 0)
        export_summary(&profile, &files, stderr);
    text_vec_free(&files);
    profile_free(&profile);
    run_close(&run);
    return status;
}
