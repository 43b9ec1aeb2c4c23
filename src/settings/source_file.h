/* A config or preset file's text, however an editor saved it. */
#pragma once

#include <jansson.h>

#include "settings/settings.h"

struct source_file {
    const char *path;
    char *text; /* UTF-8, with no byte-order mark, and with LF line ends */
    size_t entries;
};

/* `kind` is for messages. */
int source_file_read(struct source_file *file, const char *path, const char *kind);
/* Call it for each setting or variable in the file. Fails once there are too many. */
int source_file_count_entry(struct source_file *file);
int source_file_parse_json(const struct source_file *file, json_t **root);
/* Allocates "PATH:LINE", for the place of the last of `keys`, which dots separate. */
char *source_file_place_of(const struct source_file *file, const char *keys);

/* A member by its name in any case; NULL if there is none. */
json_t *source_json_member(json_t *object, const char *name);
/* Sets a setting from a JSON value that is bare, or in {"value": ...} or {"enabled": ...}. */
int source_json_set(struct settings *settings, enum setting_id id, json_t *value,
                    struct origin origin);
/* The value in its own JSON type. */
json_t *source_json_value(const struct settings *settings, enum setting_id id);
json_t *source_json_text(const char *text);
