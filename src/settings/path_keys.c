#include "settings/path_keys.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/secrets.h"
#include "base/text.h"

struct expansion {
    const struct settings *settings;
    const struct path_facts *facts;
};

/* `count` words from `first`, as one part of a path. */
static char *words_key(const text_vec *command, size_t first, size_t count, bool short_program)
{
    text_vec words = {0};

    for (size_t i = first; i < command->count && i - first < count; i++)
        vec_push(&words, must_strdup(i == 0 && short_program ? basename(command->items[0])
                                                             : command->items[i]));

    char *joined = text_join(&words, "_"), *key = must_strdup(joined + strspn(joined, "_/"));
    for (char *at = key; (at = strchr(at, '/'));)
        *at = '_';
    text_vec_free(&words);
    free(joined);
    return key;
}

static char *command_key(const text_vec *command, const char *key)
{
    char *end;

    if (!strcmp(key, "tag")) {
        char *tag = words_key(command, 0, 1, true);

        if (text_ends_with(tag, ".py") || text_ends_with(tag, ".exe"))
            *strrchr(tag, '.') = '\0';
        return tag;
    }
    if (text_has_word("argv argt args", key))
        return words_key(command, key[3] == 's', SIZE_MAX, key[3] == 't');
    if (!text_starts_with(key, "arg") || !key[3])
        return NULL;

    size_t index = strtoul(key + 3, &end, 10);
    return *end ? NULL : words_key(command, index, 1, false);
}

static char *first_variable_of(const char *names, const char *fallback)
{
    text_vec list = text_split(names, " ");
    const char *value = NULL;

    vec_each (name, &list)
        value = value ? value : getenv(*name);
    text_vec_free(&list);
    return must_strdup(value ? value : fallback);
}

static char *job_key(const struct path_facts *facts, const char *key)
{
    const struct {
        const char *keys;
        int value;
    } numbers[] = {{"pid p", facts->pid},
                   {"ppid", getppid()},
                   {"pgid", getpgrp()},
                   {"psid", getsid(0)},
                   {"rank r", MAX(facts->rank, 0)},
                   {"nid", facts->rank < 0 ? facts->pid : facts->rank}};

    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        if (text_has_word(numbers[i].keys, key))
            return must_format("%d", numbers[i].value);
    if (text_has_word("size s", key))
        return first_variable_of("OMPI_COMM_WORLD_SIZE PMI_SIZE WORLD_SIZE SLURM_NTASKS", "1");
    return text_has_word("job j", key) ? first_variable_of("SLURM_JOB_ID", "0") : NULL;
}

/* NULL if it is no key. */
static char *value_of(const struct expansion *expansion, const char *key)
{
    const struct path_facts *facts = expansion->facts;
    char *value = NULL, time[256] = "";

    if (!strcmp(key, "m") || text_ends_with(key, "_hash")) {
        char *plain_key = key[1] ? must_memdup(key, strlen(key) - 5) : must_strdup("argt");
        char *plain = command_key(facts->command, plain_key);

        if (plain)
            value = must_format("%016" PRIx64 "%016" PRIx64, hash_bytes(plain, strlen(plain), 0),
                                hash_bytes(plain, strlen(plain), 1));
        free(plain_key);
        free(plain);
    } else if ((text_starts_with(key, "env{") || text_starts_with(key, "cfg{")) &&
               text_ends_with(key, "}")) {
        char *name = must_memdup(key + 4, strlen(key) - 5);
        int id = settings_find(name);

        if (*key == 'e')
            value = secret_is_named(name) ? must_strdup("masked") : first_variable_of(name, "");
        else if (id >= 0)
            value = must_strdup(setting_text(expansion->settings, id));
        free(name);
    } else if (!strcmp(key, "launch_time")) {
        strftime(time, sizeof(time), setting_text(expansion->settings, SETTING_TIME_FORMAT),
                 localtime(&facts->launch_time));
        value = must_strdup(time);
    } else if (!(value = command_key(facts->command, key))) {
        value = job_key(facts, key);
    }
    return value;
}

/* Tries the key that is `size` bytes after the sign at `*text`, and moves past it if it is one. */
static char *take_key(const struct expansion *expansion, const char **text, size_t size,
                      size_t closing)
{
    char *key = must_memdup(*text + 1, size), *value = value_of(expansion, key);

    *text += value ? 1 + size + closing : 0;
    free(key);
    return value;
}

char *path_keys_expand(const char *text, const struct settings *settings,
                       const struct path_facts *facts)
{
    const struct expansion expansion = {settings, facts};
    byte_vec out = {0};

    while (*text) {
        const char *closing = strchr(text + 1, *text == '$' ? '}' : '%');
        char *value = NULL;

        if (*text == '$' && closing)
            value = take_key(&expansion, &text, (size_t)(closing - text), 0);
        else if (*text == '%' && closing && closing > text + 2)
            value = take_key(&expansion, &text, (size_t)(closing - text) - 1, 1);
        if (!value && *text == '%' && text[1])
            value = take_key(&expansion, &text, 1, 0);
        bytes_add(&out, value ? value : text, value ? strlen(value) : 1);
        text += !value;
        free(value);
    }
    bytes_add(&out, "", 1);
    return (char *)out.items;
}
