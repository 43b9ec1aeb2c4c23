/* sonde doctor: finds out what works here by trying it, and says how to mend what does not. */
#include "cli/doctor.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/spill.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "export/otf2.h"
#include "recorder/counter_probe.h"
#include "recorder/install.h"
#include "recorder/metrics.h"
#include "recorder/procfs.h"
#include "settings/resolve.h"

#define SELF_TEST_WORD "--self-test-workload"
#define SELF_TEST_NS (100 * NS_PER_MS)

void doctor_say(bool works, const char *subject, const char *fix, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *raw = must_vformat(format, args), *text = text_for_terminal(raw);
    va_end(args);
    printf("%-4s %-16s %s\n", works ? "ok" : "no", subject, text);
    if (!works && fix)
        printf("%-21s fix: %s\n", "", fix);
    free(raw);
    free(text);
}

/* What the self-test profiles. Starting the GPU's driver makes it load our plug-in. */
static int run_workload(void)
{
    void *driver = install_has_nvidia_driver() ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
    int (*start_driver)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
    uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + SELF_TEST_NS;

    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        ;
    return start_driver && !start_driver(0) ? 0 : 1;
}

/* Gives the workload's exit status, or -1. */
static int record_workload(char *folder, char *flag, char *word, char *detail)
{
    char self[PATH_MAX] = "";
    int status = -1;
    pid_t pid = readlink("/proc/self/exe", self, sizeof(self) - 1) > 0 ? fork() : -1;

    if (pid == 0) {
        execv(self, (char *[]){self, "run", "-o", folder, "--output-format", "none", flag,
                               "--job-id", folder, "--", self, "doctor", word, detail, NULL});
        _exit(127);
    }
    return pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                           : -1;
}

void self_test_run(struct self_test *test, char *flag, char *word, char *detail)
{
    *test = (struct self_test){.folder = must_format("%s/sonde-doctor-XXXXXX", spill_folder())};
    fflush(stdout);
    test->status = mkdtemp(test->folder) ? record_workload(test->folder, flag, word, detail) : -1;
    test->is_open =
        test->status >= 0 && test->status < EXIT_TROUBLE && !run_open(&test->run, test->folder);
    if (test->is_open)
        profile_build(&test->profile, &test->run, &SELECT_ALL);
    else
        test->run = (struct run){0};
}

void self_test_free(struct self_test *test)
{
    if (test->is_open) {
        profile_free(&test->profile);
        run_close(&test->run);
    }
    folder_remove(test->folder);
    free(test->folder);
}

static void check_gpu(const struct run *run, bool driver_started)
{
    const char *subject = "NVIDIA GPU";

    vec_each (note, &run->notes) {
        if (text_starts_with(note->what, subject)) {
            doctor_say(false, subject, note->fix, "%s", note->why);
            return;
        }
    }
    if (!install_has_nvidia_driver())
        doctor_say(false, subject, NULL, "no driver here; CPU profiling does not need one");
    else
        doctor_say(driver_started, subject, "check nvidia-smi and CUDA_VISIBLE_DEVICES",
                   driver_started ? "the driver and CUPTI start" : "the driver does not start");
}

static bool check_by_profiling(void)
{
    struct self_test test;

    self_test_run(&test, "--cpu=250", SELF_TEST_WORD, NULL);

    const struct health *health = &test.profile.health;
    bool works = health->samples > health->stacks_truncated;
    doctor_say(
        works, "sampling", "see any message above; TMPDIR must be writable, and ulimit -i above 0",
        "a test run gave %s samples, %s with whole stacks", text_of_count(health->samples).text,
        text_of_count(health->samples - health->stacks_truncated).text);
    if (test.is_open)
        check_gpu(&test.run, test.status == 0);
    self_test_free(&test);
    return works;
}

static void check_perf_events(void)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = PERF_ATTR_SIZE_VER0,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .disabled = 1,
                                         .exclude_kernel = 1};
    long fd = SYS(SYS_perf_event_open, &attributes, 0, -1, -1, 0);

    if (fd >= 0)
        doctor_say(!close((int)fd), "perf events", NULL, "allowed, so --cpu can go up to %.0f Hz",
                   settings_table[SETTING_SAMPLING_FREQ].most);
    else
        doctor_say(false, "perf events",
                   "set kernel.perf_event_paranoid to 2 or less, or allow perf_event_open in the "
                   "container",
                   "%s, so sampling stops at %.0f Hz", strerror((int)-fd),
                   1e9 / (double)timebase_kernel_tick_ns());
}

static void check_counter(const char *subject, const char *name)
{
    struct counter_definition definition;

    if (counter_define(name, &definition))
        counter_obstruct(&definition.obstacle, NULL, "%s", error_message());
    counter_probe_alone(&definition, 0);
    if (*definition.obstacle.why)
        doctor_say(false, subject, definition.obstacle.fix, "%s", definition.obstacle.why);
    else
        doctor_say(true, subject, NULL, "%s can be counted", name);
}

static void check_counters(void)
{
    struct counter_obstacle obstacle = {0};
    bool has_papi = counter_names_load(&obstacle);

    doctor_say(has_papi, "PAPI", obstacle.fix, "%s",
               has_papi ? "loads, with libpfm" : obstacle.why);
    if (!has_papi)
        return;
    check_counter("software events", "perf::PAGE-FAULTS");
    check_counter("hardware events", "perf::INSTRUCTIONS");
}

static void check_otf2(void)
{
    bool loads = !otf2_load();

    doctor_say(loads, "OTF2 export", NULL, "%s", loads ? "libotf2 loads" : error_message());
}

static void check_machine(const struct settings *settings)
{
    double megahertz = metrics_cpu_frequency(setting_text(settings, SETTING_SYSFS_ROOT), 0);
    bool is_steady = timebase_cycle_counter_is_steady();

    check_perf_events();
    doctor_say(is_steady, "cycle counter", NULL,
               is_steady ? "steady, so events take the fast path"
                         : "not trusted by the kernel, so events use the slower clock_gettime");
    doctor_say(procfs_is_ours(), "process metrics", "mount /proc for this pid namespace",
               "from /proc");
    doctor_say(megahertz > 0, "CPU frequency", METRICS_NO_FREQUENCY_FIX, "%s",
               megahertz > 0 ? "from cpufreq" : METRICS_NO_FREQUENCY_WHY);
}

int command_doctor(char **words)
{
    static struct wire_settings wire;
    struct settings settings;

    if (words[0] && !strcmp(words[0], SELF_TEST_WORD))
        return run_workload();
    if (words[0] && words[1] && !strcmp(words[0], DOCTOR_GPU_WORKLOAD))
        return doctor_run_gpu_workload(words[1]);

    bool is_for_gpus = words[0] && !strcmp(words[0], "--gpu");
    words += is_for_gpus;
    if (words[0] && (!strcmp(words[0], "--help") || !strcmp(words[0], "-h"))) {
        puts("usage: sonde doctor [--gpu]\n\nSays what works on this machine, and how to mend what "
             "does not.\n"
             "Exits with 1 if programs cannot be profiled at all.\n\n"
             "  --gpu  test the GPUs instead: their sensors, and tracing and counting a little "
             "work.\n"
             "         Exits with 1 if there is none, or if its work is not traced.");
        return 0;
    }
    if (words[0]) {
        error_describe("unknown option %s; sonde doctor takes only --gpu", words[0]);
        return complain();
    }
    printf("sonde " SONDE_VERSION ", glibc %s\n", gnu_get_libc_version());
    settings_init(&settings, false);

    bool works = !settings_gather(&settings, NULL, &(struct preset){0}) &&
                 !install_resolve_settings(&settings, &wire);
    doctor_say(works, "installation", NULL, "%s", works ? wire.library_folder : error_message());
    if (is_for_gpus) {
        works &= doctor_check_gpus(&settings);
    } else {
        works = works && check_by_profiling();
        check_machine(&settings);
        check_counters();
        check_otf2();
    }
    settings_free(&settings);
    return works ? 0 : 1;
}
