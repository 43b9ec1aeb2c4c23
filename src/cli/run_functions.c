#include "cli/run_functions.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/imports.h"
#include "binary/patch/choice.h"
#include "binary/patch/rewrite.h"
#include "cli/target.h"
#include "recorder/job.h"
#include "settings/embedded.h"

#define WAYS_TO_MORE_CODE \
    "@(dlopen|dlmopen|?(f)exec[lv]*|posix_spawn?(p)|system|popen|wordexp|syscall)"

int run_functions_take_embedded(struct settings *settings, const char *program)
{
    char *path = target_find_program(program);
    struct elf_file file = {.fd = -1};
    byte_vec image = {0};
    uint64_t address;
    int status = 0;

    /* The recorder reports an image that is damaged. */
    if (path && !elf_file_open(&file, -1, path, "") && rewrite_is_rewritten(&file) &&
        !rewrite_read_image(&file, &image, &address)) {
        const struct probe_header *header = (const struct probe_header *)image.items;

        if (header->settings)
            status =
                embedded_apply(settings, (const char *)image.items + header->settings, program);
    }
    vec_free(&image);
    elf_file_close(&file);
    free(path);
    return status;
}

static bool may_get_probes(struct choice *choice, struct planned_module *module, bool is_considered)
{
    return rewrite_is_rewritten(&module->file) ||
           (!module->is_protected && imports_include(&module->file, WAYS_TO_MORE_CODE)) ||
           (is_considered && choice_may_take_from(choice, module));
}

static bool has_hope_in_libraries(struct choice *choice, const char *path)
{
    text_vec libraries = target_libraries(path);
    /* Every program has the C library, so with none the loader has failed, and will say why. */
    bool has_hope = !libraries.count;

    for (size_t i = 0; !has_hope && i < libraries.count; i++) {
        struct planned_module module;
        bool is_considered = choice_considers_module(choice, libraries.items[i], false);

        has_hope = choice_open_module(&module, choice, -1, libraries.items[i], false) ||
                   may_get_probes(choice, &module, is_considered);
        planned_module_free(&module);
    }
    text_vec_free(&libraries);
    return has_hope;
}

static PRINTF_LIKE(2, 3) void note(const struct settings *settings, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (job_prints_notes(settings))
        text_put_line(stderr, SIZE_MAX, format, args);
    va_end(args);
}

static int check_binary(const struct settings *settings, struct choice *choice, const char *path)
{
    struct planned_module module;
    int status = choice_open_module(&module, choice, -1, path, true);

    status = status ? status : choice_check_module(&module);
    if (!status && rewrite_is_rewritten(&module.file) &&
        !setting_is_changed(settings, SETTING_COVERAGE))
        note(settings, "sonde: note: %s has probes built in, and gets no others", path);
    if (!status && !may_get_probes(choice, &module, true) && !has_hope_in_libraries(choice, path)) {
        char *why, *fix;

        choice_explain_nothing(choice, &why, &fix);
        status = error_set(ENOENT, "nothing to instrument in %s or its libraries: %s; %s", path,
                           why, fix);
        free(why);
        free(fix);
    }
    planned_module_free(&module);
    return status;
}

int run_functions_check(const struct settings *settings, const char *program,
                        const struct obstacle *obstacle)
{
    if (!choice_is_wanted(settings))
        return 0;
    if (obstacle)
        return error_set(ENOEXEC, "cannot instrument %s: %s; %s", program, obstacle->why,
                         obstacle->fix);

    struct choice *choice;
    char *path = target_find_program(program);
    int status = choice_create(&choice, settings);
    bool is_script = path && target_is_script(path);

    if (!status && path && !is_script)
        status = check_binary(settings, choice, path);
    if (!status && is_script && !strcmp(setting_text(settings, SETTING_FUNCTIONS), "true"))
        note(settings,
             "sonde: note: %s is a script, so --functions takes its interpreter and each program "
             "that "
             "it starts; --functions=REGEX chooses among them",
             program);
    choice_free(choice);
    free(path);
    return status;
}
