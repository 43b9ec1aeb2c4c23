#include "cli/outputs.h"

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "cli/trace_export.h"
#include "export/experiments.h"
#include "export/export.h"
#include "export/otf2.h"
#include "export/pprof/pprof.h"
#include "export/rocpd/rocpd.h"
#include "export/timemory/timemory.h"

/* Each has one of the three kinds of writer. */
struct format {
    const char *name;
    void (*put_profile)(const struct profile *profile, FILE *out);
    int (*put_events)(struct run *run, const struct selection *selection, FILE *out);
    int (*write_place)(struct run *run, const struct selection *selection, const char *path);
    bool needs_only_totals; /* of a profile */
    const char *timeline;   /* what it is called, if a folded run cannot give it */
    int (*check)(const struct run *run, const struct profile *profile);
};

static int check_coverage(const struct run *run, const struct profile *profile)
{
    if (profile->coverage.sites.count)
        return 0;
    return error_set(ENOENT, "%s has no coverage; record it with rocprof-sys-instrument --coverage",
                     run->folder);
}

static int check_experiments(const struct run *run,
                             __attribute__((unused)) const struct profile *profile)
{
    return export_experiments_check(run) ? -ENOENT : 0;
}

static int put_coz(struct run *run, __attribute__((unused)) const struct selection *whole,
                   FILE *out)
{
    export_experiments_coz(run, out);
    return 0;
}

static int put_causal_json(struct run *run, __attribute__((unused)) const struct selection *whole,
                           FILE *out)
{
    export_experiments_json(run, out);
    return 0;
}

static int write_otf2(struct run *run, const struct selection *selection, const char *path)
{
    return export_otf2(run, selection, true, path);
}

static int write_otf2_regions(struct run *run, const struct selection *selection, const char *path)
{
    return export_otf2(run, selection, false, path);
}

static char *path_in_folder(const void *folder, const struct run_process *process, const char *name,
                            const char *extension)
{
    return must_format("%s/%s-%d.%s", (const char *)folder, name,
                       process->rank < 0 ? process->pid : process->rank, extension);
}

static int write_profiles(struct run *run, const struct selection *selection, const char *folder)
{
    struct timemory_options options = TIMEMORY_DEFAULTS;
    text_vec written = {0};
    int status = folder_create(folder);

    if (status)
        return error_set(-status, "cannot create %s: %s; choose another folder with -o", folder,
                         strerror(-status));
    options.path_of = path_in_folder;
    options.context = folder;
    status = export_timemory(run, selection, &options, &written);
    text_vec_free(&written);
    return status;
}

static const struct format formats[] = {
    {"text", .put_profile = export_text},
    {"json", .put_profile = export_json},
    {"html", .put_profile = export_html},
    {"folded", .put_profile = export_folded, .needs_only_totals = true},
    {"pprof", .put_profile = pprof_write, .needs_only_totals = true},
    {"coverage", export_coverage_text, .needs_only_totals = true, .check = check_coverage},
    {"coverage-json", export_coverage_json, .needs_only_totals = true, .check = check_coverage},
    {"coz", .put_events = put_coz, .check = check_experiments},
    {"causal-json", .put_events = put_causal_json, .check = check_experiments},
    {"timemory", .write_place = write_profiles},
    {"rocpd", .write_place = export_rocpd, .timeline = "a rocpd database"},
    {"otf2", .write_place = write_otf2, .timeline = "an OTF2 archive"},
    {"otf2-regions", .write_place = write_otf2_regions, .timeline = "an OTF2 archive"},
    {"pftrace", .put_events = trace_export, .timeline = "a trace"},
};

/* Names have been checked against the command's list. */
static const struct format *format_named(const char *name)
{
    const struct format *format = formats;

    while (format + 1 < formats + ARRAY_SIZE(formats) && strcmp(format->name, name) != 0)
        format++;
    return format;
}

bool outputs_needs_profile(const char *format)
{
    return format_named(format)->put_profile;
}

void outputs_build_profile(struct profile *profile, struct run *run,
                           const struct selection *selection, const char *format)
{
    (format_named(format)->needs_only_totals ? profile_add_up : profile_build)(profile, run,
                                                                               selection);
}

int outputs_write(struct run *run, const struct profile *profile, const struct selection *selection,
                  const char *name, const char *path)
{
    const struct format *format = format_named(name);
    int status = format->timeline ? run_need_timeline(run, format->timeline) : 0;
    struct output output;

    if (status || (format->check && (status = format->check(run, profile))))
        return status;
    if (format->write_place && (!path || !strcmp(path, "-")))
        return error_set(EINVAL, "%s cannot go to standard output; name a place for it with -o",
                         name);
    if (format->write_place)
        return format->write_place(run, selection, path);
    status = output_open(&output, path);
    if (status)
        return status;
    if (format->put_profile)
        format->put_profile(profile, output.stream);
    else
        status = format->put_events(run, selection, output.stream);
    return output_close(&output, status);
}
