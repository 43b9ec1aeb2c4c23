/* Finds presets, and reads one into the settings. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "settings/preset.h"
#include "settings/source_file.h"
#include "settings/values.h"

#define REMARKS "description comment $comment $schema cereal_class_version"

struct reading {
    struct settings *settings;
    struct source_file file;
};

static char *name_of_file(const char *path)
{
    const char *name = basename(path);

    return must_memdup(name, strlen(name) - (text_ends_with(name, ".json") ? 5 : 0));
}

text_vec preset_find_all(void)
{
    char *prefix = folder_of_installation();
    const char *const places[][2] = {
        {getenv("SONDE_PRESET_DIR"), ""},
        {getenv("ROCPROFSYS_PRESET_DIR"), ""},
        {prefix, "/share/rocprofiler-systems/presets"},
        {prefix, "/share/sonde/presets"},
        {getenv("ROCM_PATH"), "/share/rocprofiler-systems/presets"},
    };
    text_vec found = {0};

    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        char *folder = must_format("%s%s", places[i][0] ? places[i][0] : "", places[i][1]);
        text_vec paths = places[i][0] ? folder_list(folder) : (text_vec){0};

        vec_each (path, &paths) {
            bool is_new = text_ends_with(*path, ".json") && *basename(*path) != '.' &&
                          strcmp(basename(*path), "schema.json") != 0;

            vec_each (known, &found)
                is_new &= strcmp(basename(*known), basename(*path)) != 0;
            if (is_new)
                vec_push(&found, must_strdup(*path));
        }
        text_vec_free(&paths);
        free(folder);
    }
    free(prefix);
    return found;
}

static int find_by_name(const char *name, char **found)
{
    text_vec paths = preset_find_all(), names = {0};

    *found = NULL;
    vec_each (path, &paths) {
        vec_push(&names, name_of_file(*path));
        if (!*found && !strcasecmp(*vec_last(&names), name))
            *found = must_strdup(*path);
    }

    char *all = text_join(&names, " ");
    int status = *found ? 0
                        : error_set(ENOENT, "unknown preset %s%s; --list-presets shows them", name,
                                    text_suggest(name, all));
    free(all);
    text_vec_free(&names);
    text_vec_free(&paths);
    return status;
}

static int read_switch(json_t *value, bool *is_on, const char *label)
{
    json_t *inner = json_is_object(value) ? source_json_member(value, "enabled") : value;

    *is_on = json_is_true(inner) || json_number_value(inner) != 0;
    if (json_is_boolean(inner) || json_is_number(inner) ||
        (json_is_string(inner) && value_parse_boolean(json_string_value(inner), is_on)))
        return 0;
    return error_set(EINVAL, "%s needs \"enabled\": true or false", label);
}

static int read_map(struct settings *settings, enum setting_id id, json_t *map,
                    struct origin origin)
{
    text_vec chosen = {0};
    int status = 0;

    for (void *at = json_object_iter(map); at && !status; at = json_object_iter_next(map, at)) {
        bool is_on = false;

        if (text_has_word(REMARKS, json_object_iter_key(at)))
            continue;
        /* Setting it checks the name, even of one that is off. The whole list is set last. */
        status = settings_set(settings, id, json_object_iter_key(at), origin);
        status = status ? status : read_switch(json_object_iter_value(at), &is_on, origin.name);
        if (is_on)
            vec_push(&chosen, must_strdup(json_object_iter_key(at)));
    }

    char *list = text_join(&chosen, ",");
    status = status ? status : settings_set(settings, id, *list ? list : "none", origin);
    free(list);
    text_vec_free(&chosen);
    return status;
}

static int refuse_key(const char *path, const char *place)
{
    size_t least = SIZE_MAX, depth = 1;

    for (const char *at = path; *at; at++)
        depth += *at == '.';

    char *shown = must_format("%.80s", path), *nearest = must_strdup("");
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        text_vec parts =
            text_split(settings_table[id].preset ? settings_table[id].preset : "", ".");
        text_vec head = {parts.items, MIN(parts.count, depth), 0};
        char *known = text_join(&head, ".");

        if (parts.count && text_distance(shown, known) < least) {
            least = text_distance(shown, known);
            free(nearest);
            nearest = must_strdup(known);
        }
        free(known);
        text_vec_free(&parts);
    }

    int status = error_set(EINVAL, "%s: unknown key %s (the nearest is %s); schema.json lists them",
                           place, shown, nearest);
    free(shown);
    free(nearest);
    return status;
}

static bool is_section(const char *path)
{
    size_t size = strlen(path);

    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (settings_table[id].preset && !strncasecmp(settings_table[id].preset, path, size) &&
            settings_table[id].preset[size] == '.')
            return true;
    return !strcasecmp(path, PRESET_OTHERS);
}

static int setting_at(const char *path)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (settings_table[id].preset && !strcasecmp(settings_table[id].preset, path))
            return (int)id;
    /* Another tool's export has this one too. */
    if (!strcasecmp(path, "domains.gpu.process_sampling"))
        return SETTING_USE_PROCESS_SAMPLING;
    return strncasecmp(path, PRESET_OTHERS ".", sizeof(PRESET_OTHERS))
               ? -ENOENT
               : settings_find(path + sizeof(PRESET_OTHERS));
}

static int read_section(struct reading *reading, const char *path, json_t *section);

static int read_member(struct reading *reading, const char *path, json_t *value)
{
    char *place = source_file_place_of(&reading->file, path),
         *label = must_format("%s: %s", place, path);
    char *its_switch = must_format("%s.enabled", path);
    struct origin origin = {FROM_PRESET, label};
    int id = setting_at(path), status;
    bool is_on = true;

    /* A bare "tracing": true stands for its "enabled". */
    id = id < 0 && !json_is_object(value) ? setting_at(its_switch) : id;
    if (id >= 0 && settings_table[id].is_map && json_is_object(value) &&
        !source_json_member(value, "value")) {
        status = read_map(reading->settings, id, value, origin);
    } else if (id >= 0) {
        status = source_json_set(reading->settings, id, value, origin);
    } else if (!is_section(path)) {
        status = strncasecmp(path, PRESET_OTHERS ".", sizeof(PRESET_OTHERS))
                     ? refuse_key(path, place)
                     : settings_refuse_name(path + sizeof(PRESET_OTHERS), place);
    } else if (!json_is_object(value)) {
        status = error_set(EINVAL, "%s must be an object; schema.json shows its keys", label);
    } else {
        status = text_has_word(PRESET_GATES, path) && source_json_member(value, "enabled")
                     ? read_switch(value, &is_on, label)
                     : 0;
        status = status || !is_on ? status : read_section(reading, path, value);
    }
    free(place);
    free(label);
    free(its_switch);
    return status;
}

static int read_section(struct reading *reading, const char *path, json_t *section)
{
    int status = 0;

    for (void *at = json_object_iter(section); at && !status;
         at = json_object_iter_next(section, at)) {
        const char *key = json_object_iter_key(at);
        char *member = must_format("%s%s%s", path, *path ? "." : "", key);
        bool is_gate = text_has_word(PRESET_GATES, path) && !strcasecmp(key, "enabled");

        if (!is_gate && !text_has_word(REMARKS, key) && strcasecmp(member, "metadata") != 0 &&
            !json_is_null(json_object_iter_value(at))) {
            status = source_file_count_entry(&reading->file);
            status = status ? status : read_member(reading, member, json_object_iter_value(at));
        }
        free(member);
    }
    return status;
}

static char *metadata_text(json_t *root, const char *key)
{
    const char *text =
        json_string_value(source_json_member(source_json_member(root, "metadata"), key));

    return must_strdup(text ? text : "");
}

int preset_load(struct settings *settings, const char *name, struct preset *preset)
{
    struct reading reading = {.settings = settings};
    json_t *root = NULL;
    int status = 0;

    *preset = (struct preset){0};
    if (strchr(name, '/') || text_ends_with(name, ".json"))
        preset->path = must_strdup(name);
    else
        status = find_by_name(name, &preset->path);
    status = status ? status : source_file_read(&reading.file, preset->path, "preset");
    status = status ? status : source_file_parse_json(&reading.file, &root);
    if (!status) {
        preset->name = metadata_text(root, "name");
        preset->description = metadata_text(root, "description");
        preset->use_case = metadata_text(root, "use_case");
        preset->category = metadata_text(root, "category");
        if (source_json_member(root, "rocprofiler-systems"))
            status = error_set(EINVAL, "%s is a config file, not a preset; pass it with -c",
                               preset->path);
        status = status ? status : read_section(&reading, "", root);
        json_decref(root);
    }
    free(reading.file.text);
    return status;
}

void preset_free(struct preset *preset)
{
    free(preset->path);
    free(preset->name);
    free(preset->description);
    free(preset->use_case);
    free(preset->category);
}
