/* sonde report: the answer, for people or for scripts. */
#include "analysis/team.h"
#include "cli/commands.h"
#include "cli/view.h"

int command_report(char **words)
{
    static const struct option options[] = {
        [OPTION_FORMAT] = {"--format", "NAME",
                           .help =
                               "text (the default), json or html; for a view, text, json or csv"},
        SHARED_OPTIONS,
        [OPTION_VIEW] = {"--view", "NAME",
                         .help = "only the samples, as flat, top-down, bottom-up or lines"},
        [OPTION_FUNCTION] = {"--function", "REGEX", .help = "focus the view on these functions"},
        [OPTION_ROWS] = {"--rows", "N|all", .help = "show this many rows of the view"},
        [OPTION_MIN_SHARE] = {"--min-share", "PERCENT", .help = "leave out smaller rows"},
        [OPTION_DEPTH] = {"--depth", "N|all", .help = "show this many levels of a tree"},
    };
    static const struct view view = {"sonde report",
                                     "Shows where a run's time went, and what is missing from it.\n"
                                     "Under mpirun, the processes share the files of a large run.",
                                     "text json html csv", options, ARRAY_SIZE(options)};

    team_join_by_mpi();
    return view_main(&view, words);
}
