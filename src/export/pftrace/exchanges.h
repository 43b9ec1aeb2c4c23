/* Messages as marks with an arrow between them, and the totals of traffic. */
#pragma once

#include "export/pftrace/events.h"

/* Comes before the call's end, which takes the arguments. */
void pftrace_put_exchanges(struct pftrace_exporter *exporter, const struct region *call,
                           struct exchange_arguments *arguments);
/* A call that is not drawn has no marks, but adds to the totals. */
void pftrace_put_merged_exchanges(struct pftrace_exporter *exporter, const struct region *call);
