/* sonde avail -G: writes the present settings as config files. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/avail.h"
#include "settings/config.h"

static bool user_agrees_to_replace(const char *path)
{
    char answer[16], *name = text_for_terminal(path);
    bool agrees = isatty(STDIN_FILENO) && isatty(STDERR_FILENO) &&
                  fprintf(stderr, "sonde: %s exists. Replace it? [y/N] ", name) > 0 &&
                  fgets(answer, sizeof(answer), stdin) &&
                  text_has_word("y yes", strtok(answer, "\n") ? answer : "no");

    free(name);
    return agrees;
}

static int write_one(const struct avail_request *request, const char *name, const char *format,
                     bool is_exact)
{
    const bool *has = request->has;
    char *path = is_exact ? must_strdup(name)
                          : must_format("%s.%s", name, strcmp(format, "txt") ? format : "cfg");
    bool chosen[SETTING_COUNT];
    struct output output;
    int status = 0;

    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        chosen[id] =
            avail_keeps_setting(request, id) &&
            (config_holds(&request->settings, id) || (has[ADVANCED] && id != SETTING_CONFIG_FILE));
    if (!has[FORCE] && !access(path, F_OK) && !user_agrees_to_replace(path))
        status = error_set(EEXIST, "%s exists; add --force to replace it", path);
    status = status ? status : output_open(&output, path);
    if (!status) {
        config_write(&request->settings, chosen, format, has[DESCRIPTION] || has[ALL],
                     output.stream);
        status = output_close(&output, 0);
    }
    if (!status)
        text_print_line(stderr, "sonde: wrote %s", path);
    free(path);
    return status;
}

int avail_write_configs(const struct avail_request *request)
{
    const char *name = avail_value(request, GENERATE, "rocprof-sys-config"),
               *dot = strrchr(basename(name), '.');
    const char *own = dot && text_has_word(".json .xml", dot)  ? dot + 1
                      : dot && text_has_word(".cfg .txt", dot) ? "txt"
                                                               : NULL;
    char *stem = must_memdup(name, own ? (size_t)(dot - name) : strlen(name));
    int status = 0;

    vec_each (format, &request->values[CONFIG_FORMAT])
        if (!status && strcmp(*format, "txt") != 0 && strcmp(*format, "json") != 0 &&
            strcmp(*format, "xml") != 0)
            status =
                error_set(EINVAL, "--config-format cannot be '%s'; give txt, json or xml", *format);
    if (!status && (own || !request->has[CONFIG_FORMAT]))
        status = write_one(request, name, own ? own : "txt", own);
    vec_each (format, &request->values[CONFIG_FORMAT])
        if (!status && (!own || strcmp(own, *format) != 0))
            status = write_one(request, stem, *format, false);
    free(stem);
    return status;
}
