#include "cli/trace_export.h"

#include "base/text.h"
#include "export/timeline.h"
#include "settings/resolve.h"

int trace_export(struct run *run, const struct selection *selection, FILE *out)
{
    bool has_window = selection_has_window(selection);
    struct timeline_outcome outcome = {0};
    struct settings settings;

    settings_init(&settings, false);

    int status = settings_gather(&settings, NULL, &(struct preset){0});
    uint64_t most = (uint64_t)setting_number(&settings, SETTING_PERFETTO_EVENT_LIMIT);
    settings_free(&settings);
    if (status)
        return status;
    timeline_put_trace(
        run, selection,
        (struct timeline_style){.most_events = has_window ? 0 : most, .outcome = &outcome}, out);

    char *given_up = detail_describe(&outcome.detail);
    if (given_up)
        fprintf(stderr,
                "sonde: to fit %s events, %s\nsonde: --from and --to give full detail, and so does "
                "SONDE_PERFETTO_EVENT_LIMIT=0\n",
                text_of_count(most).text, given_up);
    if (most && outcome.events > most)
        fprintf(stderr,
                "sonde: the trace has %s events, which a browser may not load; select less of the "
                "run\n",
                text_of_count(outcome.events).text);
    free(given_up);
    return 0;
}
