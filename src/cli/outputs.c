#include "cli/outputs.h"

#include <signal.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/trace_export.h"
#include "export/experiments.h"
#include "export/export.h"
#include "export/otf2.h"
#include "export/pprof.h"
#include "export/rocpd.h"
#include "export/timemory.h"

typedef void profile_writer(const struct profile *profile, FILE *out);

/* NULL for a format that is written from the events. */
static profile_writer *writer_of(const char *format)
{
    static const struct {
        const char *format;
        profile_writer *write;
    } writers[] = {{"folded", export_folded},
                   {"json", export_json},
                   {"text", export_text},
                   {"coverage", export_coverage_text},
                   {"coverage-json", export_coverage_json}};

    for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
        if (!strcmp(format, writers[i].format))
            return writers[i].write;
    return NULL;
}

bool outputs_needs_profile(const char *format)
{
    return writer_of(format) || text_has_word("html pprof", format);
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

int outputs_write(struct run *run, const struct profile *profile, const struct selection *selection,
                  const char *format, const char *path)
{
    bool is_otf2 = text_starts_with(format, "otf2");
    struct output output;

    if (run->is_folded && is_otf2)
        return run_need_timeline(run, "an OTF2 archive");
    if (run->is_folded && text_has_word("rocpd pftrace", format))
        return run_need_timeline(run, strcmp(format, "rocpd") ? "a trace" : "a rocpd database");
    if (text_starts_with(format, "coverage") && !profile->coverage.sites.count)
        return error_set(ENOENT,
                         "%s has no coverage; record it with rocprof-sys-instrument --coverage",
                         run->folder);
    if (text_has_word("coz causal-json", format) && export_experiments_check(run))
        return -ENOENT;
    /* A limit on file size should give an error, not end us. */
    signal(SIGXFSZ, SIG_IGN);
    if (is_otf2 || text_has_word("rocpd timemory", format)) {
        if (!path || !strcmp(path, "-"))
            return error_set(EINVAL, "%s cannot go to standard output; name a place for it with -o",
                             format);
        if (is_otf2)
            return export_otf2(run, selection, !strcmp(format, "otf2"), path);
        return (strcmp(format, "rocpd") ? write_profiles : export_rocpd)(run, selection, path);
    }

    int status = output_open(&output, path);
    if (status)
        return status;
    profile_writer *write = writer_of(format);
    if (write)
        write(profile, output.stream);
    else if (!strcmp(format, "html"))
        export_html(profile, selection, output.stream);
    else if (!strcmp(format, "pprof"))
        pprof_write(profile, selection, output.stream);
    else if (!strcmp(format, "coz"))
        export_experiments_coz(run, output.stream);
    else if (!strcmp(format, "causal-json"))
        export_experiments_json(run, output.stream);
    else
        status = trace_export(run, selection, output.stream);
    return output_close(&output, status);
}
