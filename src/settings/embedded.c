#include "settings/embedded.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "settings/config.h"

static bool has_our_prefix(const char *name)
{
    return text_starts_with(name, "ROCPROFSYS_") || text_starts_with(name, "SONDE_");
}

static int take_assignment(struct settings *settings, const char *assignment, text_vec *lines)
{
    char *name = must_memdup(assignment, strcspn(assignment, "="));
    const char *value = assignment + strlen(name);
    int id = has_our_prefix(name) ? settings_find(name) : -1, status = 0;

    if (!*name || !*value)
        status = error_set(EINVAL, "--env cannot be '%s'; give NAME=VALUE", assignment);
    else if (id >= 0)
        status = settings_set(settings, id, value + 1, (struct origin){FROM_ENVIRONMENT, name});
    else if (has_our_prefix(name) && settings_is_misspelling(name))
        status = settings_refuse_name(name, "--env");
    else
        vec_push(lines, must_strdup(assignment));
    free(name);
    return status;
}

static int read_files(struct settings *settings, const text_vec *files,
                      const struct path_facts *facts)
{
    char *joined = text_join(files, ":");
    char *all = must_format("%s:%s", joined, setting_text(settings, SETTING_CONFIG_FILE));

    /* The list is never empty, so the files in the home folder are not read. */
    settings_derive(settings, SETTING_CONFIG_FILE, all);
    free(joined);
    free(all);

    int status = config_read_files(settings, facts);
    if (!status && settings->unknown.count && setting_is_on(settings, SETTING_STRICT_CONFIG))
        return error_set(ENOENT, "%s", settings->unknown.items[0]);
    return status;
}

/* The others choose what is built in, or say how much the command itself prints. */
static bool is_for_the_run(enum setting_id id)
{
    return id == SETTING_BUDGET || !text_has_word("functions debug", settings_table[id].topic);
}

int embedded_compose(char **text, const text_vec *config_files, const text_vec *assignments,
                     const struct settings *flagged, const struct path_facts *facts)
{
    struct settings given;
    text_vec lines = {0};
    int status = 0;

    settings_init(&given, flagged->is_rocprof);
    vec_each (assignment, assignments)
        status = status ? status : take_assignment(&given, *assignment, &lines);
    status = status ? status : read_files(&given, config_files, facts);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct settings *source =
            flagged->values[id].source == FROM_FLAG && is_for_the_run(id) ? flagged : &given;

        if (setting_was_given(source, id) && id != SETTING_CONFIG_FILE)
            vec_push(&lines, must_format("ROCPROFSYS_%s=%s", settings_table[id].name,
                                         setting_text(source, id)));
    }
    vec_each (line, &lines)
        if (!status && strchr(*line, '\n'))
            status = error_set(EINVAL, "%s cannot be built in; give a value of one line", *line);
    *text = status ? NULL : text_join(&lines, "\n");
    text_vec_free(&lines);
    settings_free(&given);
    return status;
}

/* A generated config file repeats every default, and that should not undo what the file is for. */
static bool may_replace(const struct settings *settings, enum setting_id id)
{
    return !setting_was_given(settings, id) ||
           ((id == SETTING_MODE || id == SETTING_INIT_ENABLED) &&
            settings->values[id].source == FROM_CONFIG && !setting_is_changed(settings, id));
}

int embedded_apply(struct settings *settings, const char *text, const char *program)
{
    text_vec lines = text_split(text, "\n");
    int status = 0;

    vec_each (line, &lines) {
        char *value = strchr(*line, '=');

        if (!value || status)
            continue;
        *value++ = '\0';

        int id = has_our_prefix(*line) ? settings_find(*line) : -1;
        char *origin = must_format("%s: %s", program, *line);
        if (id < 0)
            setenv(*line, value, false);
        else if (may_replace(settings, id))
            status = settings_set(settings, id, value, (struct origin){FROM_CONFIG, origin});
        free(origin);
    }
    text_vec_free(&lines);
    return status;
}

char *embedded_list_unused(const struct settings *settings, const char *text)
{
    text_vec lines = text_split(text, "\n"), unused = {0};

    vec_each (line, &lines) {
        (*line)[strcspn(*line, "=")] = '\0';

        int id = has_our_prefix(*line) ? settings_find(*line) : -1;
        if (id < 0 ? !getenv(*line) : !setting_was_given(settings, id))
            vec_push(&unused, must_strdup(*line));
    }

    char *list = unused.count ? text_join(&unused, ", ") : NULL;
    text_vec_free(&lines);
    text_vec_free(&unused);
    return list;
}
