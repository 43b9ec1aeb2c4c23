#include "recorder/counter_names.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

void counter_obstruct(struct counter_obstacle *obstacle, const char *fix, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(obstacle->why, sizeof(obstacle->why), format, args);
    va_end(args);
    obstacle->fix = fix;
}

#ifdef SONDE_HAS_PAPI
#include <papi.h>
#include <perfmon/pfmlib_perf_event.h>

#define COMPONENT_MARK ":::"
#define INSTALL_FIX "install PAPI, or add its lib folder to LD_LIBRARY_PATH"
#define OTHER_EVENT_FIX "choose one that sonde avail -H shows as available"

#define PAPI_FUNCTIONS(X) X(PAPI_library_init) X(PAPI_enum_event) X(PAPI_get_event_info)
#define PFM_FUNCTIONS(X) \
    X(pfm_initialize) \
    X(pfm_terminate) \
    X(pfm_strerror) \
    X(pfm_find_event) \
    X(pfm_get_pmu_info) X(pfm_get_event_next) X(pfm_get_event_info) X(pfm_get_os_event_encoding)
#define DECLARE(name) __typeof__(name) *(name);
#define FIND(name) &&(loaded.name = dlsym(library, #name))

static struct {
    PAPI_FUNCTIONS(DECLARE)
    PFM_FUNCTIONS(DECLARE)
    bool has_papi, has_pfm;
} loaded;

static bool load_pfm(struct counter_obstacle *obstacle)
{
    if (!loaded.has_pfm) {
        void *library = dlopen("libpfm.so.4", RTLD_NOW);

        loaded.has_pfm = library PFM_FUNCTIONS(FIND);
    }
    if (!loaded.has_pfm) {
        counter_obstruct(obstacle, INSTALL_FIX, "cannot load PAPI's libpfm: %s", dlerror());
        return false;
    }

    /* Each time, since PAPI shuts it down on a CPU that it does not know. */
    int status = loaded.pfm_initialize();
    if (status)
        counter_obstruct(obstacle, INSTALL_FIX, "libpfm does not start: %s",
                         loaded.pfm_strerror(status));
    return !status;
}

/* Its structures change between releases, so only that of the header will do. */
static bool load_papi(struct counter_obstacle *obstacle)
{
    char name[32];

    if (loaded.has_papi)
        return true;
    snprintf(name, sizeof(name), "libpapi.so.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
             PAPI_VERSION_MINOR(PAPI_VERSION));

    void *library = dlopen(name, RTLD_NOW);
    if (!(library PAPI_FUNCTIONS(FIND))) {
        counter_obstruct(obstacle, INSTALL_FIX, "cannot load PAPI: %s", dlerror());
        return false;
    }

    int version = loaded.PAPI_library_init(PAPI_VER_CURRENT);
    loaded.has_papi = version == PAPI_VER_CURRENT;
    if (!loaded.has_papi)
        counter_obstruct(obstacle, "see what papi_component_avail says",
                         "PAPI does not start (its error %d)", version);
    return loaded.has_papi;
}

bool counter_names_load(struct counter_obstacle *obstacle)
{
    return load_papi(obstacle) && load_pfm(obstacle);
}

/* Start with a `code` of 0. */
static bool next_preset(int *code, PAPI_event_info_t *info)
{
    int step = *code ? PAPI_ENUM_EVENTS : PAPI_ENUM_FIRST;

    *code |= PAPI_PRESET_MASK;
    return loaded.PAPI_enum_event(code, step) == PAPI_OK &&
           loaded.PAPI_get_event_info(*code, info) == PAPI_OK;
}

static void list_native(text_vec *names)
{
    for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {0};

        if (loaded.pfm_get_pmu_info((pfm_pmu_t)id, &pmu) || !pmu.is_present)
            continue;
        for (int at = pmu.first_event; at >= 0; at = loaded.pfm_get_event_next(at)) {
            pfm_event_info_t event = {0};

            if (!loaded.pfm_get_event_info(at, PFM_OS_PERF_EVENT_EXT, &event))
                vec_push(names, must_format("%s::%s", pmu.name, event.name));
        }
    }
}

void counter_names_list(text_vec *names)
{
    struct counter_obstacle ignored;
    PAPI_event_info_t info;

    for (int code = 0; load_papi(&ignored) && next_preset(&code, &info);)
        vec_push(names, must_strdup(info.symbol));
    if (load_pfm(&ignored))
        list_native(names);
}

static int refuse_name(const char *name)
{
    const char *after_pmu = strstr(name, "::");
    const char *qualifiers = strchrnul(after_pmu ? after_pmu + 2 : name, ':');
    char *bare = must_memdup(name, (size_t)(qualifiers - name));
    text_vec names = {0};

    counter_names_list(&names);
    vec_each (known, &names) {
        const char *mark = after_pmu ? NULL : strstr(*known, "::");

        if (mark)
            memmove(*known, mark + 2, strlen(mark + 2) + 1);
    }

    char *choices = text_join(&names, " ");
    int status = error_set(ENOENT, "unknown event %s%s; sonde avail -H lists them", name,
                           text_suggest(bare, choices));
    free(choices);
    free(bare);
    text_vec_free(&names);
    return status;
}

static bool is_of_another_cpu(const char *name)
{
    loaded.pfm_terminate();
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);

    bool is_known = !loaded.pfm_initialize() && loaded.pfm_find_event(name) >= 0;
    loaded.pfm_terminate();
    setenv("LIBPFM_ENCODE_INACTIVE", "0", 1);
    return is_known;
}

static enum wire_reading reading_of(const struct perf_event_attr *attributes)
{
    if (attributes->type != PERF_TYPE_SOFTWARE)
        return attributes->type == PERF_TYPE_TRACEPOINT ? READ_BY_RING : READ_BY_REGISTER;
    if (attributes->config == PERF_COUNT_SW_CPU_CLOCK ||
        attributes->config == PERF_COUNT_SW_TASK_CLOCK)
        return READ_BY_CPU_CLOCK;
    return attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ? READ_BY_SWITCHES : READ_BY_RING;
}

/* Counted in user mode alone, these would always be 0. */
static bool happens_in_kernel(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_TRACEPOINT ||
           (attributes->type == PERF_TYPE_SOFTWARE &&
            (attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             attributes->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
             attributes->config > PERF_COUNT_SW_DUMMY));
}

static struct wire_perf_event event_of(const struct perf_event_attr *attributes)
{
    return (struct wire_perf_event){
        .config = attributes->config,
        .config1 = attributes->config1,
        .config2 = attributes->config2,
        .type = attributes->type,
        .reading = reading_of(attributes),
        .exclude_user = attributes->exclude_user,
        .exclude_kernel = attributes->exclude_kernel && !happens_in_kernel(attributes),
        .exclude_hv = attributes->exclude_hv,
        .exclude_host = attributes->exclude_host,
        .exclude_guest = attributes->exclude_guest,
        .exclusive = attributes->exclusive,
        .pinned = attributes->pinned,
    };
}

/* Adds a term. As in PAPI, it counts user mode unless its qualifiers say otherwise. */
static int add_native(const char *name, struct counter_definition *definition)
{
    struct perf_event_attr attributes = {0};
    pfm_perf_encode_arg_t encoding = {.attr = &attributes, .cpu = -1};
    pfm_event_info_t info = {0};

    if (!load_pfm(&definition->obstacle))
        return 0;

    int status = loaded.pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &encoding);
    if (status == PFM_ERR_NOTFOUND && !is_of_another_cpu(name))
        return refuse_name(name);
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_NOTSUPP) {
        counter_obstruct(&definition->obstacle, OTHER_EVENT_FIX, "this CPU has no such event");
        return 0;
    }
    if (status)
        return error_set(EINVAL, "event %s: %s; papi_native_avail lists its qualifiers", name,
                         loaded.pfm_strerror(status));
    if (attributes.sample_period || encoding.cpu >= 0)
        return error_set(EINVAL, "event %s: each thread counts for itself, so leave out %s", name,
                         encoding.cpu >= 0 ? ":cpu" : ":period and :freq");
    definition->terms[definition->term_count++] = event_of(&attributes);
    if (!*definition->description &&
        !loaded.pfm_get_event_info(encoding.idx, PFM_OS_PERF_EVENT_EXT, &info) && info.desc)
        snprintf(definition->description, sizeof(definition->description), "%s", info.desc);
    return 0;
}

static int define_preset(const char *name, struct counter_definition *definition)
{
    struct counter_obstacle *obstacle = &definition->obstacle;
    PAPI_event_info_t info;
    int code = 0;

    if (!load_papi(obstacle))
        return 0;
    do {
        if (!next_preset(&code, &info))
            return refuse_name(name);
    } while (strcasecmp(info.symbol, name) != 0);
    snprintf(definition->description, sizeof(definition->description), "%.127s", info.long_descr);
    if (!info.count)
        counter_obstruct(obstacle, OTHER_EVENT_FIX, "PAPI does not define it for this CPU");
    else if (!counter_formula_weigh(info.derived, info.postfix, info.count, definition->weights))
        counter_obstruct(obstacle, "count its parts, which papi_avail -d names",
                         "it is a rate or a ratio, which does not add up over regions");
    for (size_t i = 0; i < info.count && !*obstacle->why; i++)
        if (add_native(info.name[i], definition))
            counter_obstruct(obstacle, OTHER_EVENT_FIX, "%s", error_message());
    return 0;
}

int counter_define(const char *name, struct counter_definition *definition)
{
    const char *mark = strstr(name, COMPONENT_MARK);

    *definition = (struct counter_definition){.weights = {1}};
    if (text_starts_with(name, "perf_event" COMPONENT_MARK))
        return add_native(mark + strlen(COMPONENT_MARK), definition);
    if (!mark)
        return strncasecmp(name, "PAPI_", strlen("PAPI_")) ? add_native(name, definition)
                                                           : define_preset(name, definition);
    counter_obstruct(&definition->obstacle, OTHER_EVENT_FIX,
                     "of PAPI's components Sonde counts only perf_event and net, not %.*s",
                     (int)(mark - name), name);
    return 0;
}

#else

bool counter_names_load(struct counter_obstacle *obstacle)
{
    counter_obstruct(obstacle, "install the headers of PAPI and libpfm, and build Sonde again",
                     "Sonde was built without PAPI");
    return false;
}

int counter_define(const char *name, struct counter_definition *definition)
{
    (void)name;
    *definition = (struct counter_definition){0};
    counter_names_load(&definition->obstacle);
    return 0;
}

void counter_names_list(text_vec *names)
{
    (void)names;
}

#endif
