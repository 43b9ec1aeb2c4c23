/* sonde report: the answer, for people or for scripts. */
#include "analysis/team.h"
#include "cli/commands.h"
#include "cli/view.h"

int command_report(char **words)
{
    static const struct option options[] = {
        [VIEW_FORMAT] = {"--format", "NAME", .help = "text (the default), json or html"},
        [VIEW_OUTPUT] = {"-o --output", "FILE", .help = "write here, not to standard output"},
    };
    static const struct view view = {"sonde report",
                                     "Shows where a run's time went, and what is missing from it.\n"
                                     "Under mpirun, the processes share the files of a large run.",
                                     "text json html", options, ARRAY_SIZE(options)};

    team_join_by_mpi();
    return view_main(&view, words);
}
