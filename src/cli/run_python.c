#include "cli/run_python.h"

#include <string.h>

#include "base/text.h"
#include "cli/python_command.h"

static bool names_python(const char *word)
{
    return !strcmp(basename(word), "torchrun") || text_ends_with(word, ".py") ||
           python_command_names_interpreter(word);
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
