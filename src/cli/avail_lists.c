/* The tables and lists that sonde avail prints. */
#include <regex.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/avail.h"
#include "cli/table.h"
#include "export/timemory/components.h"
#include "recorder/counter_list.h"
#include "recorder/gpu_counting.h"
#include "recorder/network.h"
#include "recorder/rocm_sdk.h"
#include "settings/path_keys.h"
#include "settings/preset.h"
#include "settings/vocabulary.h"

#define MOST_COLUMNS 7

/* A table in the making. The first row is the heading, and a NULL in it hides its column. */
struct listing {
    const struct avail_request *request;
    VEC(struct row { char *cells[MOST_COLUMNS]; }) rows;
};

/* Each topic is a category, and stands for these of rocprof-sys too. */
static const char *const topic_categories[][2] = {
    {"general", "core io"},
    {"tracing", "trace perfetto"},
    {"profiling", "profile timemory"},
    {"process", "process_sampling"},
    {"counters", "hardware_counters"},
    {"gpu", "amd_smi"},
    {"parallel", "backend"},
    {"debug", "core debugging"},
    {FILTER_TOPIC, "rocprofiler-sdk"},
};

/* Whether one of the texts matches a pattern, and none matches a negated one. */
static bool passes(const struct avail_request *request, enum avail_option option,
                   const text_vec *texts)
{
    bool is_wanted = false, wants_any = false;

    vec_each (pattern, &request->values[option]) {
        bool negates = **pattern == '~', matches = false;
        regex_t regex;

        if (regcomp(&regex, *pattern + negates,
                    REG_EXTENDED | REG_NOSUB |
                        (request->has[IGNORE_CASE] || option != FILTER ? REG_ICASE : 0)))
            return false;
        vec_each (text, texts)
            matches |= !regexec(&regex, *text, 0, NULL, 0);
        regfree(&regex);
        if (negates && matches)
            return false;
        wants_any |= !negates;
        is_wanted |= matches;
    }
    return is_wanted || !wants_any;
}

/* `categories` are words, each of which gets the kind before it. `description` may be NULL. */
static bool is_kept(const struct avail_request *request, const char *name, const char *description,
                    const char *kind, const char *categories)
{
    text_vec texts = {(char *[]){(char *)name, (char *)description}, description ? 2 : 1, 0};
    text_vec words = text_split(categories, " "), full = {0};

    vec_each (word, &words)
        vec_push(&full, must_format("%s::%s", kind, *word));

    bool kept = passes(request, FILTER, &texts) && passes(request, CATEGORY_FILTER, &full) &&
                passes(request, CATEGORY_COLUMN, &full);
    text_vec_free(&words);
    text_vec_free(&full);
    return kept;
}

static void add_row(struct listing *listing, const char *const cells[MOST_COLUMNS])
{
    struct row row;

    for (size_t i = 0; i < MOST_COLUMNS; i++)
        row.cells[i] = cells[i] ? must_strdup(cells[i]) : NULL;
    vec_push(&listing->rows, row);
}

#define ADD_ROW(listing, ...) add_row(listing, (const char *const[MOST_COLUMNS]){__VA_ARGS__})

static const char *if_asked(const struct avail_request *request, enum avail_option option,
                            const char *text)
{
    return request->has[option] || request->has[ALL] ? text : NULL;
}

static const char *unless_brief(const struct avail_request *request, const char *text)
{
    return request->has[BRIEF] ? NULL : text;
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(((const struct row *)a)->cells[0], ((const struct row *)b)->cells[0]);
}

static struct table_style style_of(const struct avail_request *request)
{
    struct winsize window = {0};

    ioctl(fileno(request->out), TIOCGWINSZ, &window);
    return (struct table_style){
        request->has[CSV] ? avail_value(request, CSV_SEPARATOR, ",") : NULL, request->has[MARKDOWN],
        strtoul(avail_value(request, COLUMN_WIDTH, "0"), NULL, 10),
        request->has[TOTAL_WIDTH] ? strtoul(avail_value(request, TOTAL_WIDTH, "0"), NULL, 10)
                                  : window.ws_col};
}

static void print_and_free(struct listing *listing)
{
    const struct table_style style = style_of(listing->request);
    struct row *heading = listing->rows.items;
    struct table table = {0};

    if (listing->request->has[ALPHABETICAL])
        qsort(heading + 1, listing->rows.count - 1, sizeof(*heading), compare_rows);
    vec_each (row, &listing->rows) {
        for (size_t i = 0; i < MOST_COLUMNS; i++)
            if (heading->cells[i])
                vec_push(&table.cells, row->cells[i]);
        table.columns = row == heading ? table.cells.count : table.columns;
    }
    table_print(&table, &style, listing->request->out);
    vec_free(&table.cells);
    vec_each (row, &listing->rows)
        for (size_t i = 0; i < MOST_COLUMNS; i++)
            free(row->cells[i]);
    vec_free(&listing->rows);
}

static char *expand_if_asked(const struct avail_request *request, const char *text)
{
    char *tag = (char *)avail_value(request, TAG, program_invocation_short_name);
    const struct path_facts facts = {&(text_vec){&tag, 1, 0}, getpid(), -1, time(NULL)};

    return request->has[EXPAND_KEYS] ? path_keys_expand(text, &request->settings, &facts)
                                     : must_strdup(text);
}

static char *name_of(const struct avail_request *request, enum setting_id id)
{
    return must_format("%s_%s", request->settings.is_rocprof ? "ROCPROFSYS" : "SONDE",
                       settings_table[id].name);
}

static char *description_of(const struct setting *setting)
{
    const char *choices = setting->choices ? setting->choices : "";
    char *start = must_format("%s%s%s", setting->help, *choices ? "; from " : "", choices), *whole;

    if (setting->no_need)
        whole = must_format("%s. Not needed: %s", start, setting->no_need);
    else if (setting->working_choices)
        whole = must_format("%s. These work: %s. Unavailable: %s", setting->help,
                            setting->working_choices, setting->needs);
    else
        whole = must_format(setting->needs ? "%s. Unavailable: %s" : "%s", start, setting->needs);
    free(start);
    return whole;
}

static bool is_advanced(const struct setting *setting)
{
    return setting->no_need || !strcmp(setting->topic, FILTER_TOPIC);
}

static char *categories_of(const struct setting *setting)
{
    const char *others = "";

    for (size_t i = 0; i < ARRAY_SIZE(topic_categories); i++)
        others = strcmp(topic_categories[i][0], setting->topic) ? others : topic_categories[i][1];
    return must_format("%s %s%srocprofsys%s", setting->topic, others, *others ? " " : "",
                       is_advanced(setting) ? " advanced" : "");
}

bool avail_keeps_setting(const struct avail_request *request, enum setting_id id)
{
    const struct setting *setting = &settings_table[id];
    char *name = name_of(request, id), *description = description_of(setting),
         *categories = categories_of(setting);
    bool kept =
        (!request->has[AVAILABLE] || !setting->needs || setting->working_choices) &&
        is_kept(request, name, if_asked(request, DESCRIPTION, description), "settings", categories);

    free(name);
    free(description);
    free(categories);
    return kept;
}

static void print_settings(const struct avail_request *request)
{
    static const char *const types[] = {"bool",   "integer", "number", "string",
                                        "choice", "list",    "ranges", "periods"};
    struct listing listing = {.request = request};
    /* A filter is a search, and should find them. */
    bool has_advanced =
        request->has[ADVANCED] || request->has[ALL] || request->values[FILTER].count;

    ADD_ROW(&listing, "ENVIRONMENT VARIABLE", unless_brief(request, "VALUE"),
            unless_brief(request, "DATA TYPE"), if_asked(request, DESCRIPTION, "DESCRIPTION"),
            if_asked(request, CATEGORY_COLUMN, "CATEGORIES"));
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &settings_table[id];
        const char *value = setting_text(&request->settings, id);

        if ((is_advanced(setting) && !has_advanced) || !avail_keeps_setting(request, id))
            continue;

        char *texts[] = {name_of(request, id),
                         id == SETTING_TIME_FORMAT ? must_strdup(value)
                                                   : expand_if_asked(request, value),
                         description_of(setting), categories_of(setting)};
        ADD_ROW(&listing, texts[0], texts[1], types[setting->type], texts[2], texts[3]);
        for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
            free(texts[i]);
    }
    print_and_free(&listing);
}

static void print_components(const struct avail_request *request)
{
    struct listing listing = {.request = request};

    ADD_ROW(&listing, "COMPONENT", unless_brief(request, "AVAILABLE"),
            if_asked(request, TYPE_COLUMN, "VALUE_TYPE"),
            if_asked(request, ID_COLUMN, "STRING_IDS"), if_asked(request, FILE_COLUMN, "FILENAME"),
            if_asked(request, DESCRIPTION, "DESCRIPTION"),
            if_asked(request, CATEGORY_COLUMN, "CATEGORY"));
    for (const struct component *one = components; one < components + component_count; one++) {
        const char *category = one->tree == TREE_REGIONS   ? "regions"
                               : one->tree == TREE_TRAFFIC ? "parallel"
                                                           : "sampling";

        if (is_kept(request, one->id, if_asked(request, DESCRIPTION, one->description), "component",
                    category))
            ADD_ROW(&listing, one->id, "true",
                    component_has_lists(one) ? "list of double" : "double", one->id, one->name,
                    one->description, category);
    }
    print_and_free(&listing);
}

static void add_counter(void *context, const struct counter_listing *counter)
{
    struct listing *listing = context;
    char *description =
        counter->is_available
            ? must_format("%s%s", counter->description,
                          counter->can_overflow ? " (also for overflow sampling)" : "")
            : must_format("%s (unavailable: %s)", counter->description, counter->why_not);

    if ((counter->is_available || !listing->request->has[AVAILABLE]) &&
        is_kept(listing->request, counter->name, description, "hw_counters", "CPU"))
        ADD_ROW(listing, counter->name, "CPU", counter->is_available ? "true" : "false",
                description);
    free(description);
}

static void add_network_counters(struct listing *listing)
{
    network_interfaces interfaces = {0};

    network_read(&interfaces);
    vec_each (interface, &interfaces) {
        for (unsigned column = 0; column < NETWORK_COLUMNS; column++) {
            char *name = network_event_name(interface->name, column),
                 *description = network_description(interface->name, column);

            add_counter(listing,
                        &(struct counter_listing){name, description, .is_available = true});
            free(name);
            free(description);
        }
    }
    vec_free(&interfaces);
}

static void add_gpu_counter(struct listing *listing, const struct counting_gpu *gpu,
                            const struct counter_info *counter)
{
    /* Streaming is the only way in which NVIDIA's GPUs are counted. */
    bool only_streams = gpu->family == &nvidia_counting && !sensor_events_have(counter->name);
    bool is_available = counter->can_stream || !only_streams;
    char *name = must_format("%s:device=%d", counter->name, gpu->index);
    char *description = must_format("%s%s", counter->description,
                                    !is_available ? " (unavailable: it needs several passes)"
                                    : counter->can_stream ? " (also for streaming)"
                                                          : "");

    if ((is_available || !listing->request->has[AVAILABLE]) &&
        is_kept(listing->request, name, description, "hw_counters", "GPU"))
        ADD_ROW(listing, name, "GPU", is_available ? "true" : "false", description);
    free(name);
    free(description);
}

static void add_gpu_counters(struct listing *listing)
{
    struct counting_search search = gpu_counting_search(&listing->request->settings);
    counter_infos counters = {0};

    counting_find(&search);
    vec_each (trouble, &search.troubles)
        text_print_line(stderr, "sonde: warning: %s", *trouble);
    vec_each (gpu, &search.gpus) {
        /* A list can take seconds to make. */
        if (gpu == search.gpus.items || strcmp(gpu->architecture, gpu[-1].architecture) != 0) {
            counters.count = 0;
            if (counting_list(gpu, &counters))
                text_print_line(stderr, "sonde: warning: %s", error_message());
        }
        vec_each (counter, &counters)
            add_gpu_counter(listing, gpu, counter);
    }
    vec_free(&counters);
}

static bool wants_gpu_counters(const struct avail_request *request)
{
    const text_vec category = {(char *[]){"hw_counters::GPU"}, 1, 0};

    return passes(request, CATEGORY_FILTER, &category) &&
           passes(request, CATEGORY_COLUMN, &category);
}

static void print_counters(const struct avail_request *request)
{
    struct listing listing = {.request = request};

    ADD_ROW(&listing, "HARDWARE COUNTER", unless_brief(request, "DEVICE"),
            unless_brief(request, "AVAILABLE"), if_asked(request, DESCRIPTION, "DESCRIPTION"));
    if (counter_list(add_counter, &listing))
        text_print_line(stderr, "sonde: warning: %s", error_message());
    add_network_counters(&listing);
    if (wants_gpu_counters(request))
        add_gpu_counters(&listing);
    print_and_free(&listing);
}

static void print_keys(const struct avail_request *request)
{
    struct listing listing = {.request = request};

    if (!request->has[CSV] && !request->has[MARKDOWN])
        fputs("Output Keys:\n", request->out);
    ADD_ROW(&listing, "KEY", request->has[EXPAND_KEYS] ? "VALUE" : NULL, "DESCRIPTION");
    for (const struct path_key *key = path_keys; key->name; key++) {
        char *value = expand_if_asked(request, key->name);

        ADD_ROW(&listing, key->name, value, key->help);
        free(value);
    }
    print_and_free(&listing);
}

static void print_categories(FILE *out)
{
    text_vec seen = {0};

    fputs("component::regions\ncomponent::sampling\ncomponent::parallel\n"
          "hw_counters::CPU\nhw_counters::GPU\n",
          out);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        char *categories = categories_of(&settings_table[id]);
        text_vec words = text_split(categories, " ");

        vec_each (word, &words) {
            bool is_new = true;

            vec_each (known, &seen)
                is_new &= strcmp(*known, *word) != 0;
            if (is_new) {
                fprintf(out, "settings::%s\n", *word);
                vec_push(&seen, must_strdup(*word));
            }
        }
        text_vec_free(&words);
        free(categories);
    }
    text_vec_free(&seen);
}

static void print_domains(const struct avail_request *request)
{
    text_vec domains = text_split(strchr(DOMAINS, ' '), " ");

    vec_each (domain, &domains)
        if (!request->has[AVAILABLE] ||
            text_has_word(settings_table[SETTING_ROCM_DOMAINS].working_choices, *domain))
            fprintf(request->out, "%s\n", *domain);
    text_vec_free(&domains);
}

static int print_operations(FILE *out, const char *domain)
{
    if (!text_has_word(DOMAINS, domain))
        return error_set(EINVAL, "unknown domain %.80s%s; --list-domains shows them", domain,
                         text_suggest(domain, DOMAINS));
    return rocm_sdk_print_operations(out, domain);
}

static void print_schema(FILE *out)
{
    json_t *schema = preset_schema();

    json_dumpf(schema, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(schema);
}

static void print_tables(const struct avail_request *request)
{
    const bool *has = request->has;

    if (has[SETTINGS] || has[ALL] || !(has[COMPONENT_LIST] || has[COUNTER_LIST]))
        print_settings(request);
    if (has[COMPONENT_LIST] || has[ALL])
        print_components(request);
    if (has[COUNTER_LIST] || has[ALL])
        print_counters(request);
}

int avail_print_lists(const struct avail_request *request)
{
    const bool *has = request->has;

    if (has[OPERATION_LIST])
        return print_operations(request->out, avail_value(request, OPERATION_LIST, ""));
    if (has[SCHEMA])
        print_schema(request->out);
    else if (has[KEYS])
        print_keys(request);
    else if (has[DOMAIN_LIST])
        print_domains(request);
    else if (has[CATEGORY_LIST])
        print_categories(request->out);
    else
        print_tables(request);
    return 0;
}
