#include "cli/run_python.h"

#include <string.h>

#include "base/text.h"

static bool names_python(const char *word)
{
    const char *name = basename(word);

    if (!strcmp(name, "torchrun") || text_ends_with(name, ".py"))
        return true;
    if (!text_starts_with(name, "python"))
        return false;
    name += strlen("python");
    return !name[strspn(name, "0123456789.")];
}

void run_python_adapt_preset(struct settings *settings, const struct preset *preset, char **program)
{
    if (!preset->path || strcmp(preset->name, "workload-trace") != 0 ||
        settings->values[SETTING_USE_SAMPLING].source != FROM_PRESET ||
        !setting_is_on(settings, SETTING_PYTHON_STACKS))
        return;
    /* A launcher may come first. */
    for (char **word = program; *word; word++)
        if (names_python(*word))
            settings_derive(settings, SETTING_USE_SAMPLING, "true");
}
