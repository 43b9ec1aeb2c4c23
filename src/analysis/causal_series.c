#include "analysis/causal_series.h"

#include "analysis/experiments.h"
#include "analysis/locate.h"
#include "base/files.h"
#include "base/text.h"

struct module {
    const char *name, *build_id;
    bool has_candidates;
};

/* A run's folder. The texts of its modules belong to the set that all members share. */
struct member {
    const char *folder;
    uint64_t start_ns, series, program_stamp;
    bool is_reset, has_candidates;
    VEC(struct module) modules;
};

static struct member member_at(const char *folder)
{
    text_vec recordings = locate_recordings_in(folder);
    struct member member = {.folder = folder};

    vec_each (recording, &recordings) {
        const struct record node = locate_node_of(*recording);

        if (node.fields[NODE_CAUSAL_SERIES]) {
            member.start_ns = node.fields[NODE_START_REALTIME_NS];
            member.series = node.fields[NODE_CAUSAL_SERIES];
            member.is_reset = node.fields[NODE_CAUSAL_IS_RESET] != 0;
            member.program_stamp = node.fields[NODE_PROGRAM_STAMP];
            break;
        }
    }
    text_vec_free(&recordings);
    return member;
}

static void mark_candidates(struct member *member, const char *name)
{
    vec_each (module, &member->modules)
        if (!strcmp(module->name, name))
            member->has_candidates = module->has_candidates = true;
}

static void read_modules_of_part(struct member *member, struct reader *reader, struct strset *texts)
{
    struct map strings = {0};
    struct cursor payload;
    struct record record;

    while (reader_next_block(reader, BLOCK_RECORDS, &payload)) {
        while (reader_next_record(&payload, &record)) {
#define TEXT_AT(field) strset_text(texts, map_get(&strings, record.fields[field]))
            uint32_t text =
                record.kind == RECORD_STRING ? strset_add(texts, record.text, record.text_size) : 0;

            if (text)
                map_put(&strings, record.fields[STRING_ID], text);
            else if (record.kind == RECORD_MODULE && !record.fields[MODULE_IS_PYTHON])
                vec_push(&member->modules, (struct module){basename(TEXT_AT(MODULE_PATH)),
                                                           TEXT_AT(MODULE_BUILD_ID), false});
            else if (record.kind == RECORD_CANDIDATE)
                mark_candidates(member, basename(TEXT_AT(CANDIDATE_MODULE_PATH)));
#undef TEXT_AT
        }
    }
    map_free(&strings);
}

static void read_modules(struct member *member, struct strset *texts)
{
    text_vec recordings = locate_recordings_in(member->folder);
    struct reader reader;

    vec_each (recording, &recordings) {
        if (!reader_open(&reader, *recording)) {
            read_modules_of_part(member, &reader, texts);
            reader_close(&reader);
        }
    }
    text_vec_free(&recordings);
}

/* Whether the run has that very module. With no build id, only the program's file can tell. */
static bool has_same(const struct member *member, const struct module *wanted, bool has_same_stamp)
{
    vec_each (module, &member->modules)
        if (!strcmp(module->name, wanted->name) && !strcmp(module->build_id, wanted->build_id))
            return *module->build_id || has_same_stamp;
    return false;
}

static bool has_name(const struct member *member, const char *name)
{
    vec_each (module, &member->modules)
        if (!strcmp(module->name, name))
            return true;
    return false;
}

/*
 * The two must share a module that the earlier experimented on, and agree on each that they share.
 * A library that was not sampled in one of them says nothing.
 */
static bool is_same_build(const struct member *newest, const struct member *earlier)
{
    bool has_same_stamp = newest->program_stamp == earlier->program_stamp;
    bool shares_code = has_same_stamp && (!earlier->has_candidates || !newest->modules.count);

    vec_each (module, &earlier->modules) {
        if (!has_name(newest, module->name) || text_starts_with(module->name, OUR_LIBRARIES))
            continue;
        if (!has_same(newest, module, has_same_stamp) &&
            (*module->build_id || module->has_candidates))
            return false;
        shares_code |= module->has_candidates;
    }
    return shares_code;
}

static int newest_first(const void *left, const void *right)
{
    const struct member *a = left, *b = right;

    return COMPARE(b->start_ns, a->start_ns);
}

static void note_other_builds(struct run *run, size_t count)
{
    char *what =
        must_format("the experiments of %zu earlier %s", count, plural(count, "run", "runs"));

    run_add_note(run, false, what, "the program or one of its libraries was another build then",
                 "sonde report shows such a run by its own folder; sonde causal -r starts afresh");
    free(what);
}

/* `members` are the earlier ones of the series. */
static void add_members(struct run *run, struct member *newest, struct member *members,
                        size_t count)
{
    struct strset texts = {0};
    text_vec folders = {0};
    size_t left_out = 0;

    read_modules(newest, &texts);
    for (size_t i = 0; i < count && !(i && members[i - 1].is_reset); i++) {
        read_modules(&members[i], &texts);
        if (is_same_build(newest, &members[i]))
            vec_push(&folders, (char *)members[i].folder);
        else
            left_out++;
        vec_free(&members[i].modules);
    }
    if (left_out)
        note_other_builds(run, left_out);
    experiments_add_earlier(run, &folders);
    vec_free(&newest->modules);
    vec_free(&folders);
    strset_free(&texts);
}

void causal_series_gather(struct run *run)
{
    struct member newest = run->experiments ? member_at(run->folder) : (struct member){0};

    if (!newest.series || newest.is_reset)
        return;

    char *parent = must_format("%s/..", run->folder);
    text_vec folders = folder_list(parent);
    VEC(struct member) members = {0};

    vec_each (folder, &folders) {
        const struct member member = member_at(*folder);

        if (member.series == newest.series && member.start_ns < newest.start_ns)
            vec_push(&members, member);
    }
    vec_sort(&members, newest_first);
    if (members.count)
        add_members(run, &newest, members.items, members.count);
    vec_free(&members);
    text_vec_free(&folders);
    free(parent);
}
