#include "settings/gaps.h"

#include <string.h>

#include "base/text.h"
#include "settings/vocabulary.h"

/* Domains and categories for which there is a closer word than their setting's. */
static const struct {
    const char *choices, *what;
} choice_gaps[] = {
    {"vaapi", VAAPI},
    {"rocdecode_api rocm_rocdecode_api", ROCDECODE},
    {"rocjpeg_api rocm_rocjpeg_api", ROCJPEG},
    {"hipfile_api", HIPFILE},
    {"rocshmem_api", ROCSHMEM},
};

static void add(gap_vec *gaps, const char *what, char *asker)
{
    vec_each (gap, gaps) {
        if (!strcmp(gap->what, what)) {
            vec_push(&gap->askers, asker);
            return;
        }
    }
    vec_push(gaps, (struct gap){.what = what});
    vec_push(&vec_last(gaps)->askers, asker);
}

static void add_choices(gap_vec *gaps, const struct setting *setting, const char *value)
{
    text_vec choices = text_split(value, ",");

    vec_each (choice, &choices) {
        const char *what = setting->needs;

        for (size_t i = 0; i < ARRAY_SIZE(choice_gaps); i++)
            what = text_has_word(choice_gaps[i].choices, *choice) ? choice_gaps[i].what : what;
        if (!text_has_word(setting->working_choices, *choice) && strcmp(*choice, "none") != 0)
            add(gaps, what, must_format("%s=%s", setting->name, *choice));
    }
    text_vec_free(&choices);
}

gap_vec gaps_find(const struct settings *settings)
{
    gap_vec gaps = {0};

    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &settings_table[id];

        if (!setting_is_unmet(settings, id))
            continue;
        if (setting->working_choices)
            add_choices(&gaps, setting, setting_text(settings, id));
        else
            add(&gaps, setting->needs, must_strdup(setting->name));
    }
    return gaps;
}

void gaps_free(gap_vec *gaps)
{
    vec_each (gap, gaps)
        text_vec_free(&gap->askers);
    vec_free(gaps);
}
