/* The causal part of the JSON report, with its lists and names cut short. */
#include "export/json/causal.h"
#include "export/html/parts.h"

#define MOST_POINTS 16
#define MOST_CANDIDATES 64

static void shorten_names(json_t *object)
{
    const char *key;
    json_t *value;

    json_object_foreach(object, key, value)
    {
        if (json_is_string(value))
            json_object_iter_set_new(object, json_object_key_to_iter(key),
                                     html_name(json_string_value(value)));
    }
}

/* Gives the list, and says in `left_out` how many items it lost. */
static json_t *shorten_list(json_t *object, const char *key, size_t most)
{
    json_t *list = json_object_get(object, key);
    size_t size = json_array_size(list);

    json_object_set_new(object, "left_out", count(size - MIN(size, most)));
    while (size > most)
        json_array_remove(list, --size);
    for (size_t i = 0; i < size; i++)
        shorten_names(json_array_get(list, i));
    return list;
}

json_t *html_causal(const struct run *run, unsigned halvings)
{
    json_t *causal = json_of_causal(run);

    if (json_is_null(causal))
        return causal;

    json_t *points = shorten_list(causal, "points", html_limit(MOST_POINTS, halvings));
    for (size_t i = 0; i < json_array_size(points); i++)
        shorten_list(json_array_get(points, i), "candidates",
                     html_limit(MOST_CANDIDATES, halvings));
    return causal;
}
