#include "base/secrets.h"

#include <ctype.h>

#include "base/text.h"

#define LONGEST_NAME 256
#define BLANKS " \t\r\n"
#define QUOTES "\"'"

static bool is_name_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '-' || letter == '.';
}

/* A part ends at a separator, and before a capital as in accessKey. */
static bool ends_part(const char *at)
{
    return !isalnum((unsigned char)at[1]) ||
           (islower((unsigned char)at[0]) && isupper((unsigned char)at[1]));
}

/* `letters` is a name so far, in lower case and without separators, and `part` is its last part. */
static bool ends_like_secret(const char *letters, const char *part)
{
    static const char *const endings[] = {"token",      "secret",    "password", "passwd",
                                          "passphrase", "apikey",    "apikeys",  "accesskey",
                                          "privatekey", "secretkey", "sshpass"};

    for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
        if (text_ends_with(letters, endings[i]))
            return true;
    /* PWD alone is a folder. */
    return text_has_word("key pass credential credentials auth authorization cookie secrets",
                         part) ||
           (part != letters && text_has_word("pwd pat", part));
}

bool secret_is_named(const char *name)
{
    char *letters = must_calloc(strlen(name) + 1, 1), *part = letters, *end = letters;
    bool is_secret = false;

    for (const char *at = name; *at && !is_secret; at++) {
        if (!isalnum((unsigned char)*at))
            continue;
        *end++ = (char)tolower((unsigned char)*at);
        if (ends_part(at)) {
            is_secret = ends_like_secret(letters, part);
            part = end;
        }
    }
    free(letters);
    return is_secret;
}

/* Text to hide. It is empty if there is none. */
struct secret {
    const char *start, *end;
};

/* What stands in quotes, or else up to one of `stops`. */
static struct secret value_at(const char *at, const char *stops)
{
    if (*at && strchr(QUOTES, *at))
        return (struct secret){at + 1, strchrnul(at + 1, *at)};

    size_t scheme = !strncasecmp(at, "Bearer ", 7) ? 7 : !strncasecmp(at, "Basic ", 6) ? 6 : 0;
    return (struct secret){at, at + scheme + strcspn(at + scheme, stops)};
}

/* As in NAME=VALUE, --NAME VALUE, "NAME": "VALUE" and a header's NAME: VALUE. */
static struct secret value_of_name(const char *name, const char *end)
{
    const char *colon = end + (*end && strchr(QUOTES, *end)), *next = end + strspn(end, BLANKS);

    if (*end == '=')
        return value_at(end + 1, BLANKS);
    /* A bare colon is more often a list's, as in PATH. */
    if (*colon == ':' && (colon != end || colon[1] == ' '))
        return value_at(colon + 1 + strspn(colon + 1, " "), QUOTES "\n");
    return *name == '-' && next != end && *next != '-' ? value_at(next, BLANKS)
                                                       : (struct secret){0};
}

/* The password of scheme://user:password@host, or the token of https://token@host. */
static struct secret url_password(const char *scheme, const char *user)
{
    const char *end = memrchr(user, '@', strcspn(user, "/" BLANKS));
    const char *colon = end ? memchr(user, ':', (size_t)(end - user)) : NULL;

    return colon                                     ? (struct secret){colon + 1, end}
           : end && text_starts_with(scheme, "http") ? (struct secret){user, end}
                                                     : (struct secret){0};
}

/* An argument may be a script, a URL or a list of settings. Says whether a secret comes next. */
static bool add_argument(byte_vec *out, const char *argument)
{
    const char *copied = argument;
    bool secret_is_next = false;

    for (const char *at = argument, *end; *at; at = MAX(end, at + 1)) {
        for (end = at; is_name_letter(*end);)
            end++;

        char *name = must_memdup(at, MIN((size_t)(end - at), LONGEST_NAME));
        bool is_named = secret_is_named(name);
        struct secret secret = text_starts_with(end, "://") ? url_password(at, end + 3)
                               : is_named                   ? value_of_name(at, end)
                                                            : (struct secret){0};

        free(name);
        /* The value of a flag that is an argument by itself goes whole, blanks and all. */
        if (is_named && at == argument && *at == '-' && *end == '=')
            secret = (struct secret){end + 1, end + strlen(end)};
        secret_is_next = is_named && *at == '-' && !*end;
        if (secret.start != secret.end) {
            bytes_add(out, copied, (size_t)(secret.start - copied));
            bytes_add(out, SECRET_MASK, strlen(SECRET_MASK));
            copied = end = secret.end;
        }
    }
    bytes_add(out, copied, strlen(copied));
    return secret_is_next;
}

byte_vec secrets_mask(const char *command, size_t size)
{
    char *copy = must_memdup(command, size);
    bool is_secret = false;
    byte_vec out = {0};

    for (const char *argument = copy; argument < copy + size; argument += strlen(argument) + 1) {
        if (is_secret && *argument && *argument != '-') {
            bytes_add(&out, SECRET_MASK, strlen(SECRET_MASK));
            is_secret = false;
        } else {
            is_secret = add_argument(&out, argument);
        }
        bytes_add(&out, "", argument + strlen(argument) < copy + size);
    }
    free(copy);
    return out;
}
