#include "settings/causal.h"

#include <ctype.h>

#include "base/error.h"
#include "base/text.h"
#include "settings/values.h"

#define USUAL_STEP 5

static bool take_percent(const char **at, unsigned long *percent)
{
    char *end;

    if (!isdigit((unsigned char)**at))
        return false;
    *percent = strtoul(*at, &end, 10);
    *at = end + (*end == '%');
    return *percent <= 100;
}

static bool take_range(const char *at, id_vec *percents)
{
    unsigned long first, last, step = USUAL_STEP;

    if (!take_percent(&at, &first))
        return false;
    last = first;
    if (*at == '-') {
        at++;
        if (!take_percent(&at, &last) || (*at == ':' && (at++, !take_percent(&at, &step))))
            return false;
    }
    if (*at || first > last || !step)
        return false;
    for (; first <= last; first += step)
        vec_push(percents, (uint32_t)first);
    return true;
}

int causal_parse_speedups(const char *text, id_vec *percents)
{
    text_vec items = text_split(text, " ,;\t");
    bool is_good = true;

    vec_each (item, &items)
        is_good &= take_range(*item, percents);
    text_vec_free(&items);
    return is_good ? 0
                   : error_set(EINVAL, "whole percents from 0 to 100, as in 0,10 or 20-50 or "
                                       "0-40:10, where 10 is the step");
}

static int refuse(const struct settings *settings, enum setting_id id, const char *text)
{
    return error_set(EINVAL, "%s cannot be '%s'; give %s", settings->values[id].origin, text,
                     error_message());
}

static int spell_out_speedups(struct settings *settings)
{
    const enum setting_id id = SETTING_CAUSAL_FIXED_SPEEDUP;
    id_vec percents = {0};
    text_vec words = {0};
    int status = causal_parse_speedups(setting_text(settings, id), &percents)
                     ? refuse(settings, id, setting_text(settings, id))
                     : 0;

    vec_each (percent, &percents)
        vec_push(&words, must_format("%u", *percent));

    char *text = text_join(&words, ",");
    if (!status)
        settings_derive(settings, id, text);
    free(text);
    text_vec_free(&words);
    vec_free(&percents);
    return status;
}

int causal_check(const struct settings *settings, enum setting_id id)
{
    text_vec regexes = text_split(setting_text(settings, id), CAUSAL_REGEX_SEPARATORS);
    int status = 0;

    vec_each (regex, &regexes)
        if (!status && value_check_regex(*regex))
            status = refuse(settings, id, *regex);
    text_vec_free(&regexes);
    return status;
}

int causal_resolve(struct settings *settings)
{
    static const enum setting_id disturbers[] = {SETTING_TRACE,
                                                 SETTING_PROFILE,
                                                 SETTING_USE_PROCESS_SAMPLING,
                                                 SETTING_TRACE_LOCK_WAITS,
                                                 SETTING_TRACE_THREAD_BARRIERS,
                                                 SETTING_TRACE_THREAD_JOIN};
    const struct setting_value *mode = &settings->values[SETTING_MODE],
                               *use = &settings->values[SETTING_USE_CAUSAL];
    int status = spell_out_speedups(settings);

    for (enum setting_id id = SETTING_CAUSAL_BINARY_SCOPE; id <= SETTING_CAUSAL_FUNCTION_EXCLUDE;
         id++)
        status = status ? status : causal_check(settings, id);
    if (setting_lists(settings, SETTING_MODE, "causal"))
        settings_set(settings, SETTING_USE_CAUSAL, "true",
                     (struct origin){mode->source, mode->origin});
    if (!setting_is_on(settings, SETTING_USE_CAUSAL))
        return status;
    /* Experiments are made of samples, whatever else turned them off. */
    settings_derive(settings, SETTING_USE_SAMPLING, "true");
    /* Delays come a sample at a time. Any finer, and the interrupts alone cost over 2%. */
    if (!setting_was_given(settings, SETTING_SAMPLING_FREQ))
        settings_derive(settings, SETTING_SAMPLING_FREQ, "500");
    if (!setting_lists(settings, SETTING_CAUSAL_BACKEND, "auto"))
        settings_derive(settings, SETTING_USE_PERF_EVENTS,
                        setting_lists(settings, SETTING_CAUSAL_BACKEND, "perf") ? "true" : "false");
    /* What was asked for beside the experiments stays; a config file's defaults do not. */
    for (size_t i = 0; i < ARRAY_SIZE(disturbers); i++)
        if (settings->values[disturbers[i]].source < MAX(use->source, FROM_PRESET))
            settings_set(settings, disturbers[i], "false",
                         (struct origin){MAX(settings->values[disturbers[i]].source, FROM_CONFIG),
                                         use->origin});
    return status;
}
