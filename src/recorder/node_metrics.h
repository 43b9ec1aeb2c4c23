/* Metrics of the whole machine: the frequency and load of its CPUs, and its network's traffic. */
#pragma once

#include "recorder/session.h"

bool node_metrics_have_cpus(const struct settings *settings);
bool node_metrics_are_wanted(const struct settings *settings);
/* NULL if none are wanted. They last as long as the recorder. */
struct node_metrics *node_metrics_start(struct session *session);
void node_metrics_poll(struct session *session, bool is_slow_due);
/* At the end of a process, so that none of its traffic is missed. */
void node_metrics_catch_up(struct session *session);
