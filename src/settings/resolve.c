#include "settings/resolve.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "settings/causal.h"
#include "settings/config.h"
#include "settings/values.h"

int settings_gather_for(struct settings *settings, const struct path_facts *facts,
                        const char *preset_name, struct preset *preset)
{
    int status = config_read_environment(settings);

    *preset = (struct preset){0};
    if (!status && preset_name && *preset_name)
        status = preset_load(settings, preset_name, preset);
    status = status ? status : config_read_files(settings, facts);
    if (settings->unknown.count && setting_is_on(settings, SETTING_STRICT_CONFIG))
        return error_set(ENOENT, "%s", settings->unknown.items[0]);
    return status;
}

int settings_gather(struct settings *settings, const char *preset_name, struct preset *preset)
{
    const struct path_facts facts = {&(text_vec){0}, getpid(), -1, time(NULL)};

    return settings_gather_for(settings, &facts, preset_name, preset);
}

/* `id` takes the value with the strength of `cause`, so that a stronger source still wins. */
static void imply(struct settings *settings, enum setting_id cause, enum setting_id id,
                  const char *text)
{
    const struct setting_value *value = &settings->values[cause];

    settings_set(settings, id, text, (struct origin){value->source, value->origin});
}

static void imply_switch(struct settings *settings, enum setting_id cause, enum setting_id id,
                         bool is_on)
{
    imply(settings, cause, id, is_on ? "true" : "false");
}

static int resolve_outputs(struct settings *settings)
{
    const enum setting_id format = SETTING_OUTPUT_FORMAT;
    bool json = setting_lists(settings, format, "json"),
         text = setting_lists(settings, format, "text");

    if (setting_lists(settings, format, "none") && strchr(setting_text(settings, format), ','))
        return error_set(EINVAL, "%s cannot list none beside another format; drop one",
                         settings->values[format].origin);
    if (*setting_text(settings, format)) {
        imply_switch(settings, format, SETTING_TRACE, setting_lists(settings, format, "pftrace"));
        imply_switch(settings, format, SETTING_USE_ROCPD, setting_lists(settings, format, "rocpd"));
        imply_switch(settings, format, SETTING_PROFILE, json || text);
        imply_switch(settings, format, SETTING_JSON_OUTPUT, json);
        imply_switch(settings, format, SETTING_TREE_OUTPUT, json);
        imply_switch(settings, format, SETTING_TEXT_OUTPUT, text);
    }
    /* A preset that traces GPU calls wants to see them, unless it says otherwise. */
    if (settings->values[SETTING_USE_ROCM].source == FROM_PRESET &&
        setting_is_on(settings, SETTING_USE_ROCM) && !setting_was_given(settings, SETTING_TRACE))
        imply_switch(settings, SETTING_USE_ROCM, SETTING_TRACE, true);
    /* For rocprof-sys, either of the two that is not given is the opposite of the other. */
    if (settings->is_rocprof && !setting_was_given(settings, SETTING_TRACE) &&
        settings->values[SETTING_PROFILE].source != FROM_FLAG)
        settings_derive(settings, SETTING_TRACE,
                        setting_is_on(settings, SETTING_PROFILE) ? "false" : "true");
    if (settings->is_rocprof && !setting_was_given(settings, SETTING_PROFILE))
        settings_derive(settings, SETTING_PROFILE,
                        setting_is_on(settings, SETTING_TRACE) ? "false" : "true");
    if (setting_is_on(settings, SETTING_DIFF_OUTPUT))
        imply_switch(settings, SETTING_DIFF_OUTPUT, SETTING_PROFILE, true);
    return 0;
}

static int resolve_timeline(struct settings *settings)
{
    static const enum setting_id users[] = {SETTING_TRACE, SETTING_USE_ROCPD,
                                            SETTING_TIMELINE_PROFILE};
    const enum setting_id keep = SETTING_KEEP_TIMELINE;
    /* With no output chosen, any may be exported later. */
    bool is_needed = setting_lists(settings, SETTING_OUTPUT_FORMAT, "none");

    if (setting_lists(settings, SETTING_OUTPUT_FORMAT, "otf2")) {
        if (setting_lists(settings, keep, "false"))
            return error_set(EINVAL,
                             "%s turns KEEP_TIMELINE off, but otf2 needs every event; drop that",
                             settings->values[keep].origin);
        is_needed = true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
        if (setting_is_on(settings, users[i]) && setting_lists(settings, keep, "false"))
            return error_set(
                EINVAL,
                "%s turns KEEP_TIMELINE off, but %s (%s) needs every event; turn %s off too",
                settings->values[keep].origin, settings_table[users[i]].name,
                settings->values[users[i]].origin, settings_table[users[i]].name);
        is_needed |= setting_is_on(settings, users[i]);
    }
    if (settings_ask_for_gpu_counters(settings) && setting_lists(settings, keep, "false") &&
        setting_is_on(settings, SETTING_GPU_COUNTERS_REQUIRED))
        return error_set(EINVAL, "%s turns KEEP_TIMELINE off, but GPU counters need it; drop that",
                         settings->values[keep].origin);
    is_needed |= settings_ask_for_gpu_counters(settings);
    /* The HTML report can do without, but would lack its overview. */
    is_needed |= setting_lists(settings, SETTING_OUTPUT_FORMAT, "html");
    if (setting_lists(settings, keep, "auto"))
        settings_derive(settings, keep, is_needed ? "true" : "false");
    return 0;
}

/* One sampler serves both of rocprof-sys's timers, and the CPU timer's own values come last. */
static void resolve_sampling(struct settings *settings, bool samples_by_default)
{
    static const enum setting_id specific[][2] = {
        {SETTING_SAMPLING_REALTIME_FREQ, SETTING_SAMPLING_FREQ},
        {SETTING_SAMPLING_CPUTIME_FREQ, SETTING_SAMPLING_FREQ},
        {SETTING_SAMPLING_REALTIME_DELAY, SETTING_SAMPLING_DELAY},
        {SETTING_SAMPLING_CPUTIME_DELAY, SETTING_SAMPLING_DELAY},
        {SETTING_SAMPLING_REALTIME_TIDS, SETTING_SAMPLING_TIDS},
        {SETTING_SAMPLING_CPUTIME_TIDS, SETTING_SAMPLING_TIDS},
    };

    /* A generated config file says false, and `sample` should still sample. */
    if (samples_by_default && settings->values[SETTING_USE_SAMPLING].source <= FROM_CONFIG)
        settings_derive(settings, SETTING_USE_SAMPLING, "true");
    if (setting_lists(settings, SETTING_MODE, "sampling"))
        imply_switch(settings, SETTING_MODE, SETTING_USE_SAMPLING, true);
    if (setting_lists(settings, SETTING_SAMPLING_TIMER, "realtime"))
        imply_switch(settings, SETTING_SAMPLING_TIMER, SETTING_SAMPLING_REALTIME, true);
    for (size_t i = 0; i < ARRAY_SIZE(specific); i++) {
        const struct setting_value *value = &settings->values[specific[i][0]];

        if (*value->text && value->number >= settings_table[specific[i][1]].least)
            imply(settings, specific[i][0], specific[i][1], value->text);
    }
}

static void resolve_metrics(struct settings *settings)
{
    if (setting_was_given(settings, SETTING_CPU_METRICS) &&
        !setting_lists(settings, SETTING_CPU_METRICS, "all"))
        imply_switch(settings, SETTING_CPU_METRICS, SETTING_CPU_FREQ_ENABLED,
                     !setting_lists(settings, SETTING_CPU_METRICS, "none"));
    if (setting_number(settings, SETTING_PROCESS_SAMPLING_FREQ) == 0)
        settings_derive(settings, SETTING_PROCESS_SAMPLING_FREQ,
                        setting_number(settings, SETTING_SAMPLING_FREQ) < 100
                            ? setting_text(settings, SETTING_SAMPLING_FREQ)
                            : "100");
    if (setting_number(settings, SETTING_PROCESS_SAMPLING_DURATION) < 0)
        settings_derive(settings, SETTING_PROCESS_SAMPLING_DURATION,
                        setting_text(settings, SETTING_SAMPLING_DURATION));
}

static void resolve_functions(struct settings *settings)
{
    static const enum setting_id timers[] = {SETTING_TRACE, SETTING_PROFILE, SETTING_USE_SAMPLING,
                                             SETTING_USE_PROCESS_SAMPLING};
    const char *functions = setting_text(settings, SETTING_FUNCTIONS);

    /* Not t, f, y or n, which may well be meant as names. */
    if (text_has_word("on yes true 1", functions))
        settings_derive(settings, SETTING_FUNCTIONS, "true");
    else if (text_has_word("off no false 0", functions))
        settings_derive(settings, SETTING_FUNCTIONS, "");
    if (setting_lists(settings, SETTING_MODE, "coverage")) {
        imply_switch(settings, SETTING_MODE, SETTING_USE_CODE_COVERAGE, true);
        for (size_t i = 0; i < ARRAY_SIZE(timers); i++)
            if (settings->values[timers[i]].source != FROM_FLAG)
                imply_switch(settings, SETTING_MODE, timers[i], false);
    }
    if (setting_is_changed(settings, SETTING_COVERAGE))
        imply_switch(settings, SETTING_COVERAGE, SETTING_USE_CODE_COVERAGE, true);
    if (!setting_is_on(settings, SETTING_USE_CODE_COVERAGE))
        settings_derive(settings, SETTING_COVERAGE, "none");
    else if (!setting_is_changed(settings, SETTING_COVERAGE))
        imply(settings, SETTING_USE_CODE_COVERAGE, SETTING_COVERAGE, "function");
}

/* A general setting fills in for the particular ones that are still at their defaults. */
static void resolve_numbers(struct settings *settings)
{
    static const enum setting_id pairs[][2] = {
        {SETTING_PRECISION, SETTING_TIMING_PRECISION},
        {SETTING_PRECISION, SETTING_MEMORY_PRECISION},
        {SETTING_SCIENTIFIC, SETTING_TIMING_SCIENTIFIC},
        {SETTING_SCIENTIFIC, SETTING_MEMORY_SCIENTIFIC},
    };

    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
        if (setting_is_changed(settings, pairs[i][0]) && !setting_is_changed(settings, pairs[i][1]))
            imply(settings, pairs[i][0], pairs[i][1], setting_text(settings, pairs[i][0]));
}

/* AMD's own tools take this variable for the same consent. */
static void resolve_streaming(struct settings *settings)
{
    const char *consent = getenv("ROCPROFILER_SPM_BETA_ENABLED");
    bool is_on;

    if (consent && value_parse_boolean(consent, &is_on) && is_on &&
        settings->values[SETTING_ROCM_SPM_BETA_ENABLED].source <= FROM_CONFIG)
        settings_derive(settings, SETTING_ROCM_SPM_BETA_ENABLED, "true");
}

static void resolve_messages(struct settings *settings)
{
    const char *level = setting_text(settings, SETTING_LOG_LEVEL);

    if (strcmp(level, "info") != 0)
        imply(settings, SETTING_LOG_LEVEL, SETTING_VERBOSE,
              text_has_word("trace debug", level) ? "2" : "-1");
    if (setting_is_on(settings, SETTING_DEBUG))
        imply(settings, SETTING_DEBUG, SETTING_VERBOSE, "2");
}

int settings_resolve(struct settings *settings, bool samples_by_default)
{
    if (*setting_text(settings, SETTING_ENABLE_CATEGORIES) &&
        *setting_text(settings, SETTING_DISABLE_CATEGORIES))
        return error_set(EINVAL, "%s and %s cannot both be given; drop one",
                         settings->values[SETTING_ENABLE_CATEGORIES].origin,
                         settings->values[SETTING_DISABLE_CATEGORIES].origin);
    resolve_sampling(settings, samples_by_default);
    resolve_functions(settings);
    resolve_metrics(settings);
    resolve_numbers(settings);
    resolve_streaming(settings);
    resolve_messages(settings);

    int status = causal_resolve(settings);
    status = status ? status : resolve_outputs(settings);
    return status ? status : resolve_timeline(settings);
}
