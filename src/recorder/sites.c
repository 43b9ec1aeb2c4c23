#include "recorder/sites.h"

#include "base/search.h"
#include "binary/patch/choice.h"
#include "recorder/session.h"
#include "settings/embedded.h"

#define REWRITE_FIX "build the probes into a copy with sonde instrument -o, and run that"

void sites_start(struct session *session)
{
    session->sites.planning = planning_start(session->settings, session->pool.control);
}

static void note_module(struct session *session, bool is_loss, const char *path, const char *why,
                        const char *fix)
{
    char *what = must_format(
        "%s in %s", session->wire.counts_functions ? "progress points" : "traced functions", path);

    /* A rewritten copy takes no progress points. */
    if (session->wire.counts_functions && fix && strstr(fix, REWRITE_FIX))
        fix = "call sonde_progress in the source, in place of --progress";
    catalog_note(&session->catalog, is_loss, what, why, fix);
    free(what);
}

static void note_skipped(struct session *session, const struct planned *planned)
{
    char *what = must_format("calls of %zu of the %zu chosen functions in %s",
                             planned->skipped_count, planned->wanted_count, planned->path);
    char *why = must_format("no patch of them could be proved safe (most often: %s)",
                            planned->commonest_obstacle);

    catalog_note(&session->catalog, false, what, why,
                 "sonde instrument --simulate --print-excluded functions lists them");
    free(what);
    free(why);
}

static void note_skipped_parts(struct session *session, const struct planned *planned)
{
    char *what = must_format("%zu loops or blocks in %s", planned->skipped_parts, planned->path);

    catalog_note(&session->catalog, false, what, "no patch of them could be proved safe",
                 "go by the functions around them");
    free(what);
}

static const struct probe_header *header_of(const struct probed_file *file)
{
    return (const void *)file->planned.image.items;
}

/* By now the run's settings are fixed. */
static void note_unused_settings(struct session *session, const struct planned *planned)
{
    const char *image = (const char *)planned->image.items;
    uint32_t offset = ((const struct probe_header *)image)->settings;
    char *names = offset ? embedded_list_unused(session->settings, image + offset) : NULL;

    if (!names)
        return;

    char *what = must_format("the settings built into %s (%s)", planned->path, names);
    catalog_note(&session->catalog, false, what,
                 "only those of the program that the launcher starts are read",
                 "give them to the run, or move the launcher behind the wrapper");
    free(what);
    free(names);
}

void sites_catch_up(struct session *session)
{
    struct sites *sites = &session->sites;
    planned_files taken = planning_take(sites->planning);

    vec_each (planned, &taken) {
        if (planned->failure)
            note_module(session, true, planned->path, planned->failure,
                        "keep the file readable and unchanged while the program starts");
        if (planned->skipped_count)
            note_skipped(session, planned);
        if (planned->skipped_parts)
            note_skipped_parts(session, planned);
        sites->has_notes_of_failure |= planned->failure != NULL;
        free(planned->failure);
        free(planned->commonest_obstacle);
        if (!planned->image.count) {
            free(planned->path);
            continue;
        }
        note_unused_settings(session, planned);
        vec_push(&sites->files, (struct probed_file){*planned, false});
        (void)vec_at(&sites->labels,
                     planned->first_site + header_of(vec_last(&sites->files))->sites.count - 1);
    }
    vec_free(&taken);
}

static struct probed_file *file_of(struct session *session, uint64_t site)
{
    struct sites *sites = &session->sites;

    if (site >= sites->labels.count)
        sites_catch_up(session);
    if (site < WIRE_SITE_FIRST || site >= sites->labels.count)
        return NULL;

    /* The last file that starts at or before it. */
    struct probed_file *files = sites->files.items;
    return &files[search_first(i, sites->files.count - 1, files[i + 1].planned.first_site > site)];
}

static struct probe_site site_in(const struct probed_file *file, uint32_t site)
{
    const struct probe_site *all =
        (const void *)(file->planned.image.items + header_of(file)->sites.offset);

    return all[site - file->planned.first_site];
}

static const char *text_in(const struct probed_file *file, uint32_t offset)
{
    return offset ? (const char *)file->planned.image.items + offset : NULL;
}

static bool is_coverage(struct probe_site site)
{
    return site.kind == PROBE_SITE_COVERED_FUNCTION || site.kind == PROBE_SITE_COVERED_BLOCK;
}

const char *sites_name(struct session *session, uint32_t number)
{
    const struct probed_file *file = file_of(session, number);
    const char *label = file ? text_in(file, site_in(file, number).label) : NULL;

    return label ? label : "[unnamed]";
}

uint32_t sites_label(struct session *session, uint32_t number)
{
    struct catalog *catalog = &session->catalog;
    id_vec *labels = &session->sites.labels;

    if (likely(number < labels->count && labels->items[number]))
        return labels->items[number];

    const struct probed_file *file = file_of(session, number);
    if (!file)
        return 0;

    struct probe_site site = site_in(file, number);
    uint32_t label = catalog_fresh_label(catalog, sites_name(session, number),
                                         is_coverage(site) ? CATEGORY_COVERAGE : CATEGORY_HOST);
    WRITER_RECORD(
        &session->writer, RECORD_SITE, [SITE_LABEL] = label, [SITE_KIND] = site.kind,
        [SITE_MODULE] = catalog_string(catalog, file->planned.path), [SITE_ADDRESS] = site.address,
        [SITE_FUNCTION] = catalog_string(catalog, text_in(file, site.name)),
        [SITE_FILE] = catalog_string(catalog, text_in(file, site.file)), [SITE_LINE] = site.line);
    session->sites.was_hit = true;
    return labels->items[number] = label;
}

/* Coverage must know of the sites that are never reached too. */
static void put_in_use(struct session *session, struct probed_file *file)
{
    uint32_t first = file->planned.first_site;

    file->is_in_use = true;
    for (uint32_t number = first; number < first + header_of(file)->sites.count; number++)
        if (is_coverage(site_in(file, number)))
            sites_label(session, number);
}

void sites_take_outcome(struct session *session, uint32_t module, uint64_t outcome,
                        uint64_t first_site)
{
    static const struct {
        const char *why, *fix;
    } reasons[WIRE_OUTCOMES] = {
        [WIRE_UNANSWERED] = {"the recorder could not be asked for their probes, or did not answer",
                             "check that the machine is not out of memory or threads"},
        [WIRE_PLAN_UNREACHABLE] =
            {"the process could not map the shared memory that holds its probes",
             "raise ulimit -v or kernel.shmmni, or " REWRITE_FIX},
        [WIRE_CODE_DIFFERS] =
            {"its code in memory is not that of its file",
             "remove any breakpoints, and do not replace the file during the run"},
        [WIRE_CODE_PROTECTED] = {"the system does not let the process change its code "
                                 "(PR_SET_MDWE, SELinux or a seccomp filter)",
                                 REWRITE_FIX},
        [WIRE_NO_ROOM] = {"no memory was free within 2 GB of its code", REWRITE_FIX},
        [WIRE_SEEN_LATE] = {"it has no _init, so its code could run before Sonde saw it",
                            "link it without -nostartfiles, or name it in LD_PRELOAD"},
    };
    struct probed_file *file = file_of(session, first_site);
    uint32_t category;

    if (outcome == WIRE_PROBED && file && !file->is_in_use && !file->planned.counts_progress)
        put_in_use(session, file);
    if (outcome == WIRE_PROBED || outcome >= WIRE_OUTCOMES)
        return;

    char *name = catalog_read_wire_name(session->pool.control, module, &category);
    const char *space = name ? strchr(name, ' ') : NULL;
    note_module(session, true, space ? space + 1 : "a module", reasons[outcome].why,
                reasons[outcome].fix);
    session->sites.has_notes_of_failure = true;
    free(name);
}

static void note_idle_patterns(struct session *session)
{
    text_vec sentences = planning_idle_patterns(session->sites.planning);

    vec_each (sentence, &sentences)
        catalog_note(&session->catalog, false, "some of the functions that were asked for",
                     *sentence, "correct the regular expression");
    text_vec_free(&sentences);
}

static void note_points(struct session *session)
{
    planning_explain_points(session->sites.planning, &session->catalog);
    if (choice_is_wanted(session->settings))
        catalog_note(&session->catalog, true, "traced functions",
                     "in a run with --progress, only progress points get probes",
                     "time them in another run");
}

void sites_finish(struct session *session)
{
    struct sites *sites = &session->sites;
    char *why = NULL, *fix = NULL;

    sites_catch_up(session);
    if (session->pool.control->probes.missed_late_calls)
        catalog_note(&session->catalog, false, "the calls that end a thread's life",
                     "glibc makes them after the thread's last destructor, as it does with free",
                     "allow for a few calls of those functions for each thread");
    if (session->wire.counts_functions) {
        note_points(session);
        return;
    }
    if (sites->files.count)
        note_idle_patterns(session);
    if (sites->has_notes_of_failure || sites->was_hit)
        return;
    if (sites->files.count)
        catalog_note(&session->catalog, false, "traced functions",
                     "none of those with probes was called while the run was recorded",
                     "choose others, or look for them in a sampled run");
    else if (session->wire.wants_probes && planning_explain_nothing(sites->planning, &why, &fix))
        catalog_note(&session->catalog, true, "traced functions", why, fix);
    else if (session->wire.wants_probes)
        catalog_note(&session->catalog, true, "traced functions",
                     "the run ended while their probes were being planned", "let it run longer");
    free(why);
    free(fix);
}
