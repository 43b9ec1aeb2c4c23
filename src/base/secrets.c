#include "base/secrets.h"

#include <ctype.h>

#include "base/text.h"

bool secret_is_named(const char *name)
{
    static const char *const endings[] = {"token",  "secret",     "password",
                                          "passwd", "passphrase", "apikey"};
    text_vec parts = text_split(name, "_-.");
    bool is_secret = false;

    vec_each (part, &parts) {
        size_t size = strlen(*part);

        is_secret |= text_has_word(
            "key pass credential credentials auth authorization cookie secrets", *part);
        for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
            is_secret |= size >= strlen(endings[i]) &&
                         !strcasecmp(*part + size - strlen(endings[i]), endings[i]);
    }
    text_vec_free(&parts);
    return is_secret;
}

/* Where the password of scheme://user:password@host starts, or NULL. */
static const char *url_password(const char *word)
{
    const char *host = strstr(word, "://"), *at = host ? host + 3 + strcspn(host + 3, "@/") : NULL;
    const char *colon = at && *at == '@' ? memchr(host + 3, ':', (size_t)(at - host - 3)) : NULL;

    return colon ? colon + 1 : NULL;
}

/* Says whether the word is a flag whose secret comes next. */
static bool add_word(byte_vec *out, const char *word, bool is_secret)
{
    size_t name_size = strcspn(word, "=");
    char *name = must_memdup(word, name_size);
    bool names_secret = !is_secret && secret_is_named(name);
    const char *password = url_password(word);

    free(name);
    if (is_secret || (names_secret && word[name_size])) {
        bytes_add(out, word, is_secret ? 0 : name_size + 1);
        bytes_add(out, SECRET_MASK, strlen(SECRET_MASK));
    } else if (password) {
        bytes_add(out, word, (size_t)(password - word));
        bytes_add(out, SECRET_MASK, strlen(SECRET_MASK));
        bytes_add(out, strchr(password, '@'), strlen(strchr(password, '@')));
    } else {
        bytes_add(out, word, strlen(word));
    }
    return names_secret && *word == '-' && !word[name_size];
}

/* An argument may be a script with words of its own, but a secret argument goes whole. */
byte_vec secrets_mask(const char *command, size_t size)
{
    bool is_secret = false, starts_argument = true;
    byte_vec out = {0};

    for (size_t at = 0, end; at < size; at = end + 1) {
        bool takes_all = starts_argument && (is_secret || command[at] == '-');

        for (end = at;
             end < size && command[end] && (takes_all || !isspace((unsigned char)command[end]));)
            end++;

        char *word = must_memdup(command + at, end - at);
        if (*word)
            is_secret = add_word(&out, word, is_secret && *word != '-');
        bytes_add(&out, command + end, end < size);
        starts_argument = end < size && !command[end];
        free(word);
    }
    return out;
}
