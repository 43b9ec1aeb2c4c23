#include "settings/source_file.h"

#include <iconv.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#define LARGEST_FILE (4 * MIB)
#define MOST_ENTRIES 2000

/* Windows PowerShell and Notepad write UTF-16. False if it is not valid. */
static bool convert_utf16(char **text, size_t *size)
{
    size_t unread = *size, room = 2 * unread, left = room;
    char *converted = must_calloc(room + 1, 1), *in = *text, *out = converted;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if ((intptr_t)converter != -1) {
        iconv(converter, &in, &unread, &out, &left);
        iconv_close(converter);
    }
    free(*text);
    *text = converted;
    *size = room - left;
    return !unread;
}

/* Leaves it in UTF-8. NULL, or else why it is no file of ours. */
static const char *decode(char **text, size_t size)
{
    if (size > LARGEST_FILE)
        return "it is over 4 MB";
    if ((text_starts_with(*text, "\xff\xfe") || text_starts_with(*text, "\xfe\xff")) &&
        !convert_utf16(text, &size))
        return "its UTF-16 is cut or damaged";
    return strlen(*text) == size ? NULL : "it is not text";
}

static void tidy(char *text)
{
    const char *in = text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0);

    for (; *in; in++) {
        /* Text pasted from a web page has no-break spaces. */
        if (text_starts_with(in, "\xc2\xa0")) {
            *text++ = ' ';
            in++;
        } else if (*in != '\r' || in[1] != '\n') {
            *text++ = (char)(*in == '\r' ? '\n' : *in);
        }
    }
    *text = '\0';
}

int source_file_read(struct source_file *file, const char *path, const char *kind)
{
    FILE *stream = fopen(path, "re");

    if (!stream)
        return error_set(errno, "cannot read the %s %s: %s; check the path", kind, path,
                         strerror(errno));

    char *text = must_calloc(LARGEST_FILE + 2, 1);
    size_t size = fread(text, 1, LARGEST_FILE + 1, stream);
    const char *why = ferror(stream) ? strerror(errno) : decode(&text, size);
    fclose(stream);
    if (why) {
        free(text);
        return error_set(EINVAL, "%s is not a %s: %s; check the path", path, kind, why);
    }
    tidy(text);
    *file = (struct source_file){path, text, 0};
    return 0;
}

int source_file_count_entry(struct source_file *file)
{
    if (++file->entries <= MOST_ENTRIES)
        return 0;
    return error_set(E2BIG, "%s has more than %d entries; check that this is the right file",
                     file->path, MOST_ENTRIES);
}

int source_file_parse_json(const struct source_file *file, json_t **root)
{
    json_error_t fault = {.line = 1, .text = "it must be an object"};
    json_error_t parsing;

    *root = json_loads(file->text, JSON_REJECT_DUPLICATES, &parsing);
    if (json_is_object(*root))
        return 0;
    fault = *root ? fault : parsing;
    json_decref(*root);
    return error_set(EINVAL, "%s:%d: %s; correct the JSON there", file->path, fault.line,
                     fault.text);
}

/* Jansson keeps no positions, so each key is looked for after the one before. */
char *source_file_place_of(const struct source_file *file, const char *keys)
{
    text_vec parts = text_split(keys, ".");
    const char *place = file->text;
    int line = 1;

    vec_each (key, &parts) {
        char *quoted = must_format("\"%s\"", *key);
        const char *found = strcasestr(place, quoted);

        free(quoted);
        if (!found)
            break;
        place = found;
    }
    for (const char *at = file->text; at < place; at++)
        line += *at == '\n';
    text_vec_free(&parts);
    return must_format("%s:%d", file->path, line);
}

json_t *source_json_member(json_t *object, const char *name)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!strcasecmp(json_object_iter_key(at), name))
            return json_object_iter_value(at);
    return NULL;
}

static char *text_of_json(json_t *value)
{
    text_vec items = {0};

    if (json_is_string(value))
        return must_strdup(json_string_value(value));
    if (!json_is_array(value)) {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

        return text ? text : must_strdup("");
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        vec_push(&items, text_of_json(json_array_get(value, i)));

    char *joined = text_join(&items, ",");
    text_vec_free(&items);
    return joined;
}

int source_json_set(struct settings *settings, enum setting_id id, json_t *value,
                    struct origin origin)
{
    if (json_is_object(value)) {
        json_t *inner = source_json_member(value, "value");

        value = inner ? inner : source_json_member(value, "enabled");
    }
    if (!value || json_is_object(value))
        return error_set(EINVAL, "%s has no value; give it a \"value\" or an \"enabled\"",
                         origin.name);
    if (json_is_null(value))
        return 0;

    char *text = text_of_json(value);
    int status = settings_set(settings, id, text, origin);
    free(text);
    return status;
}

json_t *source_json_text(const char *text)
{
    char *valid = text_as_utf8(text);
    json_t *value = json_string(valid);

    free(valid);
    return value;
}

json_t *source_json_value(const struct settings *settings, enum setting_id id)
{
    enum setting_type type = settings_table[id].type;
    double number = setting_number(settings, id);

    if (type == TYPE_BOOLEAN)
        return json_boolean(number != 0);
    if (type != TYPE_INTEGER && type != TYPE_NUMBER)
        return source_json_text(setting_text(settings, id));
    return number == (double)(json_int_t)number ? json_integer((json_int_t)number)
                                                : json_real(number);
}
