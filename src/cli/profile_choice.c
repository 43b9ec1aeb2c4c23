#include "cli/profile_choice.h"

static void read_style(struct number_style *style, const struct settings *settings,
                       enum setting_id unit, enum setting_id precision, enum setting_id scientific)
{
    style->unit = setting_text(settings, unit);
    style->scientific = setting_is_on(settings, scientific);
    if (setting_number(settings, precision) >= 0)
        style->precision = (unsigned)setting_number(settings, precision);
}

static char *expand_either(const struct settings *settings, enum setting_id id,
                           enum setting_id fallback, const struct path_facts *facts)
{
    return path_keys_expand(setting_text(settings, *setting_text(settings, id) ? id : fallback),
                            settings, facts);
}

void profile_choice_read(struct profile_choice *choice, const struct settings *settings,
                         const struct path_facts *facts)
{
    struct timemory_options *options = &choice->options;
    bool has_files = setting_is_on(settings, SETTING_FILE_OUTPUT);

    *choice = (struct profile_choice){.options = TIMEMORY_DEFAULTS};
    options->components = setting_text(settings, SETTING_TIMEMORY_COMPONENTS);
    options->flat = setting_is_on(settings, SETTING_FLAT_PROFILE);
    options->timeline = setting_is_on(settings, SETTING_TIMELINE_PROFILE);
    options->collapse_threads = setting_is_on(settings, SETTING_COLLAPSE_THREADS);
    options->process_groups = (unsigned)MAX(setting_number(settings, SETTING_NODE_COUNT),
                                            setting_number(settings, SETTING_COLLAPSE_PROCESSES));
    options->text_files = has_files && setting_is_on(settings, SETTING_TEXT_OUTPUT);
    options->flat_json = has_files && setting_is_on(settings, SETTING_JSON_OUTPUT);
    options->tree_json = has_files && setting_is_on(settings, SETTING_TREE_OUTPUT);
    options->to_stdout = setting_is_on(settings, SETTING_COUT_OUTPUT);
    options->max_depth = (unsigned)setting_number(settings, SETTING_MAX_DEPTH);
    options->max_width = (unsigned)setting_number(settings, SETTING_MAX_WIDTH);
    read_style(&options->time, settings, SETTING_TIMING_UNITS, SETTING_TIMING_PRECISION,
               SETTING_TIMING_SCIENTIFIC);
    read_style(&options->memory, settings, SETTING_MEMORY_UNITS, SETTING_MEMORY_PRECISION,
               SETTING_MEMORY_SCIENTIFIC);
    if (!setting_is_on(settings, SETTING_DIFF_OUTPUT))
        return;
    choice->earlier = (struct timemory_input){
        expand_either(settings, SETTING_INPUT_PATH, SETTING_OUTPUT_PATH, facts),
        expand_either(settings, SETTING_INPUT_PREFIX, SETTING_OUTPUT_PREFIX, facts),
        setting_text(settings, SETTING_INPUT_EXTENSIONS)};
    options->earlier = &choice->earlier;
}

void profile_choice_free(struct profile_choice *choice)
{
    free((char *)choice->earlier.folder);
    free((char *)choice->earlier.prefix);
}
