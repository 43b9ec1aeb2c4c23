/* sonde report --view: the flags that shape a view, and its way to a file. */
#pragma once

#include "analysis/extent.h"
#include "cli/options.h"
#include "export/views/views.h"

/* Zeroed, it asks for no view. A limit that was not given is 0. */
struct view_request {
    bool is_wanted, has_least;
    struct view_choice choice;
};

int report_views_take_option(const struct parser *parser, struct view_request *request);
/* The whole team must call it; only the leader returns. */
int report_views_write(struct run *run, const struct selection *selection,
                       const struct extent *extent, const struct view_request *request,
                       const char *format, const char *path);
