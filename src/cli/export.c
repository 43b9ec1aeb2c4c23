/* sonde export: a run, or a part of it, for another tool. */
#include "cli/commands.h"
#include "cli/view.h"

int command_export(char **words)
{
    static const struct option options[] = {
        [VIEW_FORMAT] = {"--format", "NAME",
                         .help = "pftrace (the default), folded, pprof, rocpd, otf2, otf2-regions, "
                                 "timemory, coverage, "
                                 "coverage-json, coz or causal-json"},
        [VIEW_OUTPUT] = {"-o --output", "FILE", .help = "write here, not to standard output"},
        [VIEW_FROM] = {"--from", "SECONDS", .help = "leave out what came before this"},
        [VIEW_TO] = {"--to", "SECONDS", .help = "leave out what came after this"},
        [VIEW_RANKS] = {"--ranks", "LIST", .help = "only these ranks, such as 0,2,4-7"},
    };
    static const struct view view = {"sonde export",
                                     "Writes a run, or a part of it, for another tool.",
                                     "pftrace folded pprof rocpd otf2 otf2-regions timemory "
                                     "coverage coverage-json coz causal-json",
                                     options, ARRAY_SIZE(options)};

    return view_main(&view, words);
}
