#include "export/json/run.h"

#include "export/json/values.h"

json_t *json_of_filter(const struct profile *profile)
{
    if (!profile->health.filter)
        return json_null();

    char *flags = selection_flags(profile->health.filter);
    json_t *filter = string(flags);
    free(flags);
    return filter;
}

json_t *json_of_notes(const struct run *run)
{
    json_t *notes = json_array();

    vec_each (note, &run->notes)
        json_array_append_new(notes, OBJECT({"what", string(note->what)},
                                            {"why", string(note->why)}, {"fix", string(note->fix)},
                                            {"is_loss", json_boolean(note->is_loss)}));
    return notes;
}
