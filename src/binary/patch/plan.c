#include "binary/patch/plan.h"

#include "binary/patch/patches.h"
#include "binary/patch/placement.h"
#include "binary/patch/stubs.h"
#include "binary/patch/windows.h"

/* Leaves room for 32-bit offsets and distances, whatever one more function adds. */
#define LARGEST_CODE (512 * MIB)
/* An island may lie a little outside its function. */
#define REACH ((int64_t)INT32_MAX - (int64_t)KIB)

struct plan_work {
    struct draft draft;
    struct stubs stubs;
    VEC(struct probe_site) sites; /* their texts are 1 + an offset in `texts`, until the end */
    byte_vec texts;
    uint32_t last_name, last_file;
};

void plan_start(struct plan *plan, const struct code_map *map)
{
    struct plan_work *work = must_calloc(1, sizeof(*work));

    *plan = (struct plan){.work = work};
    work->draft.map = work->draft.rules.map = map;
    work->stubs.reached.start = UINT64_MAX;
    bytes_add(&plan->image, &(struct probe_header){0}, sizeof(struct probe_header));
}

/* `likely_same` is a text that has been added, or 0. */
static uint32_t add_text(struct plan_work *work, const char *text, uint32_t likely_same)
{
    uint32_t id = (uint32_t)work->texts.count + 1;

    if (!text)
        return 0;
    if (likely_same && !strcmp(text, (const char *)work->texts.items + likely_same - 1))
        return likely_same;
    bytes_add(&work->texts, text, strlen(text) + 1);
    return id;
}

static void add_site(struct plan_work *work, const struct probe_request *request,
                     const struct placed_site *placed, uint32_t first_site)
{
    bool is_part = placed->kind == PROBE_SITE_LOOP || placed->kind == PROBE_SITE_COVERED_BLOCK;
    struct site_names names = is_part && request->name_part
                                  ? request->name_part(request->context, request->function,
                                                       placed->kind, placed->range, placed->number)
                                  : request->names;

    work->last_name = add_text(work, names.name, work->last_name);
    work->last_file = add_text(work, names.file, work->last_file);
    vec_push(&work->sites, (struct probe_site){
                               .address = placed->range.start,
                               .kind = placed->kind,
                               .function = first_site,
                               .label = add_text(work, names.label, work->last_name),
                               .name = work->last_name,
                               .file = work->last_file,
                               .line = names.line,
                           });
}

const char *plan_add(struct plan *plan, const struct probe_request *request)
{
    struct plan_work *work = plan->work;
    struct draft *draft = &work->draft;
    struct placement placement = {.first_site = plan->site_count};

    if (request->function->obstacle)
        return request->function->obstacle;
    if (request->function->overlaps)
        return "shares code with another function";
    if (plan->image.count + work->texts.count > LARGEST_CODE)
        return "the module has too many probes";
    if (!draft_begin(draft, request->function))
        return "its instructions cannot be followed";

    const char *failure = placement_make(&placement, draft, request);
    if (!failure) {
        windows_finish(draft);
        work->stubs.plan = plan;
        failure = stubs_write(&work->stubs, draft);
    }
    if (failure) {
        draft_take_back(draft, (struct draft_mark){0});
    } else {
        patches_add(plan, draft, placement.first_site);
        vec_each (site, &placement.sites)
            add_site(work, request, site, placement.first_site);
        plan->site_count = (uint32_t)work->sites.count;
        plan->skipped_loops += placement.skipped_loops;
        plan->skipped_blocks += placement.skipped_blocks;
    }
    vec_free(&placement.sites);
    return failure;
}

static void add_to_u32(uint8_t *at, uint32_t amount)
{
    uint32_t value;

    memcpy(&value, at, sizeof(value));
    value += amount;
    memcpy(at, &value, sizeof(value));
}

static struct probe_table add_table(byte_vec *image, const void *items, size_t count, size_t size)
{
    while (image->count % sizeof(uint64_t))
        vec_push(image, 0);

    struct probe_table table = {(uint32_t)image->count, (uint32_t)count};
    bytes_add(image, items, count * size);
    return table;
}

static uint32_t text_offset(struct probe_table texts, uint32_t id)
{
    return id ? texts.offset + id - 1 : 0;
}

void plan_finish(struct plan *plan, const char *settings)
{
    struct plan_work *work = plan->work;
    struct stubs *stubs = &work->stubs;
    byte_vec *image = &plan->image;
    struct probe_header header = {.magic = PROBE_MAGIC, .version = PROBE_VERSION};
    uint32_t settings_id = add_text(work, settings, 0);

    header.sites =
        add_table(image, work->sites.items, work->sites.count, sizeof(struct probe_site));
    header.origins =
        add_table(image, stubs->origins.items, stubs->origins.count, sizeof(struct probe_origin));
    stub_unwind_finish(&stubs->unwind, image, &header);

    struct probe_table texts = add_table(image, work->texts.items, work->texts.count, 1);
    struct probe_site *sites = (struct probe_site *)(image->items + header.sites.offset);

    for (struct probe_site *site = sites; site < sites + header.sites.count; site++) {
        site->label = text_offset(texts, site->label);
        site->name = text_offset(texts, site->name);
        site->file = text_offset(texts, site->file);
    }
    header.settings = text_offset(texts, settings_id);
    header.image_size = (uint32_t)image->count;
    header.data_offset = (uint32_t)((image->count + CPU_PAGE_SIZE - 1) & -CPU_PAGE_SIZE);
    header.data_size = (uint32_t)(sizeof(struct probe_data) + plan->site_count * sizeof(uint64_t));
    vec_each (at, &stubs->data_distances)
        add_to_u32(image->items + *at, header.data_offset);
    memcpy(image->items, &header, sizeof(header));
}

static bool is_within_reach(uint64_t a, uint64_t b)
{
    return (int64_t)(a - b) >= -REACH && (int64_t)(a - b) <= REACH;
}

bool plan_place(struct plan *plan, int64_t image_address)
{
    struct code_range reached = plan->work->stubs.reached;
    uint64_t start = (uint64_t)image_address, end = start + plan->image.count;

    if (plan->patches.count &&
        !(is_within_reach(start, reached.end) && is_within_reach(end, reached.start)))
        return false;
    vec_each (at, &plan->module_distances)
        add_to_u32(plan->image.items + *at, -(uint32_t)start);
    vec_each (patch, &plan->patches)
        if (patch->image_distance_at)
            add_to_u32(patch->bytes + patch->image_distance_at - 1, (uint32_t)start);
    return true;
}

void plan_free(struct plan *plan)
{
    struct plan_work *work = plan->work;

    if (work) {
        draft_free(&work->draft);
        stubs_free(&work->stubs);
        vec_free(&work->sites);
        vec_free(&work->texts);
        free(work);
    }
    vec_free(&plan->image);
    vec_free(&plan->patches);
    vec_free(&plan->module_distances);
    *plan = (struct plan){0};
}
