/* Reads settings from config files, as text, JSON or XML, and from the environment. */
#include <ctype.h>
#include <expat.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "settings/config.h"
#include "settings/source_file.h"

#define DEEPEST_INCLUDE 16
#define MOST_FILES 64
#define MOST_EXPANDED (4 * MIB)

struct reading {
    struct settings *settings;
    const struct path_facts *facts;
    int depth, files;
    size_t expanded;    /* the bytes that variables have stood for */
    text_vec variables; /* a text file's own: each name, then its value */
};

static int read_file(struct reading *reading, const char *path);

/* Whether an unknown variable is no attempt at a setting. People keep their own, such as
 * SONDE_HOME. */
static bool asks_for_nothing(const char *name)
{
    /* What rocprof-sys's installation, its other programs and its own tests and debugging use. */
    static const char plumbing[] =
        "ROCPROFSYS_@(ROOT|ROOT_PROCESS|*_DIR|?(SCRIPT_|ROCM_)PATH|?(DL_|USER_)LIBRARY|PRELOAD|"
        "INIT_TOOLING|COMMAND_LINE|LAUNCHER|RECYCLE_TIDS|NUM_THREADS|KILL_DELAY|PRINT_ENV|CI_*|"
        "DEBUG_*|@(DL|CAUSAL)_DEBUG|CAUSAL_VERBOSE|VERBOSE_@(INSTRUMENT|AVAIL)|LOG_COUNT|REGEX_*|"
        "INSTRUMENT_MODE|DEFAULT_M*|*_DYNINST_*|CAUSAL_SPEEDUP_DIVISIONS|SETTINGS_DESC*|MPI_*)";

    if (text_starts_with(name, "SONDE_"))
        return !settings_is_misspelling(name);
    return !fnmatch(plumbing, name, FNM_EXTMATCH);
}

/* What comes of it is decided last, since any file may turn STRICT_CONFIG off. */
static void keep_unknown(struct settings *settings, const char *name, const char *place)
{
    settings_refuse_name(name, place);
    vec_push(&settings->unknown, must_strdup(error_message()));
}

static int read_list_of_files(struct reading *reading, const char *list)
{
    text_vec paths = text_split(list, ":;,");
    int status = 0;

    vec_each (pattern, &paths) {
        char *path = path_keys_expand(*pattern, reading->settings, reading->facts);

        status = status ? status : read_file(reading, path);
        free(path);
    }
    text_vec_free(&paths);
    return status;
}

static void assign_unknown(struct reading *reading, const char *name, const char *text,
                           const char *place)
{
    /* rocprof-sys generates these, empty, for whatever domains its ROCm has. */
    if (strcasestr(name, "_OPERATIONS") && (!text || !*text))
        return;
    keep_unknown(reading->settings, name, place);
    /* As with rocprof-sys, a file can hand such a variable to the program. */
    if (text && text_starts_with(name, "ROCPROFSYS_"))
        setenv(name, text, 0);
}

/* Takes a text, or else a JSON value. */
static int assign(struct reading *reading, const char *name, const char *text, json_t *value,
                  const char *place)
{
    int id = settings_find(name);

    if (id < 0) {
        json_t *bare = json_is_object(value) ? source_json_member(value, "value") : value;

        assign_unknown(reading, name, text ? text : json_string_value(bare), place);
    }
    if (id < 0 || (id == SETTING_CONFIG_FILE && !text))
        return 0;
    if (id == SETTING_CONFIG_FILE)
        return read_list_of_files(reading, text);
    /* An empty text or list is how a generated file says that there is none. */
    if (text && !*text && *settings_table[id].fallback && settings_table[id].type >= TYPE_TEXT)
        return 0;

    char *label = must_format("%s: %s", place, name);
    struct origin origin = {FROM_CONFIG, label};
    int status = text ? settings_set(reading->settings, id, text, origin)
                      : source_json_set(reading->settings, id, value, origin);
    free(label);
    return status;
}

static const char *value_of_variable(const struct reading *reading, const char *name)
{
    for (size_t i = reading->variables.count; i >= 2; i -= 2)
        if (!strcmp(reading->variables.items[i - 2], name))
            return reading->variables.items[i - 1];
    if (text_starts_with(name, "env:"))
        return getenv(name + 4) ? getenv(name + 4) : "";
    return getenv(name);
}

/* $NAME, ${NAME} and $env:NAME. One that is not set stays as it is, since it may be a path key. */
static char *expand_variables(struct reading *reading, const char *text)
{
    byte_vec out = {0};

    while (*text && reading->expanded <= MOST_EXPANDED) {
        if (*text != '$') {
            size_t plain = strcspn(text, "$");

            bytes_add(&out, text, plain);
            text += plain;
            continue;
        }

        bool is_braced = text[1] == '{';
        const char *name = text + 1 + is_braced,
                   *end = name + (text_starts_with(name, "env:") ? 4 : 0);

        while (isalnum((unsigned char)*end) || *end == '_')
            end++;

        char *key = must_memdup(name, (size_t)(end - name));
        const char *value = end > name && *end != '{' && (!is_braced || *end == '}')
                                ? value_of_variable(reading, key)
                                : NULL;
        bytes_add(&out, value ? value : text, value ? strlen(value) : 1);
        reading->expanded += value ? strlen(value) : 0;
        text = value ? end + is_braced : text + 1;
        free(key);
    }
    bytes_add(&out, "", 1);
    return (char *)out.items;
}

/* Between single quotes, two of them stand for one. Gives the last quote, or NULL. */
static char *unquote(char *text, char quote)
{
    char *out = text;

    for (; *text; *out++ = *text++) {
        if (*text == quote && (quote == '"' || text[1] != quote)) {
            *out = '\0';
            return text;
        }
        text += *text == quote;
    }
    return NULL;
}

/* Drops quotes, or a comment and spaces at the end. False if quotes do not hold the whole value. */
static bool cut_value(char **value)
{
    char *at = *value, *end;

    if (*at == '"' || *at == '\'') {
        if (!(end = unquote(++*value, *at)) || !strchr("#", end[1 + strspn(end + 1, " \t;")]))
            return false;
    } else {
        for (end = at; *at && (*at != '#' || (at != *value && !isspace((unsigned char)at[-1])));
             at++)
            end = isspace((unsigned char)*at) || *at == ';' ? end : at + 1;
    }
    *end = '\0';
    return true;
}

static int read_line(struct reading *reading, struct source_file *file, char *line,
                     const char *place)
{
    char *name = line + strspn(line, " \t");

    if (!*name || *name == '#')
        return 0;
    if (source_file_count_entry(file))
        return -E2BIG;
    if (!strncasecmp(name, "export", 6) && isspace((unsigned char)name[6]))
        name += 6 + strspn(name + 6, " \t");

    char *name_end = name + strcspn(name, " \t="), *raw = name_end + strspn(name_end, " \t");
    raw += *raw == '=' ? 1 + strspn(raw + 1, " \t") : 0;
    if (!*name_end)
        return error_set(EINVAL, "%s: %.80s has no value; write NAME = value", place, name);
    *name_end = '\0';

    bool is_literal = *raw == '\'';
    if (!cut_value(&raw))
        return error_set(EINVAL, "%s: the quotes do not hold the whole value; put one at each end",
                         place);

    char *value = is_literal ? must_strdup(raw) : expand_variables(reading, raw);
    int status = 0;
    if (reading->expanded > MOST_EXPANDED) {
        status = error_set(
            E2BIG, "%s: the variables so far stand for over 4 MB; look for one that repeats itself",
            place);
    } else if (text_starts_with(name, "$env:")) {
        setenv(name + 5, value, 0);
    } else if (*name == '$') {
        vec_push(&reading->variables, must_strdup(name + 1));
        vec_push(&reading->variables, must_strdup(value));
    } else {
        status = assign(reading, name, value, NULL, place);
    }
    free(value);
    return status;
}

static int read_text(struct reading *reading, struct source_file *file)
{
    char *rest = file->text;
    int status = 0;

    for (int number = 1; rest && !status; number++) {
        char *place = must_format("%s:%d", file->path, number);

        status = read_line(reading, file, strsep(&rest, "\n"), place);
        free(place);
    }
    return status;
}

static int read_json(struct reading *reading, struct source_file *file)
{
    static const char *const levels[] = {"rocprofiler-systems", "rocprof-sys", "sonde", "metadata",
                                         "settings"};
    json_t *root, *values;
    int status = source_file_parse_json(file, &root);

    if (status)
        return status;
    values = root;
    for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
        values =
            source_json_member(values, levels[i]) ? source_json_member(values, levels[i]) : values;
    if (source_json_member(root, "tracing") || source_json_member(root, "domains") ||
        source_json_member(root, "metadata"))
        status = error_set(EINVAL, "%s is a preset, not a config file; pass it with --preset",
                           file->path);
    for (void *at = json_object_iter(values); at && !status;
         at = json_object_iter_next(values, at)) {
        const char *name = json_object_iter_key(at);
        char *place = source_file_place_of(file, name);

        status = source_file_count_entry(file);
        if (!status && !text_has_word("command_line cereal_class_version", name))
            status = assign(reading, name, NULL, json_object_iter_value(at), place);
        free(place);
    }
    json_decref(root);
    return status;
}

struct xml_reading {
    struct reading *reading;
    struct source_file *file;
    XML_Parser parser;
    text_vec open; /* the names of the elements that we are in */
    byte_vec text;
    bool has_children;
    int status;
};

static void on_xml_start(void *context, const char *name, const char **attributes)
{
    struct xml_reading *xml = context;

    (void)attributes;
    vec_push(&xml->open, must_strdup(name));
    xml->text.count = 0;
    xml->has_children = false;
}

static void on_xml_text(void *context, const char *text, int size)
{
    bytes_add(&((struct xml_reading *)context)->text, text, (size_t)size);
}

/* A value is in settings > NAME > value, or straight in settings > NAME. */
static void on_xml_end(void *context, const char *name)
{
    struct xml_reading *xml = context;
    size_t up = strcasecmp(name, "value") ? 1 : 2, count = xml->open.count;

    if (!xml->status && !xml->has_children && count > up &&
        !strcasecmp(xml->open.items[count - up - 1], "settings") &&
        strcmp(name, "cereal_class_version") != 0) {
        char *place = must_format("%s:%lu", xml->file->path,
                                  (unsigned long)XML_GetCurrentLineNumber(xml->parser));

        while (xml->text.count && isspace(*vec_last(&xml->text)))
            xml->text.count--;

        char *value = must_memdup(xml->text.items, xml->text.count);
        xml->status = source_file_count_entry(xml->file);
        if (!xml->status)
            xml->status = assign(xml->reading, xml->open.items[count - up],
                                 value + strspn(value, " \t\n"), NULL, place);
        free(value);
        free(place);
    }
    free(xml->open.items[--xml->open.count]);
    xml->has_children = true;
}

static int read_xml(struct reading *reading, struct source_file *file)
{
    struct xml_reading xml = {reading, file, .parser = XML_ParserCreate("UTF-8")};

    if (!xml.parser)
        out_of_memory();
    XML_SetUserData(xml.parser, &xml);
    XML_SetElementHandler(xml.parser, on_xml_start, on_xml_end);
    XML_SetCharacterDataHandler(xml.parser, on_xml_text);
    if (!XML_Parse(xml.parser, file->text, (int)strlen(file->text), true) && !xml.status)
        xml.status = error_set(EINVAL, "%s:%lu: %s; correct the XML there", file->path,
                               (unsigned long)XML_GetCurrentLineNumber(xml.parser),
                               XML_ErrorString(XML_GetErrorCode(xml.parser)));
    else if (!xml.status && !strcasestr(file->text, "<settings"))
        xml.status = error_set(
            EINVAL, "%s has no <settings>; sonde avail -G NAME.xml writes an example", file->path);
    XML_ParserFree(xml.parser);
    text_vec_free(&xml.open);
    vec_free(&xml.text);
    return xml.status;
}

/* The format is known by the contents, or else by the name. */
static int read_file(struct reading *reading, const char *path)
{
    struct source_file file;

    if (reading->depth >= DEEPEST_INCLUDE)
        return error_set(ELOOP, "%s is included over %d deep; look for a file that includes itself",
                         path, DEEPEST_INCLUDE);
    if (++reading->files > MOST_FILES)
        return error_set(E2BIG, "with %s there are more than %d config files; include fewer", path,
                         MOST_FILES);

    int status = source_file_read(&file, path, "config file");
    if (status)
        return status;

    char first = file.text[strspn(file.text, " \t\n")];
    if (first != '{' && first != '<')
        first = text_ends_with(path, ".json") ? '{' : text_ends_with(path, ".xml") ? '<' : '#';
    reading->depth++;
    status = (first == '{' ? read_json : first == '<' ? read_xml : read_text)(reading, &file);
    reading->depth--;
    free(file.text);
    return status;
}

int config_read_files(struct settings *settings, const struct path_facts *facts)
{
    static const char *const defaults[] = {".rocprofiler-systems.cfg", ".rocprofiler-systems.json",
                                           ".rocprof-sys.cfg", ".rocprof-sys.json", ".sonde.cfg"};
    const char *named = setting_text(settings, SETTING_CONFIG_FILE), *home = getenv("HOME");
    struct reading reading = {.settings = settings, .facts = facts};

    if (setting_is_on(settings, SETTING_SUPPRESS_CONFIG))
        return 0;

    int status = read_list_of_files(&reading, named);
    for (size_t i = 0; !*named && home && !status && i < ARRAY_SIZE(defaults); i++) {
        char *path = must_format("%s/%s", home, defaults[i]);

        status = access(path, F_OK) ? 0 : read_file(&reading, path);
        free(path);
    }
    text_vec_free(&reading.variables);
    return status;
}

static int read_variables(struct settings *settings, const char *prefix)
{
    int status = 0;

    for (char **entry = environ; *entry && !status; entry++) {
        char *name = must_memdup(*entry, strcspn(*entry, "="));
        const char *value = *entry + strlen(name);

        if (text_starts_with(name, prefix) && *value && value[1]) {
            int id = settings_find(name);

            if (id >= 0)
                status =
                    settings_set(settings, id, value + 1, (struct origin){FROM_ENVIRONMENT, name});
            else if (!asks_for_nothing(name))
                keep_unknown(settings, name, "the environment");
        }
        free(name);
    }
    return status;
}

int config_read_environment(struct settings *settings)
{
    int status = read_variables(settings, "ROCPROFSYS_SUPPRESS_");

    status = status ? status : read_variables(settings, "SONDE_SUPPRESS_");
    if (status || setting_is_on(settings, SETTING_SUPPRESS_PARSING))
        return status;
    status = read_variables(settings, "ROCPROFSYS_");
    return status ? status : read_variables(settings, "SONDE_");
}
