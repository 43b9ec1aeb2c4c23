#include <stdio.h>
#include <string.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"

#define ROCPROF_PREFIX "rocprof-sys-"
#define ROCPROF_PYTHON_PREFIX ROCPROF_PREFIX "python-"

static const struct {
    const char *name;
    int (*run)(char **words);
    const char *help; /* NULL if it is not meant to be typed */
} commands[] = {
    {"run", command_run, "profile a program, and print a summary"},
    {"sample", command_sample, "the same as run; rocprof-sys's name for it"},
    {"instrument", command_instrument,
     "time chosen functions, or write a copy with probes built in"},
    {"python", command_python, "time every call of a Python program"},
    {"causal", command_causal, "predict what speeding up each function or line would gain"},
    {"counters", command_counters, "count each kernel or sample GPU counters, as rocprofv3 does"},
    {"stat", command_stat, "count what the GPUs do, by a group of hardware counters"},
    {"avail", command_avail, "list the settings, or write a config file"},
    {"report", command_report, "show a run's functions, regions and health"},
    {"export", command_export, "write a run for another tool"},
    {"diff", command_diff, "compare two sets of runs, and fail on a real slowdown"},
    {"doctor", command_doctor, "check what works on this machine"},
    {"watch", command_watch, NULL},
};

bool called_as_rocprof, called_as_rocprofv3;

int complain(void)
{
    char *line = text_for_terminal(error_message());

    fprintf(stderr, "sonde: %s\n", line);
    free(line);
    return called_as_rocprof ? 1 : EXIT_TROUBLE;
}

static void print_usage(FILE *out)
{
    fputs("Sonde profiles a whole program, CPU and GPU, with no rebuild.\n\n"
          "usage: sonde COMMAND [options]\n\n",
          out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (commands[i].help)
            fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].help);
    fputs("\nStart with: sonde run -- ./app\nEach command has its own --help.\n", out);
}

int main(int argc, char **argv)
{
    descriptors_guard_standard();
    called_as_rocprofv3 = argc > 0 && !strcmp(basename(argv[0]), "rocprofv3");
    if (called_as_rocprofv3)
        return command_counters(argv + 1);
    called_as_rocprof = argc > 0 && text_starts_with(basename(argv[0]), ROCPROF_PREFIX);
    if (called_as_rocprof && text_starts_with(basename(argv[0]), ROCPROF_PYTHON_PREFIX))
        return command_python_version(argv + 1, basename(argv[0]) + strlen(ROCPROF_PYTHON_PREFIX));
    for (size_t i = 0; called_as_rocprof && i < ARRAY_SIZE(commands); i++)
        if (!strcmp(basename(argv[0]) + strlen(ROCPROF_PREFIX), commands[i].name))
            return commands[i].run(argv + 1);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_TROUBLE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_usage(stdout);
        return 0;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("sonde " SONDE_VERSION);
        return 0;
    }

    char names[256] = "";
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (!strcmp(argv[1], commands[i].name))
            return commands[i].run(argv + 2);
        if (commands[i].help)
            snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s ", commands[i].name);
    }
    error_describe("unknown command %s%s; to profile a program, use sonde run -- PROGRAM", argv[1],
                   text_suggest(argv[1], names));
    return complain();
}
