#include "recorder/causal/candidates.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/search.h"
#include "binary/symbols.h"
#include "format/layout_id.h"
#include "format/wire.h"

struct piece {
    struct wire_frame_range range;
    uint32_t candidate; /* 0 if it is out of scope */
};

/* Where the samples of one stack go. Each is an index plus one, or 0. */
struct charge {
    uint32_t candidate, program, leaf_module;
    bool is_known;
};

void candidates_init(struct candidates *candidates, const struct settings *settings)
{
    *candidates = (struct candidates){
        .kind = setting_lists(settings, SETTING_CAUSAL_MODE, "line") ? CANDIDATE_LINE
                                                                     : CANDIDATE_FUNCTION,
        .debug_folders = setting_text(settings, SETTING_DEBUG_FOLDERS),
    };
    scope_init(&candidates->scope, settings);
}

/* NULL unless it is an executable. */
static char *identify_program(const struct sampled_module *module)
{
    int copy = module->fd < 0 ? -1 : fcntl(module->fd, F_DUPFD_CLOEXEC, 0);
    struct elf_file file;
    struct stat status = {0};
    bool has_build_id = *module->build_id && *module->build_id != LAYOUT_ID_MARK;
    char *identity = NULL;

    if (elf_file_open(&file, copy, module->path, module->build_id))
        return NULL;
    if (elf_file_is_program(&file))
        identity =
            has_build_id || fstat(file.fd, &status)
                ? must_strdup(module->build_id)
                : must_format("%jd@%jd", (intmax_t)status.st_size, (intmax_t)status.st_mtime);
    elf_file_close(&file);
    return identity;
}

void candidates_add_module(struct candidates *candidates, struct sampled_module module)
{
    struct mapped_module mapped = {.path = module.path, .identity = identify_program(&module)};

    mapped.is_in_scope = scope_has_module(&candidates->scope, module.path, mapped.identity);
    if (mapped.is_in_scope)
        symbols_open(&mapped.symbols, module.fd, module.path, module.build_id,
                     candidates->debug_folders);
    else if (module.fd >= 0)
        close(module.fd);
    map_put(&candidates->by_module_name, module.name,
            (uint32_t)vec_push(&candidates->modules, mapped) + 1);
}

static const char *intern(struct candidates *candidates, const char *text)
{
    return text
               ? strset_text(&candidates->texts, strset_add(&candidates->texts, text, strlen(text)))
               : "";
}

static uint64_t key_of(enum candidate_kind kind, const struct mapped_module *module,
                       const struct source_frame *frame)
{
    uint64_t seed = hash_bytes(module->path, strlen(module->path), 0);

    if (kind == CANDIDATE_LINE)
        return hash_bytes(frame->file, strlen(frame->file), seed + frame->line);
    return hash_bytes(frame->name, strlen(frame->name), seed + frame->identity);
}

static bool is_in_scope(const struct candidates *candidates, const struct mapped_module *module,
                        const struct source_frame *frame)
{
    const struct scope *scope = &candidates->scope;

    if (!scope_has_function(scope, frame))
        return false;
    if (candidates->kind == CANDIDATE_LINE)
        return frame->file && frame->line &&
               scope_asks_for_place(scope, frame->file, frame->line) &&
               !scope_excludes_place(scope, frame->file, frame->line);
    return map_get(&candidates->asked_for, key_of(CANDIDATE_FUNCTION, module, frame)) &&
           !scope_excludes_place(scope, frame->declared_file, frame->declared_line);
}

/* A function is wanted whole if any line of it is. */
static void mark_asked_for(struct candidates *candidates, const struct mapped_module *module,
                           const struct source_frame *frame)
{
    const struct scope *scope = &candidates->scope;
    uint64_t key = key_of(CANDIDATE_FUNCTION, module, frame);

    if (!map_get(&candidates->asked_for, key) &&
        (scope_asks_for_place(scope, frame->declared_file, frame->declared_line) ||
         (frame->file && frame->declared_file && !strcmp(frame->file, frame->declared_file) &&
          scope_asks_for_place(scope, frame->file, frame->line))))
        map_put(&candidates->asked_for, key, 1);
}

static uint32_t candidate_of(struct candidates *candidates, const struct mapped_module *module,
                             const source_frames *frames)
{
    size_t depth = frames->count;

    while (depth && !is_in_scope(candidates, module, &frames->items[depth - 1]))
        depth--;
    if (!depth)
        return 0;

    const struct source_frame *frame = &frames->items[depth - 1];
    uint64_t key = key_of(candidates->kind, module, frame);
    bool is_line = candidates->kind == CANDIDATE_LINE;
    if (!map_get(&candidates->by_key, key)) {
        vec_push(&candidates->all,
                 (struct candidate){
                     .function = intern(candidates, frame->name),
                     .file = intern(candidates, is_line ? frame->file : frame->declared_file),
                     .module = module->path,
                     .line = is_line ? frame->line : frame->declared_line,
                 });
        map_put(&candidates->by_key, key, (uint32_t)candidates->all.count);
    }
    return map_get(&candidates->by_key, key);
}

/* The index of the first piece that ends after the frame. */
static size_t piece_after(const struct candidates *candidates, uint64_t frame)
{
    return search_first(i, candidates->pieces.count, candidates->pieces.items[i].range.end > frame);
}

static const struct piece *piece_at(const struct candidates *candidates, uint64_t frame)
{
    size_t at = piece_after(candidates, frame);

    return at < candidates->pieces.count && candidates->pieces.items[at].range.start <= frame
               ? &candidates->pieces.items[at]
               : NULL;
}

/* Symbols can overlap, so a function gets only the gap that its frame is in. */
static struct wire_frame_range gap_before(const struct candidates *candidates, size_t at)
{
    const struct piece *pieces = candidates->pieces.items;

    return (struct wire_frame_range){at ? pieces[at - 1].range.end : 0,
                                     at < candidates->pieces.count ? pieces[at].range.start
                                                                   : UINT64_MAX};
}

static void map_function(struct candidates *candidates, struct mapped_module *module,
                         uint64_t frame)
{
    uint64_t address = frame & WIRE_ADDRESS_MASK, base = frame - address;
    bool is_stub = symbols_is_in_plt(module->symbols, address);
    code_addresses cuts = symbols_cut_function(module->symbols, address);
    size_t at = piece_after(candidates, frame), count = cuts.count - 1;
    struct wire_frame_range gap = gap_before(candidates, at);
    source_frames *described = must_calloc(cuts.count, sizeof(*described));
    VEC(struct piece) fresh = {0};

    for (size_t i = 0; i < count && !is_stub; i++) {
        described[i] = symbols_describe(module->symbols, cuts.items[i]);
        vec_each (inlined, &described[i]) {
            module->has_lines |= inlined->line != 0;
            mark_asked_for(candidates, module, inlined);
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct piece piece = {{MAX(base + MIN(cuts.items[i], WIRE_ADDRESS_MASK), gap.start),
                               MIN(base + MIN(cuts.items[i + 1], WIRE_ADDRESS_MASK), gap.end)},
                              candidate_of(candidates, module, &described[i])};

        source_frames_free(&described[i]);
        if (piece.range.start >= piece.range.end)
            continue;
        candidates->has_grown |= piece.candidate != 0;
        if (fresh.count && vec_last(&fresh)->candidate == piece.candidate)
            vec_last(&fresh)->range.end = piece.range.end;
        else
            vec_push(&fresh, piece);
    }
    if (fresh.count) {
        size_t after = candidates->pieces.count - at;

        (void)vec_at(&candidates->pieces, at + after + fresh.count - 1);

        struct piece *place = candidates->pieces.items + at;
        memmove(place + fresh.count, place, after * sizeof(*place));
        memcpy(place, fresh.items, fresh.count * sizeof(*place));
    }
    vec_free(&fresh);
    vec_free(&cuts);
    free(described);
}

static uint32_t candidate_at(struct candidates *candidates, struct mapped_module *module,
                             uint64_t frame)
{
    if (!module->symbols)
        return 0;
    if (!piece_at(candidates, frame))
        map_function(candidates, module, frame);

    const struct piece *piece = piece_at(candidates, frame);
    if (!piece || !piece->candidate)
        return 0;

    struct candidate *candidate = &candidates->all.items[piece->candidate - 1];
    if (!candidate->address)
        candidate->address = frame & WIRE_ADDRESS_MASK;
    return piece->candidate;
}

static struct charge charge_of(struct candidates *candidates, const uint64_t *frames, size_t count)
{
    struct charge charge = {.is_known = true};

    for (size_t i = 0; i < count; i++) {
        uint32_t id = map_get(&candidates->by_module_name, frames[i] >> WIRE_ADDRESS_BITS);

        if (!id)
            continue;

        struct mapped_module *module = &candidates->modules.items[id - 1];
        if (!charge.leaf_module)
            charge.leaf_module = id;
        if (module->identity)
            charge.program = id;
        if (!charge.candidate)
            charge.candidate = candidate_at(candidates, module, frames[i]);
    }
    return charge;
}

void candidates_add_sample(struct candidates *candidates, uint32_t stack, const uint64_t *frames,
                           size_t count, uint64_t weight_ns)
{
    struct charge *charge = vec_at(&candidates->by_stack, stack);

    if (!charge->is_known)
        *charge = charge_of(candidates, frames, count);
    candidates->samples++;
    if (charge->program)
        candidates->modules.items[charge->program - 1].samples++;
    if (charge->leaf_module)
        candidates->modules.items[charge->leaf_module - 1].leaf_samples++;
    if (!charge->candidate)
        return;
    candidates->samples_in_scope++;
    candidates->all.items[charge->candidate - 1].samples++;
    candidates->all.items[charge->candidate - 1].sampled_ns += weight_ns;
}

frame_ranges candidates_ranges(const struct candidates *candidates, uint32_t id)
{
    frame_ranges ranges = {0};

    vec_each (piece, &candidates->pieces) {
        if (!piece->candidate || (id && piece->candidate != id))
            continue;
        if (ranges.count && vec_last(&ranges)->end == piece->range.start)
            vec_last(&ranges)->end = piece->range.end;
        else
            vec_push(&ranges, piece->range);
    }
    return ranges;
}

const char *candidates_program(const struct candidates *candidates)
{
    const struct mapped_module *most = NULL;

    vec_each (module, &candidates->modules)
        if (module->identity && (!most || module->samples > most->samples))
            most = module;
    return most ? most->identity : NULL;
}
