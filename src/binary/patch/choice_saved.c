#include "binary/patch/choice_saved.h"

#include <expat.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

/* Folders are left out, so that a list outlives a move of the sources. */
static uint32_t number_of(struct saved_functions *saved, const char *module, const char *function)
{
    char *key = must_format("%s\n%s", basename(module), function);
    uint32_t number = strset_add(&saved->keys, key, strlen(key));

    free(key);
    return number;
}

static void add(struct saved_functions *saved, const char *module, const char *function)
{
    if (module && function)
        number_of(saved, module, function);
    saved->count = (uint32_t)saved->keys.texts.count;
}

static int read_json(struct saved_functions *saved, const char *path)
{
    json_error_t error;
    json_t *root = json_load_file(path, 0, &error), *list, *item;
    const char *name;
    size_t index;

    if (!root)
        return error_set(EINVAL, "line %d: %s", error.line, error.text);
    json_object_foreach(json_object_get(root, "rocprofsys"), name, list)
        json_array_foreach(json_object_get(list, "module_functions"), index, item)
            add(saved, json_string_value(json_object_get(item, "module")),
                json_string_value(json_object_get(item, "function")));
    json_decref(root);
    return 0;
}

struct xml_reading {
    struct saved_functions *saved;
    byte_vec text;
    char *module;
};

static void on_text(void *context, const char *text, int size)
{
    bytes_add(&((struct xml_reading *)context)->text, text, (size_t)size);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    (void)name;
    (void)attributes;
    ((struct xml_reading *)context)->text.count = 0;
}

static void on_end(void *context, const char *name)
{
    struct xml_reading *xml = context;

    vec_push(&xml->text, '\0');
    if (!strcmp(name, "function"))
        add(xml->saved, xml->module, (const char *)xml->text.items);
    if (!strcmp(name, "module")) {
        free(xml->module);
        xml->module = must_strdup((const char *)xml->text.items);
    }
}

static int read_xml(struct saved_functions *saved, FILE *file)
{
    struct xml_reading xml = {.saved = saved};
    XML_Parser parser = XML_ParserCreate("UTF-8");
    char piece[16 * KIB];
    int status = 0;

    if (!parser)
        out_of_memory();
    XML_SetUserData(parser, &xml);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    for (size_t size = 1; size && !status;) {
        size = fread(piece, 1, sizeof(piece), file);
        if (!XML_Parse(parser, piece, (int)size, !size))
            status =
                error_set(EINVAL, "line %lu: %s", (unsigned long)XML_GetCurrentLineNumber(parser),
                          XML_ErrorString(XML_GetErrorCode(parser)));
    }
    XML_ParserFree(parser);
    vec_free(&xml.text);
    free(xml.module);
    return status;
}

int saved_functions_read(struct saved_functions *saved, const char *given)
{
    char *inside = must_format("%s/instrumented.json", given);
    const char *path = access(inside, F_OK) ? given : inside;
    FILE *file = fopen(path, "re");
    int status = !file                          ? error_set(errno, "%s", strerror(errno))
                 : text_ends_with(path, ".xml") ? read_xml(saved, file)
                                                : read_json(saved, path);

    if (!status && !saved->count)
        status = error_set(EINVAL, "it lists no function");
    if (status)
        error_describe("cannot load the list %s: %s; give --load-instr a .json or .xml list that "
                       "sonde instrument --simulate wrote",
                       path, error_message());
    if (file)
        fclose(file);
    free(inside);
    return status;
}

bool saved_functions_include(struct saved_functions *saved, const char *module,
                             const char *function)
{
    /* A key that was not there gets a number past those that were read. */
    return number_of(saved, module, function) <= saved->count;
}

void saved_functions_free(struct saved_functions *saved)
{
    strset_free(&saved->keys);
}
