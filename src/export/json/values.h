/* The values that the JSON report is made of. */
#pragma once

#include <jansson.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"

struct pair {
    const char *key;
    json_t *value;
};

static inline json_t *object_of(const struct pair pairs[], size_t count)
{
    json_t *object = json_object();

    for (size_t i = 0; i < count; i++)
        if (json_object_set_new(object, pairs[i].key, pairs[i].value))
            out_of_memory();
    return object;
}

#define OBJECT(...) \
    object_of((const struct pair[]){__VA_ARGS__}, ARRAY_SIZE(((const struct pair[]){__VA_ARGS__})))

static inline json_t *string(const char *text)
{
    char *valid = text_as_utf8(text);
    json_t *value = json_string(valid);

    free(valid);
    return value;
}

static inline json_t *known_string(const char *text)
{
    return text && *text ? string(text) : json_null();
}

static inline json_t *count(uint64_t number)
{
    return json_integer((json_int_t)MIN(number, INT64_MAX));
}

static inline json_t *real(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static inline json_t *seconds(uint64_t ns)
{
    return real(seconds_of_ns(ns));
}
