/* sonde run: records a program, then writes the outputs and the summary. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/outputs.h"
#include "recorder/launch.h"

static void print_help(const struct option options[SETTING_COUNT])
{
    const char *topic = "";

    puts("usage: sonde run [options] -- PROGRAM [arguments]\n\n"
         "Runs the program, records it, writes a Perfetto trace and prints a summary on stderr.\n"
         "Each option is also a variable, such as SONDE_OUTPUT_PATH; -v 1 lists them.");
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (strcmp(topic, settings_table[id].topic) != 0)
            printf("\n%s:\n", topic = settings_table[id].topic);
        if (options[id].flags)
            options_print(&options[id], settings_table[id].fallback);
        if (settings_table[id].choices)
            printf("%32s(%s)\n", "", settings_table[id].choices);
    }
}

static void print_settings(const struct settings *settings)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const char *origin = settings->values[id].origin;
        char *value = text_for_terminal(setting_text(settings, id));

        fprintf(stderr, "sonde: SONDE_%s=%s (%s)\n", settings_table[id].name, value,
                origin ? origin : "default");
        free(value);
    }
}

/* Leaves `*words` at the program, or NULL if only help was wanted. */
static int parse_arguments(char ***words, struct settings *settings)
{
    struct option options[SETTING_COUNT];
    struct parser parser = {"sonde run", options, SETTING_COUNT, .words = *words};
    int parsed;

    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        options[id] = (struct option){settings_table[id].flags, settings_table[id].value_name,
                                      settings_table[id].help};
    while ((parsed = options_next(&parser)) == PARSED_OPTION)
        if (settings_set(settings, (enum setting_id)parser.index, parser.value, parser.flag))
            return -EINVAL;
    *words = parsed == PARSED_HELP ? NULL : parser.words;
    if (parsed == PARSED_HELP)
        print_help(options);
    if (parsed < 0 || parsed == PARSED_HELP)
        return MIN(parsed, 0);
    if (!*parser.words)
        return error_set(EINVAL, "no program to run; name it after --, as in sonde run -- ./app");
    if (setting_lists(settings, SETTING_OUTPUT_FORMAT, "none") &&
        __builtin_popcount((unsigned)setting_number(settings, SETTING_OUTPUT_FORMAT)) > 1)
        return error_set(EINVAL,
                         "--output-format cannot list none beside another format; drop one");
    return settings_read_environment(settings);
}

/* The signals that were meant for the program have been dealt with; a new one may interrupt us. */
static void allow_interruption(void)
{
    sigset_t interrupt;

    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigtimedwait(&interrupt, NULL, &(struct timespec){0});
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

int command_run(char **words)
{
    static struct client client;
    static struct settings settings;
    const struct obstacle *obstacle;
    struct done done;

    settings_init(&settings);
    if (parse_arguments(&words, &settings))
        return complain();
    if (!words)
        return 0;

    int status = launch_check(words[0], &obstacle);
    if (status) {
        complain();
        return status == -ENOENT ? 127 : 126;
    }
    if (setting_number(&settings, SETTING_VERBOSE) < 0)
        progress_silence();
    if (setting_number(&settings, SETTING_VERBOSE) > 0)
        print_settings(&settings);
    if (client_join(&client, &settings, words, obstacle))
        return complain();

    status = launch_and_wait(&client, words, !obstacle, &done);
    if (status)
        complain();
    if (client_leave(&client, done) && !status) {
        allow_interruption();
        if (outputs_finish_run(&settings, client.welcome.text))
            complain();
    }
    /* Otherwise the summary has said so. */
    if (client.write_error && setting_lists(&settings, SETTING_OUTPUT_FORMAT, "none") &&
        setting_number(&settings, SETTING_VERBOSE) >= 0) {
        error_describe(
            "part of the recording could not be written: %s; sonde report says what was lost",
            strerror(client.write_error));
        complain();
    }
    launch_exit_like(&done);
}
