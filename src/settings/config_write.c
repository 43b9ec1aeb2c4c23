/* Writes settings as a config file that reads back to the same values. */
#include <string.h>

#include "base/text.h"
#include "settings/config.h"
#include "settings/source_file.h"
#include "settings/vocabulary.h"

static json_t *json_of(const struct settings *settings, const bool chosen[SETTING_COUNT])
{
    json_t *all = json_object();

    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        char *name = must_format("ROCPROFSYS_%s", settings_table[id].name);

        if (chosen[id])
            json_object_set_new(all, name,
                                json_pack("{s:o, s:s, s:s, s:b}", "value",
                                          source_json_value(settings, id), "description",
                                          settings_table[id].help, "environ", name, "updated",
                                          setting_was_given(settings, id)));
        free(name);
    }
    return all;
}

bool config_holds(const struct settings *settings, enum setting_id id)
{
    return id != SETTING_CONFIG_FILE &&
           (setting_was_given(settings, id) || strcmp(settings_table[id].topic, FILTER_TOPIC) != 0);
}

json_t *config_as_json(const struct settings *settings)
{
    bool chosen[SETTING_COUNT];

    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        chosen[id] = config_holds(settings, id);
    return json_of(settings, chosen);
}

static void write_text(const struct settings *settings, enum setting_id id, bool with_help,
                       FILE *out)
{
    const char *value = setting_text(settings, id), *choices = settings_table[id].choices;
    const char *quote = strpbrk(value, "#$;\"' \t\v\f") ? "'" : "";

    if (with_help)
        fprintf(out, "# %s%s%s\n", settings_table[id].help, choices ? "; from " : "",
                choices ? choices : "");
    if (strpbrk(value, "\r\n")) {
        fprintf(out, "# ROCPROFSYS_%s has a line break, which only JSON and XML can hold.\n",
                settings_table[id].name);
        return;
    }
    fprintf(out, "ROCPROFSYS_%-33s =%s%s", settings_table[id].name, *value ? " " : "", quote);
    for (const char *at = value; *at; at++)
        fprintf(out, *at == '\'' ? "'%c" : "%c", *at);
    fprintf(out, "%s\n", quote);
}

static void write_xml(const struct settings *settings, enum setting_id id, FILE *out)
{
    char *value = text_as_utf8(setting_text(settings, id));

    fprintf(out, "      <ROCPROFSYS_%s><value>", settings_table[id].name);
    for (const char *at = value; *at; at++)
        fprintf(out, strchr("<>&\r", *at) ? "&#%d;" : "%c", *at);
    fprintf(out, "</value></ROCPROFSYS_%s>\n", settings_table[id].name);
    free(value);
}

void config_write(const struct settings *settings, const bool chosen[SETTING_COUNT],
                  const char *format, bool with_help, FILE *out)
{
    bool is_xml = !strcmp(format, "xml");
    const char *topic = "";

    if (!strcmp(format, "json")) {
        json_t *root =
            json_pack("{s:{s:o}}", "rocprofiler-systems", "settings", json_of(settings, chosen));

        json_dumpf(root, out, JSON_INDENT(4) | JSON_REAL_PRECISION(15));
        fputc('\n', out);
        json_decref(root);
        return;
    }
    fputs(is_xml ? "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<timemory_xml>\n  "
                   "<rocprofiler-systems>\n    <settings>\n"
                 : "# Settings for Sonde and rocprof-sys. Presets, the environment and flags "
                   "override them.\n",
          out);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (!chosen[id])
            continue;
        if (!is_xml && strcmp(topic, settings_table[id].topic) != 0)
            fprintf(out, "\n## %s\n", topic = settings_table[id].topic);
        if (is_xml)
            write_xml(settings, id, out);
        else
            write_text(settings, id, with_help, out);
    }
    if (is_xml)
        fputs("    </settings>\n  </rocprofiler-systems>\n</timemory_xml>\n", out);
}
