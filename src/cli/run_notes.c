#include "cli/run_notes.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "binary/patch/choice.h"
#include "recorder/counting_plan.h"
#include "recorder/install.h"
#include "recorder/rocm_sdk.h"
#include "settings/gaps.h"

static void print_preset(const struct settings *settings, const struct preset *preset)
{
    static const struct {
        const char *label;
        enum setting_id id;
    } headlines[] = {{"Tracing", SETTING_TRACE},
                     {"Profiling", SETTING_PROFILE},
                     {"CPU Sampling", SETTING_USE_SAMPLING}};

    text_print_line(stderr, "Preset: %s", *preset->name ? preset->name : preset->path);
    text_print_line(stderr, "  %s", preset->description);
    for (size_t i = 0; i < ARRAY_SIZE(headlines); i++)
        text_print_line(stderr, "  %s: %s", headlines[i].label,
                        setting_is_on(settings, headlines[i].id) ? "ON" : "OFF");
}

static void warn_of_gaps(const struct settings *settings)
{
    gap_vec gaps = gaps_find(settings);

    vec_each (gap, &gaps) {
        char *list = text_join(&gap->askers, ", ");

        text_print_line(stderr, "sonde: warning: not supported, so left out: %s (%s)", gap->what,
                        list);
        free(list);
    }
    gaps_free(&gaps);
}

static bool is_set_by(const struct settings *settings, enum setting_id id, const char *flags)
{
    return text_has_word(flags, settings->values[id].origin);
}

/* Files and presets tune what is off for the day that it is on; a flag or a variable is for now. */
static bool tunes_this_run(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].source >= FROM_ENVIRONMENT && setting_is_changed(settings, id) &&
           (settings_table[id].type != TYPE_BOOLEAN || setting_is_on(settings, id)) &&
           /* A rewritten program has a budget too. */
           id != SETTING_BUDGET && !settings_table[id].no_need &&
           !is_set_by(settings, id, "-w --wait -d --duration");
}

/* Names a setting of the topic that can do nothing while its switch is off. */
static void note_idle(const struct settings *settings, const char *topic, enum setting_id master,
                      const char *flag)
{
    for (enum setting_id id = 0; id < SETTING_COUNT && !setting_is_on(settings, master); id++) {
        if (!strcmp(settings_table[id].topic, topic) && tunes_this_run(settings, id)) {
            text_print_line(stderr, "sonde: note: %s is set, but %s is off; %s turns it on",
                            settings_table[id].name, settings_table[master].name, flag);
            return;
        }
    }
}

static void advise_on_domain_flags(const struct settings *settings, const struct preset *preset)
{
    bool cpu = is_set_by(settings, SETTING_USE_SAMPLING, "--cpu"),
         gpu = is_set_by(settings, SETTING_USE_AMD_SMI, "--gpu"),
         rocm = is_set_by(settings, SETTING_USE_ROCM, "--rocm --cuda"),
         parallel = is_set_by(settings, SETTING_USE_MPIP, "--parallel");

    if (cpu && preset->path)
        fputs("sonde: note: --cpu overrides what the preset says about sampling\n", stderr);
    if (rocm && !gpu)
        fputs("sonde: note: --rocm chooses what is traced on GPUs; --gpu is for their metrics\n",
              stderr);
    if (parallel && !rocm)
        fputs("sonde: note: --parallel leaves GPU tracing as it is; --rocm chooses that\n", stderr);
    if (cpu + gpu + rocm + parallel >= 3 && !preset->path)
        fputs("sonde: note: one preset may do for these domain flags; see --list-presets\n",
              stderr);
}

static void note_missing_gpu_libraries(const struct settings *settings)
{
    if (!setting_is_on(settings, SETTING_USE_ROCM))
        return;

    const struct rocm_sdk *sdk = rocm_sdk_find();
    if (sdk->failure)
        text_print_line(stderr,
                        "sonde: warning: no AMD GPU work will be traced, as rocprofiler-sdk does "
                        "not load (%s); put ROCm's lib folder in LD_LIBRARY_PATH",
                        sdk->failure);
    else if (!sdk->path && !access("/dev/kfd", F_OK))
        fputs("sonde: note: no AMD GPU work will be traced: there is no rocprofiler-sdk; install "
              "it, or set ROCM_PATH\n",
              stderr);
    else if (!sdk->path && !install_has_nvidia_driver() &&
             settings->values[SETTING_USE_ROCM].source >= FROM_PRESET)
        fputs("sonde: note: no GPU work will be traced: there is no NVIDIA driver, and no "
              "rocprofiler-sdk for AMD GPUs\n",
              stderr);
}

static void note_rounded_interval(const struct settings *settings)
{
    uint64_t cycles = (uint64_t)setting_number(settings, SETTING_ROCM_SPM_SAMPLE_INTERVAL);

    if (*setting_text(settings, SETTING_ROCM_SPM_EVENTS) && cycles &&
        setting_lists(settings, SETTING_ROCM_SPM_SAMPLE_INTERVAL_UNIT, "sclk_cycles") &&
        counting_round_cycles(cycles) != cycles)
        text_print_line(stderr,
                        "sonde: note: the interval of %" PRIu64 " cycles becomes %" PRIu64
                        ", the nearest multiple of 32",
                        cycles, counting_round_cycles(cycles));
}

void run_notes_print_welcome(const struct welcome *welcome, bool is_quiet)
{
    text_vec warnings = text_split(is_quiet ? "" : welcome->warnings, "\n");

    vec_each (warning, &warnings)
        text_print_line(stderr, "sonde: warning: %s", *warning);
    text_vec_free(&warnings);
    if (welcome->may_reboot)
        fputs(
            "sonde: warning: SPM is a beta feature, and AMD warns that it can reboot the machine\n",
            stderr);
}

void run_notes_print(const struct settings *settings, const struct preset *preset)
{
    double verbosity = setting_number(settings, SETTING_VERBOSE);

    if (verbosity >= 1 && preset->path)
        print_preset(settings, preset);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (verbosity >= 2 || (verbosity >= 1 && setting_was_given(settings, id)))
            text_print_line(stderr, "%s_%s=%s (%s)", settings->is_rocprof ? "ROCPROFSYS" : "SONDE",
                            settings_table[id].name, setting_text(settings, id),
                            settings->values[id].origin);
    if (verbosity >= 1)
        advise_on_domain_flags(settings, preset);
    vec_each (message, &settings->unknown)
        text_print_line(stderr, "sonde: warning: %s", *message);
    warn_of_gaps(settings);
    note_idle(settings, "sampling", SETTING_USE_SAMPLING, "--sample");
    if (!choice_is_wanted(settings) && !setting_is_on(settings, SETTING_INSTRUMENT))
        note_idle(settings, "functions", SETTING_FUNCTIONS, "--functions");
    note_idle(settings, "profiling", SETTING_PROFILE, "--profile");
    note_missing_gpu_libraries(settings);
    note_rounded_interval(settings);
}
