#include "recorder/network.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* Bytes, packets, errors and drops come first in each direction. */
#define USUAL_COLUMNS 4
#define EACH_WAY (NETWORK_COLUMNS / 2)

/* In the order of /proc/net/dev. Many releases of PAPI drop the last letter of each. */
static const char *const columns[NETWORK_COLUMNS] = {
    "rx:bytes",      "rx:packets",   "rx:errors",  "rx:dropped",    "rx:fifo",   "rx:frame",
    "rx:compressed", "rx:multicast", "tx:bytes",   "tx:packets",    "tx:errors", "tx:dropped",
    "tx:fifo",       "tx:colls",     "tx:carrier", "tx:compressed",
};

void network_read(network_interfaces *interfaces)
{
    FILE *file = fopen("/proc/net/dev", "re");
    char line[512];

    interfaces->count = 0;
    while (file && fgets(line, sizeof(line), file)) {
        char *name = line + strspn(line, " "), *at = strrchr(name, ':');
        struct network_interface interface;

        if (!at)
            continue;
        snprintf(interface.name, sizeof(interface.name), "%.*s", (int)(at++ - name), name);
        for (size_t i = 0; i < NETWORK_COLUMNS; i++)
            interface.counts[i] = strtoull(at, &at, 10);
        vec_push(interfaces, interface);
    }
    if (file)
        fclose(file);
}

const struct network_interface *network_find(const network_interfaces *interfaces, const char *name)
{
    vec_each (interface, interfaces)
        if (!strcmp(interface->name, name))
            return interface;
    return NULL;
}

bool network_is_event(const char *name)
{
    return !strncasecmp(name, NETWORK_EVENT_PREFIX, strlen(NETWORK_EVENT_PREFIX));
}

static int refuse(const char *origin, const char *kind, const char *wrong, text_vec *choices)
{
    char *words = text_join(choices, " "), *list = text_join(choices, ", ");
    int status = error_set(EINVAL, "%s: there is no network %s '%s'%s; choose from %s", origin,
                           kind, wrong, text_suggest(wrong, words), list);

    free(words);
    free(list);
    vec_free(choices);
    return status;
}

/* With no list of interfaces nothing can be checked, and the recorder says what is missing. */
static int add(network_counters *chosen, const network_interfaces *interfaces, const char *name,
               unsigned column, const char *origin)
{
    struct network_counter counter = {.column = column};
    text_vec names = {0};

    if (interfaces->count && !network_find(interfaces, name)) {
        vec_each (interface, interfaces)
            vec_push(&names, interface->name);
        return refuse(origin, "interface", name, &names);
    }
    vec_each (known, chosen)
        if (known->column == column && !strcmp(known->interface, name))
            return 0;
    snprintf(counter.interface, sizeof(counter.interface), "%s", name);
    vec_push(chosen, counter);
    return 0;
}

static int add_event(network_counters *chosen, const network_interfaces *interfaces, char *event,
                     const char *origin)
{
    char *name = event + strlen(NETWORK_EVENT_PREFIX), *counter = strchr(name, ':');
    text_vec names = {0};

    if (!counter)
        return error_set(EINVAL, "%s: '%s' names no counter; write it as in net:::lo:rx:byte",
                         origin, event);
    *counter++ = '\0';
    for (unsigned column = 0; column < NETWORK_COLUMNS; column++)
        if (strlen(counter) + 1 >= strlen(columns[column]) &&
            !strncasecmp(counter, columns[column], strlen(counter)))
            return add(chosen, interfaces, name, column, origin);
    for (unsigned column = 0; column < NETWORK_COLUMNS; column++)
        vec_push(&names, (char *)columns[column]);
    return refuse(origin, "counter", counter, &names);
}

int network_choose(const struct settings *settings, network_counters *chosen)
{
    const char *name = setting_text(settings, SETTING_NETWORK_INTERFACE);
    text_vec events = text_split(setting_text(settings, SETTING_PAPI_EVENTS), ",");
    network_interfaces interfaces = {0};
    int status = 0;

    if (*name || events.count)
        network_read(&interfaces);
    for (unsigned column = 0; *name && !status && column < NETWORK_COLUMNS; column++)
        if (column % EACH_WAY < USUAL_COLUMNS)
            status = add(chosen, &interfaces, name, column,
                         settings->values[SETTING_NETWORK_INTERFACE].origin);
    vec_each (event, &events)
        if (!status && network_is_event(*event))
            status = add_event(chosen, &interfaces, *event,
                               settings->values[SETTING_PAPI_EVENTS].origin);
    text_vec_free(&events);
    vec_free(&interfaces);
    return status;
}

int network_check(const struct settings *settings)
{
    network_counters chosen = {0};
    int status = network_choose(settings, &chosen);

    vec_free(&chosen);
    return status;
}

char *network_event_name(const char *interface, unsigned column)
{
    const char *name = columns[column];

    return must_format(NETWORK_EVENT_PREFIX "%s:%.*s", interface,
                       (int)strlen(name) - text_ends_with(name, "s"), name);
}

char *network_description(const char *interface, unsigned column)
{
    return must_format("%s %s %s", interface, column < EACH_WAY ? "receive" : "transmit",
                       strchr(columns[column], ':') + 1);
}

const char *network_unit(unsigned column)
{
    return column % EACH_WAY ? "count" : "bytes";
}
