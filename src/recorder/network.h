/* The counters of network interfaces, by the names that PAPI's net component gives them. */
#pragma once

#include "settings/settings.h"

#define NETWORK_EVENT_PREFIX "net:::"
#define NETWORK_COLUMNS 16

struct network_interface {
    char name[32];
    uint64_t counts[NETWORK_COLUMNS];
};

typedef VEC(struct network_interface) network_interfaces;

struct network_counter {
    char interface[32];
    unsigned column;
};

typedef VEC(struct network_counter) network_counters;

/* Replaces the list. It is empty if /proc/net/dev cannot be read. */
void network_read(network_interfaces *interfaces);
/* NULL if there is none of that name. */
const struct network_interface *network_find(const network_interfaces *interfaces,
                                             const char *name);

/* Whether a name in PAPI_EVENTS is one of these, and so no business of PAPI's. */
bool network_is_event(const char *name);
/* Adds those of NETWORK_INTERFACE and PAPI_EVENTS, each once. Fails on one that does not exist. */
int network_choose(const struct settings *settings, network_counters *chosen);
/* The same check, for before the program starts. */
int network_check(const struct settings *settings);

/* These two allocate: `net:::lo:rx:byte`, and `lo receive bytes`. */
char *network_event_name(const char *interface, unsigned column);
char *network_description(const char *interface, unsigned column);
const char *network_unit(unsigned column);
