#include "cli/outputs.h"

#include <signal.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "export/export.h"
#include "export/rocpd.h"
#include "export/timemory.h"

bool outputs_needs_profile(const char *format)
{
    return text_has_word("folded json text", format);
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
    struct output output;

    if (run->is_folded && text_has_word("rocpd pftrace", format))
        return run_need_timeline(run, strcmp(format, "rocpd") ? "a trace" : "a rocpd database");
    /* A limit on file size should give an error, not end us. */
    signal(SIGXFSZ, SIG_IGN);
    if (text_has_word("rocpd timemory", format)) {
        if (!path || !strcmp(path, "-"))
            return error_set(EINVAL, "%s cannot go to standard output; name a place for it with -o",
                             format);
        return (strcmp(format, "rocpd") ? write_profiles : export_rocpd)(run, selection, path);
    }

    int status = output_open(&output, path);
    if (status)
        return status;
    if (!strcmp(format, "pftrace"))
        export_pftrace(run, selection, output.stream);
    else
        (!strcmp(format, "folded") ? export_folded
         : !strcmp(format, "json") ? export_json
                                   : export_text)(profile, output.stream);
    return output_close(&output, 0);
}
