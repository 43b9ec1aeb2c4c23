/* sonde report: the answer, for people or for scripts. */
#include "cli/commands.h"
#include "cli/view.h"

int command_report(char **words)
{
    static const struct option options[] = {
        [VIEW_FORMAT] = {"--format", "NAME", .help = "text (the default) or json"},
        [VIEW_OUTPUT] = {"-o --output", "FILE", .help = "write here, not to standard output"},
    };
    static const struct view view = {"sonde report",
                                     "Shows where a run's time went, and what is missing from it.",
                                     "text json", options, ARRAY_SIZE(options)};

    return view_main(&view, words);
}
