/* Refuses outputs that could not be made, before the program has spent its time. */
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "cli/profile_choice.h"
#include "cli/run_outputs.h"
#include "recorder/job.h"
#include "settings/path_keys.h"

/* The recorder tries the output folder. A trace may have a folder of its own. */
static int check_trace_folder(const struct settings *settings, const struct path_facts *facts)
{
    const char *pattern = setting_text(settings, SETTING_PERFETTO_FILE);

    if (!setting_is_on(settings, SETTING_TRACE) || !setting_is_on(settings, SETTING_FILE_OUTPUT))
        return 0;

    char *path = path_keys_expand(pattern, settings, facts);
    /* Nothing is created yet, since a key may have another value after the run. */
    int status = folder_check_writable(path);

    if (status)
        error_describe("%s: cannot write the trace in %s: %s; name another folder",
                       settings->values[SETTING_PERFETTO_FILE].origin, path, strerror(-status));
    free(path);
    return status;
}

int run_outputs_check(const struct settings *settings, char *const program[])
{
    struct profile_choice choice;
    text_vec command = {0};
    struct job job;
    int status = job_check_filters(settings);

    if (status)
        return status;
    job_identify(&job, settings);
    for (char *const *word = program; *word; word++)
        vec_push(&command, *word);

    const struct path_facts facts = {&command, getpid(), job.rank, time(NULL)};
    profile_choice_read(&choice, settings, &facts);
    status = timemory_check(&choice.options, job.rank);
    status = status ? status : check_trace_folder(settings, &facts);
    profile_choice_free(&choice);
    vec_free(&command);
    return status;
}
