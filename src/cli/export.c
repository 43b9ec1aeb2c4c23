/* sonde export: a run, or a part of it, for another tool. */
#include "cli/commands.h"
#include "cli/view.h"

int command_export(char **words)
{
    static const struct option options[] = {
        [OPTION_FORMAT] = {"--format", "NAME",
                           .help =
                               "pftrace (the default), folded, pprof, rocpd, otf2, otf2-regions, "
                               "timemory, coverage, "
                               "coverage-json, coz or causal-json"},
        SHARED_OPTIONS,
    };
    static const struct view view = {"sonde export",
                                     "Writes a run, or a part of it, for another tool.",
                                     "pftrace folded pprof rocpd otf2 otf2-regions timemory "
                                     "coverage coverage-json coz causal-json",
                                     options, ARRAY_SIZE(options)};

    return view_main(&view, words);
}
