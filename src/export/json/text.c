#include "export/json/text.h"

#include <jansson.h>

#include "base/text.h"

void json_text_put(FILE *out, const char *text)
{
    char *valid = text_as_utf8(text);
    json_t *string = json_string(valid);

    if (!string)
        out_of_memory();
    json_dumpf(string, out, JSON_ENCODE_ANY);
    json_decref(string);
    free(valid);
}
