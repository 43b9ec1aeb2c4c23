#include "cli/counters_flags.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/counters_refusals.h"
#include "cli/run_flags.h"

#define MANY OPTION_ANY_NUMBER
#define HSA "hsa_core_api hsa_amd_ext_api hsa_image_ext_api hsa_finalize_ext_api"
#define HIP "hip_runtime_api hip_compiler_api hip_api"
#define RUNTIME \
    "hip_runtime_api marker_api rccl_api kernel_dispatch memory_copy memory_allocation " \
    "scratch_memory"

enum action { TRACE, SET, FOLDER, NAME, FORMAT, LIST, VERSION };

static const struct flag {
    struct option option;
    const char *domains;
    enum action action;
    enum setting_id setting;
} flags[] = {
    {{"-L --list-avail", .help = "list each GPU's counters, and run nothing"}, .action = LIST},
    {{"--pmc", "COUNTER", "count these for each kernel", .extra = MANY},
     .action = SET,
     .setting = SETTING_ROCM_EVENTS},
    {{"--spm", "COUNTER", "sample these over time", .extra = MANY},
     .action = SET,
     .setting = SETTING_ROCM_SPM_EVENTS},
    {{"--spm-beta-enabled", .help = "allow that on AMD GPUs, where it can reboot the machine"},
     .action = SET,
     .setting = SETTING_ROCM_SPM_BETA_ENABLED},
    {{"--spm-sample-interval", "N", .help = "between samples; cycles go to a multiple of 32"},
     .action = SET,
     .setting = SETTING_ROCM_SPM_SAMPLE_INTERVAL},
    {{"--spm-sample-interval-unit", "UNIT", .help = "sclk_cycles; on NVIDIA also ns, us or ms"},
     .action = SET,
     .setting = SETTING_ROCM_SPM_SAMPLE_INTERVAL_UNIT},
    {{"-d --output-directory", "DIR", .help = "where the results go; by default here"},
     .action = FOLDER},
    {{"-o --output-file", "NAME",
      .help = "what comes before _results; by default %hostname%/%pid%"},
     .action = NAME},
    {{"-f --output-format", "FORMAT", "json, pftrace, otf2 or rocpd, the default", .extra = MANY},
     .action = FORMAT},
    {{"--kernel-trace", .help = "trace kernels"}, .domains = "kernel_dispatch"},
    {{"--memory-copy-trace", .help = "copies"}, .domains = "memory_copy"},
    {{"--memory-allocation-trace", .help = "allocations"}, .domains = "memory_allocation"},
    {{"--scratch-memory-trace", .help = "scratch memory"}, .domains = "scratch_memory"},
    {{"--marker-trace", .help = "ROCTx and NVTX"}, .domains = "marker_api"},
    {{"--rccl-trace", .help = "RCCL and NCCL"}, .domains = "rccl_api"},
    {{"--hip-runtime-trace", .help = "calls of HIP or CUDA"}, .domains = "hip_runtime_api"},
    {{"--hip-compiler-trace", .help = "those that the compiler adds"},
     .domains = "hip_compiler_api"},
    {{"--hip-trace", .help = "both"}, .domains = HIP},
    {{"--hsa-core-trace", .help = "calls of HSA's core, or of CUDA's driver"},
     .domains = "hsa_core_api"},
    {{"--hsa-amd-trace", .help = "of AMD's extension"}, .domains = "hsa_amd_ext_api"},
    {{"--hsa-image-trace", .help = "of the image extension"}, .domains = "hsa_image_ext_api"},
    {{"--hsa-finalizer-trace", .help = "of the finalizer"}, .domains = "hsa_finalize_ext_api"},
    {{"--hsa-trace", .help = "all four"}, .domains = HSA},
    {{"-r --runtime-trace", .help = "all but HSA and the compiler's calls"}, .domains = RUNTIME},
    {{"-s --sys-trace", .help = "all of them"}, .domains = RUNTIME " " HIP " " HSA},
    {{"-v --version", .help = "print the version"}, .action = VERSION},
};

/* Of the tracing flags. */
enum choice { NOT_GIVEN, TURNED_ON, TURNED_OFF };

/* Web pages and word processors set U+2010 to U+2015, or a minus sign, for one hyphen or two. */
static size_t size_of_dash(const char *text)
{
    if (text_starts_with(text, "\u2212") || (text_starts_with(text, "\xe2\x80") && text[2] &&
                                             strchr("\x90\x91\x92\x93\x94\x95", text[2])))
        return strlen("\u2212");
    return *text == '-';
}

static bool is_long_flag(const struct parser *parser, const char *name)
{
    char *flag = must_format("--%.*s", (int)strcspn(name, "="), name);
    bool is_known = !strcmp(flag, "--help");

    for (size_t i = 0; i < parser->option_count; i++)
        is_known |= text_has_word(parser->options[i].flags, flag);
    free(flag);
    return is_known;
}

/* AMD's guide prints flags with one dash, and with typographic ones. Allocated. */
static char *respell(const struct parser *parser, const char *word)
{
    const char *at = word;

    while (size_of_dash(at))
        at += size_of_dash(at);

    bool is_typographic = strspn(word, "-") != (size_t)(at - word);
    if (at == word)
        return must_strdup(word);

    char *name = must_calloc(strlen(at) + 1, 1);
    size_t size = 0;
    for (; *at && *at != '='; at += MAX(size_of_dash(at), 1))
        name[size++] = (char)(size_of_dash(at) ? '-' : *at);
    memcpy(name + size, at, strlen(at) + 1);

    bool is_long = is_typographic ? size != 1 : word[1] == '-' || is_long_flag(parser, name);
    char *spelt = must_format("%s%s", is_long ? "--" : "-", name);

    free(name);
    return spelt;
}

static int take_formats(const struct parser *parser, struct counters_request *request)
{
    static const char choices[] = "json pftrace otf2 rocpd";
    char *all = text_join(&parser->values, ",");
    text_vec formats = text_split(all, ", ");
    int status = 0;

    vec_each (format, &formats) {
        if (!strcasecmp(*format, "csv"))
            status = error_set(ENOTSUP,
                               "%s csv is not supported; query the rocpd database with "
                               "sqlite3 -csv, or use json",
                               parser->flag);
        else if (!text_has_word(choices, *format))
            status = error_set(EINVAL, "%s cannot be '%s'%s; give json, pftrace, otf2 or rocpd",
                               parser->flag, *format, text_suggest(*format, choices));
    }
    request->wants_json |= text_has_word(all, "json");
    request->wants_pftrace |= text_has_word(all, "pftrace");
    request->wants_otf2 |= text_has_word(all, "otf2");
    request->wants_rocpd |= text_has_word(all, "rocpd");
    text_vec_free(&formats);
    free(all);
    return status;
}

static int take_option(const struct parser *parser, struct settings *settings,
                       struct counters_request *request, enum choice choices[])
{
    if (parser->index >= ARRAY_SIZE(flags))
        return error_set(ENOTSUP, "rocprofv3's %s is not supported; %s", parser->flag,
                         parser->options[parser->index].help);

    const struct flag *flag = &flags[parser->index];
    bool is_on = false;
    int status = flag->option.value_name ? 0 : options_take_boolean(parser, &is_on);

    switch (flag->action) {
    case SET:
        if (flag->option.extra && settings->values[flag->setting].source == FROM_FLAG)
            return error_set(EINVAL,
                             "%s is given twice, but the program is run only once; list "
                             "the counters after one %s, or make a run for each",
                             parser->flag, parser->flag);
        status = status ? status : run_flags_take_setting(parser, settings, flag->setting);
        if (!status && flag->option.extra && !*setting_text(settings, flag->setting))
            return error_set(EINVAL, "%s names no counter; %s -L lists them", parser->flag,
                             parser->command);
        return status;
    case FORMAT:
        return take_formats(parser, request);
    case FOLDER:
    case NAME:
        *(flag->action == NAME ? &request->name : &request->folder) = parser->value;
        return *parser->value ? 0 : error_set(EINVAL, "%s is empty; give a name", parser->flag);
    default:
        request->wants_list |= is_on && flag->action == LIST;
        request->wants_version |= is_on && flag->action == VERSION;
        choices[parser->index] = is_on ? TURNED_ON : TURNED_OFF;
        return status;
    }
}

/* The narrowest flag that speaks of it decides, so `--sys-trace --hsa-trace=false` leaves HSA out.
 */
static enum choice choice_of(const char *domain, const enum choice choices[])
{
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        if (choices[i] && text_has_word(flags[i].domains, domain))
            return choices[i];
    return NOT_GIVEN;
}

static bool is_traced(const char *domain, const enum choice choices[])
{
    if (!strcmp(domain, "hip_api"))
        return choice_of("hip_runtime_api", choices) == TURNED_ON &&
               choice_of("hip_compiler_api", choices) == TURNED_ON;
    return choice_of(domain, choices) == TURNED_ON;
}

/* Counts are given to kernels, so counters need those traced. */
static int choose_domains(struct settings *settings, const enum choice choices[])
{
    bool counts = *setting_text(settings, SETTING_ROCM_EVENTS) ||
                  *setting_text(settings, SETTING_ROCM_SPM_EVENTS);
    text_vec all = text_split(RUNTIME " hip_compiler_api hip_api " HSA, " "), chosen = {0};

    vec_each (domain, &all)
        if (is_traced(*domain, choices) || (counts && !strcmp(*domain, "kernel_dispatch")))
            vec_push(&chosen, *domain);

    char *list = text_join(&chosen, ",");
    int status = chosen.count ? settings_set(settings, SETTING_ROCM_DOMAINS, list,
                                             (struct origin){FROM_FLAG, "the tracing flags"})
                              : 0;
    free(list);
    vec_free(&chosen);
    text_vec_free(&all);
    return status;
}

int counters_flags_parse(char **words, struct settings *settings, struct counters_request *request)
{
    enum choice choices[ARRAY_SIZE(flags)] = {0};
    VEC(struct option) options = {0};
    int parsed = PARSED_END, status = 0;

    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        vec_push(&options, flags[i].option);
    for (const struct refusal *refusal = counters_refusals; refusal->flags; refusal++)
        vec_push(&options, (struct option){refusal->flags, .help = refusal->instead});

    struct parser parser = {request->command, options.items, .option_count = options.count};
    for (bool is_over = false; *words && !is_over; words++) {
        vec_push(&request->spelt, respell(&parser, *words));
        is_over = !strcmp(*vec_last(&request->spelt), "--");
    }
    vec_push(&request->spelt, NULL);
    request->program = words;
    parser.words = request->spelt.items;
    while (!status && (parsed = options_next(&parser)) == PARSED_OPTION)
        status = take_option(&parser, settings, request, choices);
    if (parsed == PARSED_WORD)
        status = error_set(EINVAL,
                           "no option takes '%.80s'; put -- before the program, as in %s "
                           "--kernel-trace -- ./app",
                           *parser.words, request->command);
    request->wants_help = parsed == PARSED_HELP;
    vec_free(&parser.values);
    vec_free(&options);
    status = status ? status : MIN(parsed, 0);
    return status ? status : choose_domains(settings, choices);
}

void counters_flags_print_help(const char *command)
{
    printf("Counts and traces a program's GPU work, with the flags and files of rocprofv3.\n\n"
           "usage: %s [options] -- PROGRAM [arguments]\n\n",
           command);
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        options_print(&flags[i].option, NULL);
    printf("\nAny other flag of rocprofv3 is refused, with what to use in its place.\n\n"
           "  %s --pmc SQ_WAVES --output-format json -- ./app\n"
           "  %s --spm dram__bytes_read --output-format json pftrace -- ./app\n",
           command, command);
}
