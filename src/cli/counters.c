/* sonde counters, and rocprofv3: that tool's flags and files, over a run like any other. */
#include <stdio.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/counters_flags.h"
#include "cli/counters_list.h"
#include "cli/counters_results.h"
#include "cli/run.h"
#include "settings/resolve.h"

static const char *given_or(const char *given, const char *variable, const char *fallback)
{
    const char *value = getenv(variable);

    return given ? given : value && *value ? value : fallback;
}

static int check_interval(const struct settings *settings)
{
    static const enum setting_id tunings[] = {SETTING_ROCM_SPM_SAMPLE_INTERVAL,
                                              SETTING_ROCM_SPM_SAMPLE_INTERVAL_UNIT};

    for (size_t i = 0; i < ARRAY_SIZE(tunings); i++)
        if (settings->values[tunings[i]].source == FROM_FLAG &&
            !*setting_text(settings, SETTING_ROCM_SPM_EVENTS))
            return error_set(EINVAL, "%s needs counters to sample; name them after --spm",
                             settings->values[tunings[i]].origin);
    if (settings->values[tunings[0]].source == FROM_FLAG && !setting_is_on(settings, tunings[0]))
        return error_set(EINVAL, "%s cannot be 0; leave it out for the default",
                         settings->values[tunings[0]].origin);
    return 0;
}

/* As rocprofv3 does, it watches only the GPU, unless a setting asks for more. */
static int settle(struct settings *settings, const struct counters_request *request)
{
    static const enum setting_id quiet[] = {SETTING_USE_SAMPLING, SETTING_USE_PROCESS_SAMPLING};
    static const enum setting_id needed[] = {SETTING_USE_ROCM, SETTING_KEEP_TIMELINE,
                                             SETTING_GPU_COUNTERS_REQUIRED};
    const struct origin origin = {FROM_FLAG, request->command};

    for (size_t i = 0; i < ARRAY_SIZE(quiet); i++)
        if (!setting_was_given(settings, quiet[i]))
            settings_derive(settings, quiet[i], "false");
    for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
        settings_set(settings, needed[i], "true", origin);
    return settings_resolve(settings, false);
}

int command_counters(char **words)
{
    static struct settings settings;
    static struct preset preset;
    static struct counters_request request;

    request.command = called_as_rocprofv3 ? "rocprofv3" : "sonde counters";
    settings_init(&settings, false);
    if (counters_flags_parse(words, &settings, &request))
        return complain();
    if (request.wants_help) {
        counters_flags_print_help(request.command);
        return 0;
    }
    if (request.wants_version)
        return printf("%s (Sonde) " SONDE_VERSION "\n", request.command) < 0;
    request.folder = given_or(request.folder, "ROCPROF_OUTPUT_PATH", ".");
    request.name = given_or(request.name, "ROCPROF_OUTPUT_FILE_NAME", "%hostname%/%pid%");
    request.wants_rocpd |= !request.wants_json && !request.wants_pftrace && !request.wants_otf2;

    text_vec command;
    const struct path_facts facts = run_facts_of(&settings, request.program, &command);
    if (settings_gather_for(&settings, &facts, NULL, &preset) || settle(&settings, &request))
        return complain();
    if (request.wants_list == (*request.program != NULL)) {
        error_describe(
            request.wants_list
                ? "%s --list-avail runs nothing; drop it or the program"
                : "no program to run; name it after --, as in %s --kernel-trace -- ./app",
            request.command);
        return complain();
    }
    if (request.wants_list)
        return counters_list(&settings) ? complain() : 0;
    if (check_interval(&settings) || counters_results_prepare(&request, &settings, &facts))
        return complain();
    return run_program_with(
        &settings, request.program,
        &(struct run_ending){.write = counters_results_write, .context = &request});
}
