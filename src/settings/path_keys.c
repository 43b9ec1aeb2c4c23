#include "settings/path_keys.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"

#define MD5_SIZE 16

/* In libiberty, whose md5.h Debian does not install. */
void *md5_buffer(const char *buffer, size_t size, void *digest);

const struct path_key path_keys[] = {
    {"%tag%", "the program's name"},
    {"%argv%", "the whole command"},
    {"%argt%", "the program's name and its arguments"},
    {"%args%", "its arguments"},
    {"%arg0%", "one word of the command, by number"},
    {"%tag_hash%", "the MD5 sum of the name"},
    {"%argv_hash%", "that of the command"},
    {"%argt_hash%", "that of the name and arguments"},
    {"%args_hash%", "that of the arguments"},
    {"%arg0_hash%", "that of one word"},
    {"%pid%", "the process id; in OUTPUT_PATH, the launcher's"},
    {"%ppid%", "the id of the launcher's parent"},
    {"%pgid%", "its process group"},
    {"%psid%", "its session"},
    {"%psize%", "how many children its parent has"},
    {"%rank%", "the rank, or 0"},
    {"%size%", "how many ranks the job has, or 1"},
    {"%nid%", "the rank, or else the process id"},
    {"%job%", "Slurm's job id, or 0"},
    {"%launch_time%", "the start, in TIME_FORMAT"},
    {"%env{NAME}%", "a variable of the environment"},
    {"%cfg{NAME}%", "a setting"},
    {"%m", "the hash of the name and arguments"},
    {"%p", "the process id"},
    {"%j", "the job id"},
    {"%r", "the rank"},
    {"%s", "the job's size"},
    {NULL, NULL},
};

struct expansion {
    const struct settings *settings;
    const struct path_facts *facts;
    char *unknown; /* the first text that has the look of a key, but is none */
};

static char *md5_text(const char *text)
{
    unsigned char digest[MD5_SIZE];
    char *hex = must_calloc(2 * MD5_SIZE + 1, 1);

    md5_buffer(text, strlen(text), digest);
    for (size_t i = 0; i < MD5_SIZE; i++)
        snprintf(hex + 2 * i, 3, "%02x", digest[i]);
    return hex;
}

/* `count` words from `first`, as one part of a path. */
static char *words_key(const text_vec *command, size_t first, size_t count)
{
    text_vec words = {0};

    for (size_t i = first; i < command->count && i - first < count; i++)
        vec_push(&words, command->items[i] + strspn(command->items[i], "./_"));

    char *key = text_join(&words, "_");
    for (char *at = key; (at = strchr(at, '/'));)
        *at = '_';
    vec_free(&words);
    return key;
}

static char *tag_of(const text_vec *command)
{
    char *name = command->count ? basename(command->items[0]) : "";
    char *tag = words_key(&(text_vec){&name, 1, 0}, 0, 1);

    if (text_ends_with(tag, ".py") || text_ends_with(tag, ".exe"))
        *strrchr(tag, '.') = '\0';
    return tag;
}

static char *command_key(const text_vec *command, const char *key)
{
    char *end;

    if (!strcmp(key, "tag"))
        return tag_of(command);
    if (!strcmp(key, "argt")) {
        /* rocprof-sys puts nothing between the two, and its hashes depend on that. */
        char *tag = tag_of(command), *rest = words_key(command, 1, SIZE_MAX);
        char *both = must_format("%s%s", tag, rest);

        free(tag);
        free(rest);
        return both;
    }
    if (!strcmp(key, "argv") || !strcmp(key, "args"))
        return words_key(command, key[3] == 's', SIZE_MAX);
    if (!text_starts_with(key, "arg") || !isdigit((unsigned char)key[3]))
        return NULL;

    size_t index = strtoul(key + 3, &end, 10);
    return *end ? NULL : words_key(command, index, 1);
}

/* Our parent's children, of which we are one. */
static char *count_siblings(void)
{
    static char pids[64 * KIB];
    size_t count = 0;

    if (file_read_text(pids, sizeof(pids), "/proc/%d/task/%d/children", getppid(), getppid())) {
        text_vec list = text_split(pids, " \n");

        count = list.count;
        text_vec_free(&list);
    }
    return must_format("%zu", MAX(count, 1U));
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
    if (!strcmp(key, "psize"))
        return count_siblings();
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

        /* A word that is absent has no hash either. */
        if (plain)
            value =
                *plain || !isdigit((unsigned char)plain_key[3]) ? md5_text(plain) : must_strdup("");
        free(plain_key);
        free(plain);
    } else if ((!strncasecmp(key, "env{", 4) || !strncasecmp(key, "cfg{", 4)) &&
               text_ends_with(key, "}")) {
        char *name = must_memdup(key + 4, strlen(key) - 5);
        int id = settings_find(name);

        if (tolower(*key) == 'e')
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

/* Not %r_%s or %rx%s, which are two short keys. */
static bool looks_like_key(const char *text, const char *closing)
{
    const char *end = text + 1;

    while (isalnum((unsigned char)*end) || *end == '_' || *end == '{' || *end == '}')
        end++;
    return *text == '%' && end == closing && end - text > 3 && isalpha((unsigned char)text[1]) &&
           isalpha((unsigned char)text[2]);
}

static char *expand(struct expansion *expansion, const char *text)
{
    const char *home = getenv("HOME");
    byte_vec out = {0};

    /* A shell leaves this alone in a file, and after an equals sign. */
    if (text_starts_with(text, "~/") && home) {
        bytes_add(&out, home, strlen(home));
        text++;
    }
    /* A longer path cannot be opened, and the attempt will say so. */
    while (*text && out.count < PATH_MAX) {
        const char *closing =
            memchr(text + 1, *text == '$' ? '}' : '%', strnlen(text + 1, NAME_MAX));
        char *value = NULL;

        if (*text == '$' && closing)
            value = take_key(expansion, &text, (size_t)(closing - text), 0);
        else if (*text == '%' && closing && closing > text + 2)
            value = take_key(expansion, &text, (size_t)(closing - text) - 1, 1);
        if (!value && !expansion->unknown && looks_like_key(text, closing))
            expansion->unknown = must_memdup(text, (size_t)(closing - text) + 1);
        if (!value && *text == '%' && text[1])
            value = take_key(expansion, &text, 1, 0);
        bytes_add(&out, value ? value : text, value ? strlen(value) : 1);
        text += !value;
        free(value);
    }
    bytes_add(&out, text, strlen(text) + 1);
    return (char *)out.items;
}

char *path_keys_expand(const char *text, const struct settings *settings,
                       const struct path_facts *facts)
{
    struct expansion expansion = {settings, facts, NULL};
    char *path = expand(&expansion, text);

    free(expansion.unknown);
    return path;
}

static int refuse_key(const char *origin, const char *wrong)
{
    text_vec names = {0};

    for (const struct path_key *key = path_keys; key->name; key++)
        vec_push(&names, (char *)key->name);

    char *words = text_join(&names, " ");
    int status = error_set(EINVAL, "%s: unknown key %s%s; sonde avail --list-keys lists them",
                           origin, wrong, text_suggest(wrong, words));
    free(words);
    vec_free(&names);
    return status;
}

int path_keys_check(const struct settings *settings)
{
    static const enum setting_id paths[] = {SETTING_OUTPUT_PATH,   SETTING_OUTPUT_PREFIX,
                                            SETTING_PERFETTO_FILE, SETTING_LOG_FILE,
                                            SETTING_INPUT_PATH,    SETTING_INPUT_PREFIX};
    struct expansion expansion = {settings, &(struct path_facts){.command = &(text_vec){0}}, NULL};
    int status = 0;

    for (size_t i = 0; i < ARRAY_SIZE(paths) && !status; i++) {
        free(expand(&expansion, setting_text(settings, paths[i])));
        if (expansion.unknown)
            status = refuse_key(settings->values[paths[i]].origin, expansion.unknown);
    }
    free(expansion.unknown);
    return status;
}
