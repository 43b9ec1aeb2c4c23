/* The report as one HTML page: the run in figures, its findings and health, and the other parts. */
#include "analysis/findings/findings.h"
#include "export/export.h"
#include "export/html/table.h"

#define MOST_FINDINGS 30
#define MOST_NOTES 100
#define SENTENCE_COLUMNS 1000
/* A longer one is left out, since a command that was cut would do something else. */
#define LONGEST_COMMAND 2000
/* In less CPU time than this, no sample at all is no surprise. */
#define FEW_PERIODS 3

static json_t *finding_rows(const finding_vec *findings)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < MIN(findings->count, MOST_FINDINGS); i++) {
        const struct finding *finding = &findings->items[i];
        bool has_next = finding->next && strlen(finding->next) <= LONGEST_COMMAND;

        json_array_append_new(
            rows, OBJECT({"kind", string(finding->kind)}, {"subject", html_name(finding->subject)},
                         {"place", html_place(finding->file, finding->line)},
                         {"gain_s", seconds(finding->gain_ns)},
                         {"text", html_text(finding->text, SENTENCE_COLUMNS)},
                         {"next",
                          html_text(has_next ? finding->next : NULL, 4 * (size_t)LONGEST_COMMAND)},
                         {"next_gives", html_name(finding->next_gives)}));
    }
    return rows;
}

static json_t *health_of(const struct profile *profile, unsigned halvings)
{
    const struct health *health = &profile->health;
    const struct run *run = profile->run;
    size_t shown = MIN(run->notes.count, html_limit(MOST_NOTES, halvings));
    json_t *notes = json_array();

    for (size_t i = 0; i < shown; i++) {
        const struct note *note = &run->notes.items[i];

        json_array_append_new(notes, OBJECT({"what", html_name(note->what)},
                                            {"why", html_text(note->why, SENTENCE_COLUMNS)},
                                            {"fix", html_text(note->fix, SENTENCE_COLUMNS)},
                                            {"is_loss", json_boolean(note->is_loss)}));
    }
    return OBJECT({"is_complete", json_boolean(health->is_complete)}, {"notes", notes},
                  {"left_out", count(run->notes.count - shown)},
                  {"overhead", real(health->overhead_percent / 100)},
                  {"samples", count(health->samples)}, {"events_lost", count(health->events_lost)},
                  {"stacks_truncated", count(health->stacks_truncated)},
                  {"regions_cut", count(health->regions_cut)});
}

static json_t *ending_of(const struct run *run, const struct launch *launch)
{
    char rank[32] = "";

    if (!launch || (launch->code < 0 && !launch->signal))
        return json_null();
    if (launch->code && launch->rank >= 0 && run->launches.count > 1)
        snprintf(rank, sizeof(rank), " on rank %d", launch->rank);
    return html_take_name(launch->signal ? must_format("signal %d (%s)%s", launch->signal,
                                                       strsignal(launch->signal), rank)
                                         : must_format("%d%s", launch->code, rank));
}

static json_t *summary_of(const struct profile *profile, const struct selection *selection,
                          const char *command)
{
    const struct run *run = profile->run;
    size_t processes = 0;
    bool is_peak_exact = true;

    vec_each (process, &run->processes) {
        if (!selection_has_process(selection, process))
            continue;
        processes++;
        is_peak_exact &= process->usage[USAGE_USER_NS] != 0;
    }
    return OBJECT(
        {"command", html_name(command)}, {"selection", html_take_name(selection_flags(selection))},
        {"started_s", count(run->start_realtime_ns / NS_PER_S)},
        {"wall_s", profile->wall_ns ? seconds(profile->wall_ns) : json_null()},
        {"cpu_s", profile->user_ns ? seconds(profile_cpu_ns(profile)) : json_null()},
        {"has_ended", json_boolean(profile->outcome && profile->outcome->has_ended)},
        {"sampled_cpu_s", seconds(profile->sampled_cpu_ns)},
        {"peak_bytes", profile->peak_memory ? count(profile->peak_memory - 1) : json_null()},
        {"is_peak_exact", json_boolean(is_peak_exact)}, {"processes", count(processes)},
        {"is_too_brief",
         json_boolean(!profile->functions.count && profile->user_ns &&
                      profile->health.is_complete &&
                      profile_cpu_ns(profile) < FEW_PERIODS * run->sample_period_ns)},
        {"threads", count(profile->threads)}, {"exit", ending_of(run, profile->outcome)},
        {"is_folded", json_boolean(run->is_folded)}, {"has_waits", json_boolean(run->has_waits)});
}

void export_html(const struct profile *profile, FILE *out)
{
    const struct selection *selection = &profile->selection;
    char *command = profile->outcome ? text_of_command(&profile->outcome->command)
                                     : must_strdup("Unknown command");
    char *title = must_format("Sonde: %s", command);
    finding_vec findings = findings_of(profile);
    json_t *document =
        OBJECT({"summary", summary_of(profile, selection, command)},
               {"findings", finding_rows(&findings)}, {"finding_count", count(findings.count)},
               {"timeline", html_timeline(profile, selection)}, {"ranks", html_ranks(profile)});
    unsigned halvings = 0;

    do {
        json_object_update_new(document,
                               OBJECT({"flames", html_flames(profile, halvings)},
                                      {"tables", html_tables(profile, selection, halvings)},
                                      {"causal", html_causal(profile->run, halvings)},
                                      {"health", health_of(profile, halvings)}));
    } while (html_document_size(document) > HTML_MOST_DOCUMENT_BYTES && ++halvings < 16);
    html_page_write(out, title, document, &html_report_script);
    findings_free(&findings);
    free(title);
    free(command);
}
