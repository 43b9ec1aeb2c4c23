/* A comparison as one page, which share/report/diff.js draws. */
#include <math.h>

#include "export/diff/formats.h"
#include "export/html/page.h"
#include "export/json/values.h"

#define MOST_ROWS 1000
#define MOST_FRAMES 8000

struct frame {
    double total[SIDES], self[SIDES];
    uint32_t depth, first_child, next_sibling;
};

static double weight_of(const struct frame *frame)
{
    return frame->total[SIDE_A] + frame->total[SIDE_B];
}

/* Of equals, the caller comes first, so that any prefix is a tree. */
static int compare_frames(const void *left, const void *right, void *context)
{
    const struct frame *frames = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(weight_of(&frames[b]), weight_of(&frames[a]));

    return order ? order : COMPARE(a, b);
}

/* One for each path; allocated. Only the `most` heaviest are linked, the heavier on the left. */
static struct frame *frames_of(const struct diff *diff, size_t most)
{
    const struct diff_path *paths = diff->paths.items;
    struct frame *frames = must_calloc(diff->paths.count, sizeof(*frames));
    uint32_t *order = must_calloc(diff->paths.count, sizeof(*order));

    for (uint32_t id = diff->paths.count; --id;) {
        order[id] = id;
        for (int side = 0; side < SIDES; side++) {
            frames[id].self[side] = diff_mean(diff, paths[id].self, side);
            frames[id].total[side] += frames[id].self[side];
            frames[paths[id].caller].total[side] += frames[id].total[side];
        }
    }
    qsort_r(order, diff->paths.count, sizeof(*order), compare_frames, frames);
    for (size_t rank = MIN(most + 1, diff->paths.count); --rank;) {
        struct frame *frame = &frames[order[rank]], *caller = &frames[paths[order[rank]].caller];

        if (weight_of(frame) > 0) {
            frame->next_sibling = caller->first_child;
            caller->first_child = order[rank];
        }
    }
    free(order);
    return frames;
}

/* Depth first. */
static json_t *frame_rows(const struct diff *diff, size_t most)
{
    const struct diff_path *paths = diff->paths.items;
    struct frame *frames = frames_of(diff, most);
    json_t *rows = json_array();
    uint32_t id = 0;

    do {
        struct frame *frame = &frames[id];

        frame->depth = id ? frames[paths[id].caller].depth + 1 : 0;
        json_array_append_new(
            rows,
            OBJECT({"name", html_name(id ? diff->items.items[paths[id].item].name : "all")},
                   {"depth", count(frame->depth)}, {"a", real(frame->total[SIDE_A])},
                   {"b", real(frame->total[SIDE_B])},
                   {"own", real(frame->self[SIDE_B] - frame->self[SIDE_A] - paths[id].moved)}));
        if (frame->first_child) {
            id = frame->first_child;
            continue;
        }
        while (id && !frames[id].next_sibling)
            id = paths[id].caller;
        id = frames[id].next_sibling;
    } while (id);
    free(frames);
    return rows;
}

/* Takes over the value, and gives it back with every text in it made short and printable. */
static json_t *printable(json_t *value)
{
    const char *key;
    size_t index;
    json_t *member;

    if (json_is_string(value)) {
        member = html_name(json_string_value(value));
        json_decref(value);
        return member;
    }
    json_object_foreach(value, key, member)
        json_object_set_new(value, key, printable(json_incref(member)));
    json_array_foreach(value, index, member)
        json_array_set_new(value, index, printable(json_incref(member)));
    return value;
}

void export_diff_html(const struct diff *diff, FILE *out)
{
    char *title =
        must_format("%s against %s", diff->sides[SIDE_B].place, diff->sides[SIDE_A].place);
    size_t all_rows[DIFF_KINDS] = {0};
    json_t *document = NULL;

    vec_each (index, &diff->ranking)
        all_rows[diff->items.items[*index].kind]++;
    for (size_t cut = 1;
         !document || (html_document_size(document) > HTML_MOST_DOCUMENT_BYTES && cut <= MOST_ROWS);
         cut *= 2) {
        json_decref(document);
        document = printable(diff_document(diff, MOST_ROWS / cut));
        json_object_update_new(
            document, OBJECT({"frames", frame_rows(diff, MOST_FRAMES / cut)},
                             {"counts", OBJECT({"functions", count(all_rows[DIFF_FUNCTION])},
                                               {"regions", count(all_rows[DIFF_REGION])},
                                               {"kernels", count(all_rows[DIFF_KERNEL])})}));
    }
    html_page_write(out, title, document, &html_diff_script);
    free(title);
}
