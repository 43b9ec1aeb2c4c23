#include "export/metadata.h"

#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "export/timemory/timemory.h"
#include "settings/config.h"
#include "settings/source_file.h"

static const char *cpu_value(const char *cpuinfo, const char *key)
{
    const char *line = strstr(cpuinfo, key), *value = line ? strstr(line, ": ") : NULL;

    return value ? value + 2 : "";
}

static json_t *cpu_fact(const char *cpuinfo, const char *key)
{
    const char *value = cpu_value(cpuinfo, key);

    return *value ? json_stringn(value, strcspn(value, "\n")) : json_null();
}

static long cpu_number(const char *cpuinfo, const char *key)
{
    return strtol(cpu_value(cpuinfo, key), NULL, 10);
}

static json_t *count_or_null(long count)
{
    return count > 0 ? json_integer(count) : json_null();
}

static json_t *system_fact(int name)
{
    return count_or_null(sysconf(name));
}

static json_t *machine_info(void)
{
    static const char *const variables[] = {"USER", "HOME", "PWD", "SHELL"};
    char cpuinfo[8192];

    file_read_text(cpuinfo, sizeof(cpuinfo), "/proc/cpuinfo");

    json_t *info = json_pack(
        "{s:o?, s:o?, s:o?, s:o, s:o, s:o, s:o, s:s}", "CPU_MODEL", cpu_fact(cpuinfo, "model name"),
        "CPU_VENDOR", cpu_fact(cpuinfo, "vendor_id"), "CPU_FEATURES", cpu_fact(cpuinfo, "\nflags"),
        "HW_CONCURRENCY", system_fact(_SC_NPROCESSORS_ONLN), "HW_L1_CACHE_SIZE",
        system_fact(_SC_LEVEL1_DCACHE_SIZE), "HW_L2_CACHE_SIZE", system_fact(_SC_LEVEL2_CACHE_SIZE),
        "HW_L3_CACHE_SIZE", system_fact(_SC_LEVEL3_CACHE_SIZE), "SONDE_VERSION", SONDE_VERSION);
    long siblings = cpu_number(cpuinfo, "siblings");
    json_object_set_new(info, "CPU_FREQUENCY", count_or_null(cpu_number(cpuinfo, "cpu MHz")));
    json_object_set_new(info, "HW_PHYSICAL_CPU",
                        count_or_null(siblings > 0 ? sysconf(_SC_NPROCESSORS_ONLN) *
                                                         cpu_number(cpuinfo, "cpu cores") / siblings
                                                   : 0));
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        json_object_set_new(info, variables[i],
                            getenv(variables[i]) ? source_json_text(getenv(variables[i]))
                                                 : json_null());
    return info;
}

static json_t *masked_environment(void)
{
    json_t *list = json_array();

    for (char **entry = environ; *entry; entry++) {
        char *name = must_memdup(*entry, strcspn(*entry, "="));
        const char *value = *entry + strlen(name) + ((*entry)[strlen(name)] == '=');
        byte_vec masked = secrets_mask(value, strlen(value) + 1);

        json_array_append_new(
            list, json_pack("{s:o, s:o}", "key", source_json_text(name), "value",
                            source_json_text(secret_is_named(name) ? SECRET_MASK
                                                                   : (char *)masked.items)));
        vec_free(&masked);
        free(name);
    }
    return list;
}

static const char *kind_of(const char *file)
{
    if (text_ends_with(file, ".json"))
        return "json";
    if (text_ends_with(file, ".db"))
        return "rocpd";
    /* A trace may have any name. */
    return text_ends_with(file, ".txt") || text_ends_with(file, ".folded") ||
                   text_ends_with(file, ".html")
               ? "text"
               : "protobuf";
}

static json_t *outputs_of(const text_vec *files)
{
    json_t *outputs = json_pack("{s:[], s:[], s:[], s:[]}", "json", "text", "protobuf", "rocpd");

    vec_each (file, files) {
        json_array_append_new(json_object_get(outputs, kind_of(*file)),
                              json_pack("{s:o, s:[o]}", "key", source_json_text(basename(*file)),
                                        "value", source_json_text(*file)));
    }
    return outputs;
}

json_t *metadata_of_launcher(const struct settings *settings)
{
    return json_pack("{s:o, s:o, s:o}", "info", machine_info(), "settings",
                     config_as_json(settings), "environment", masked_environment());
}

/* Takes the value. */
static void write_under(FILE *out, const char *key, json_t *value)
{
    json_t *root = json_pack("{s:{s:o}}", "rocprofiler-systems", key, value);

    json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(root);
}

/* A new reference; an empty object if there is no such member. */
static json_t *object_in(json_t *object, const char *key)
{
    json_t *member = json_object_get(object, key);

    return json_is_object(member) ? json_incref(member) : json_object();
}

void export_metadata(const struct run *run, const struct launch *launch, json_t *launcher,
                     const text_vec *files, FILE *out)
{
    time_t start = (time_t)((run->start_realtime_ns + (launch ? launch->start : 0)) / NS_PER_S);
    json_t *info = object_in(launcher, "info"), *values = object_in(launcher, "settings");
    json_t *command = json_array();
    char date[32], clock[32];

    strftime(date, sizeof(date), "%F", localtime(&start));
    strftime(clock, sizeof(clock), "%T", localtime(&start));
    json_object_set_new(info, "LAUNCH_DATE", json_string(date));
    json_object_set_new(info, "LAUNCH_TIME", json_string(clock));
    if (launch)
        vec_each (word, &launch->command)
            json_array_append_new(command, source_json_text(*word));
    json_object_set_new(values, "command_line", command);
    write_under(out, "metadata",
                json_pack("{s:o, s:o, s:O?, s:o}", "info", info, "settings", values, "environment",
                          json_object_get(launcher, "environment"), "output", outputs_of(files)));
}

static void add_name(json_t *names, const char *name)
{
    char *valid = text_as_utf8(name);

    json_object_set_new(names, valid, json_pack("[I]", (json_int_t)timemory_hash(name)));
    free(valid);
}

void export_functions(const struct profile *profile, FILE *out)
{
    json_t *names = json_object();

    vec_each (process, &profile->run->processes)
        add_name(names, run_executable_of(process));
    vec_each (region, &profile->regions)
        add_name(names, region->label->name);
    vec_each (total, &profile->functions)
        add_name(names, total->function->name);
    write_under(out, "functions", names);
}
