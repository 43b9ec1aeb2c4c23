/* Settings as a preset, and the schema of presets. */
#include <string.h>

#include "base/text.h"
#include "settings/preset.h"
#include "settings/source_file.h"

static json_t *child_of(json_t *parent, const char *key, json_t *fresh)
{
    if (json_object_get(parent, key))
        json_decref(fresh);
    else
        json_object_set_new(parent, key, fresh);
    return json_object_get(parent, key);
}

static json_t *object_schema(void)
{
    return json_pack("{s:s, s:{}}", "type", "object", "properties");
}

/* Stores `value` at a path whose keys dots separate. In a schema, keys go under "properties". */
static void put(json_t *root, const char *path, json_t *value, bool is_schema)
{
    text_vec keys = text_split(path, ".");

    vec_each (key, &keys) {
        text_vec above = {keys.items, (size_t)(key - keys.items), 0};
        char *section = text_join(&above, ".");

        root = is_schema ? json_object_get(root, "properties") : root;
        if (text_has_word(PRESET_GATES, section))
            json_object_set_new(root, "enabled",
                                is_schema ? json_pack("{s:s}", "type", "boolean") : json_true());
        root = child_of(root, *key,
                        key == vec_last(&keys) ? value
                        : is_schema            ? object_schema()
                                               : json_object());
        free(section);
    }
    text_vec_free(&keys);
}

static json_t *exported_value(const struct settings *settings, enum setting_id id)
{
    const struct setting *setting = &settings_table[id];

    if (!setting->preset || text_ends_with(setting->preset, ".enabled"))
        return source_json_value(settings, id);
    if (!setting->is_map)
        return json_pack("{s:o}", setting->type == TYPE_BOOLEAN ? "enabled" : "value",
                         source_json_value(settings, id));

    text_vec chosen = text_split(setting_text(settings, id), ",");
    json_t *map = json_object();
    vec_each (choice, &chosen)
        if (strcmp(*choice, "none") != 0)
            json_object_set_new(map, *choice, json_pack("{s:b}", "enabled", true));
    text_vec_free(&chosen);
    return map;
}

json_t *preset_export(const struct settings *settings, const struct preset *preset)
{
    const char *const metadata[][2] = {{"metadata.name", preset->name},
                                       {"metadata.description", preset->description},
                                       {"metadata.use_case", preset->use_case},
                                       {"metadata.category", preset->category}};
    json_t *root = json_object();

    for (size_t i = 0; i < ARRAY_SIZE(metadata); i++)
        if (metadata[i][1] && *metadata[i][1])
            put(root, metadata[i][0], source_json_text(metadata[i][1]), false);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &settings_table[id];
        char *other = must_format(PRESET_OTHERS ".ROCPROFSYS_%s", setting->name);

        if (setting_was_given(settings, id) && !setting->is_not_exported)
            put(root, setting->preset ? setting->preset : other, exported_value(settings, id),
                false);
        free(other);
    }
    return root;
}

static json_t *wrapped_schema(const char *key, json_t *bare)
{
    return json_pack("{s:[O, {s:s, s:{s:o}, s:[s]}]}", "anyOf", bare, "type", "object",
                     "properties", key, bare, "required", key);
}

static json_t *schema_of(const struct setting *setting)
{
    bool is_number = setting->type == TYPE_INTEGER || setting->type == TYPE_NUMBER;
    json_t *schema;

    if (setting->is_map)
        schema = json_pack("{s:s, s:o}", "type", "object", "additionalProperties",
                           wrapped_schema("enabled", json_pack("{s:s}", "type", "boolean")));
    else if (setting->type == TYPE_BOOLEAN)
        schema = wrapped_schema("enabled", json_pack("{s:s}", "type", "boolean"));
    else if (is_number)
        schema =
            wrapped_schema("value", json_pack("{s:s, s:f, s:f}", "type",
                                              setting->type == TYPE_INTEGER ? "integer" : "number",
                                              "minimum", setting->least, "maximum", setting->most));
    else
        schema = wrapped_schema("value", json_pack("{s:[s, s]}", "type", "string", "array"));
    json_object_set_new(schema, "description",
                        json_sprintf("%s: %s%s%s", setting->name, setting->help,
                                     setting->choices ? "; from " : "",
                                     setting->choices ? setting->choices : ""));
    return schema;
}

json_t *preset_schema(void)
{
    static const char *const metadata[] = {"metadata.name", "metadata.description",
                                           "metadata.use_case", "metadata.category"};
    json_t *root = json_pack("{s:s, s:s, s:s, s:{}}", "$schema",
                             "https://json-schema.org/draft/2020-12/schema", "title",
                             "A preset for Sonde", "type", "object", "properties");

    for (size_t i = 0; i < ARRAY_SIZE(metadata); i++)
        put(root, metadata[i], json_pack("{s:s}", "type", "string"), true);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (settings_table[id].preset)
            put(root, settings_table[id].preset, schema_of(&settings_table[id]), true);
    put(root, PRESET_OTHERS,
        json_pack("{s:s, s:s}", "type", "object", "description",
                  "any other setting, by its variable's name"),
        true);
    return root;
}
