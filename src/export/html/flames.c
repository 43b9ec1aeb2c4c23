/* The trees of the flame graphs, cut down to their widest frames. */
#include "export/html/parts.h"

#define MOST_FRAMES 8000
/* The inverted tree can be far larger than the run's paths, so it is cut as it grows. */
#define MOST_INVERTED_NODES 500000
#define THINNEST_INVERTED 10000

/* Node 0 is the root, and a parent comes before its children. */
struct node {
    uint32_t parent;
    const struct function *function; /* or else it has a label */
    const struct label *label;
    uint64_t total_ns, self_ns;
    uint32_t depth, first_child, next_sibling;
};

typedef VEC(struct node) node_vec;

static node_vec tree_of_paths(const struct run *run, const uint64_t *path_ns)
{
    node_vec nodes = {0};

    vec_push(&nodes, (struct node){0});
    for (size_t id = 1; id < run->paths.count; id++)
        vec_push(&nodes, (struct node){run->paths.items[id].caller,
                                       &run->functions.items[run->paths.items[id].function],
                                       .total_ns = path_ns[id], .self_ns = path_ns[id]});
    for (size_t id = nodes.count; --id;)
        nodes.items[nodes.items[id].parent].total_ns += nodes.items[id].total_ns;
    return nodes;
}

static node_vec tree_of_launches(const struct profile *profile)
{
    uint64_t *path_ns = must_calloc(profile->run->paths.count, sizeof(*path_ns));

    vec_each (stack, &profile->gpu.stacks)
        path_ns[stack->path] += stack->self_ns;

    node_vec nodes = tree_of_paths(profile->run, path_ns);
    free(path_ns);
    return nodes;
}

/* The time of one path, on its way from the innermost function to the outermost. */
struct climber {
    uint32_t path, node, link;
    uint64_t ns;
};

typedef VEC(struct climber) climber_vec;

static void climb_one_level(node_vec *nodes, climber_vec *climbers, const struct run *run)
{
    uint64_t thinnest_ns = nodes->items[0].total_ns / THINNEST_INVERTED;
    node_vec level = {0};
    id_vec ids = {0};
    struct map links = {0};
    size_t kept = 0;

    vec_each (climber, climbers) {
        uint32_t function = run->paths.items[climber->path].function;
        uint64_t key = map_pair(climber->node, function);

        if (!(climber->link = map_get(&links, key))) {
            vec_push(&level,
                     (struct node){climber->node, .function = &run->functions.items[function]});
            map_put(&links, key, climber->link = (uint32_t)level.count);
        }
        vec_at(&level, climber->link - 1)->total_ns += climber->ns;
    }
    vec_each (node, &level) {
        uint32_t id = node->total_ns < thinnest_ns ? 0 : (uint32_t)vec_push(nodes, *node);

        vec_push(&ids, id);
    }
    vec_each (climber, climbers) {
        climber->node = *vec_at(&ids, climber->link - 1);
        climber->path = run->paths.items[climber->path].caller;
        if (climber->node && climber->path)
            climbers->items[kept++] = *climber;
        else if (climber->node)
            nodes->items[climber->node].self_ns += climber->ns;
    }
    climbers->count = kept;
    vec_free(&level);
    vec_free(&ids);
    map_free(&links);
}

static node_vec inverted_tree(const struct profile *profile)
{
    node_vec nodes = {0};
    climber_vec climbers = {0};

    vec_push(&nodes, (struct node){0});
    for (uint32_t path = 1; path < profile->run->paths.count; path++) {
        if (profile->path_ns[path])
            vec_push(&climbers, (struct climber){path, .ns = profile->path_ns[path]});
        nodes.items[0].total_ns += profile->path_ns[path];
    }
    while (climbers.count && nodes.count < MOST_INVERTED_NODES)
        climb_one_level(&nodes, &climbers, profile->run);
    vec_free(&climbers);
    return nodes;
}

/* Empty without regions, since it would only repeat the tree of paths. */
static node_vec tree_of_regions(const struct joint_tree *tree)
{
    node_vec nodes = {0};
    id_vec parents = {0};
    bool has_region = false;

    vec_push(&nodes, (struct node){.total_ns = tree->total_ns});
    vec_each (row, &tree->rows) {
        struct node node = {*vec_at(&parents, row->depth), row->function, row->label,
                            .total_ns = row->total_ns, .self_ns = row->self_ns};

        *vec_at(&parents, row->depth + 1) = (uint32_t)nodes.count;
        vec_push(&nodes, node);
        has_region |= row->label != NULL;
    }
    if (!has_region)
        nodes.items[0].total_ns = 0;
    vec_free(&parents);
    return nodes;
}

static int compare_widths(const void *left, const void *right, void *nodes)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct node *items = nodes;

    return items[a].total_ns != items[b].total_ns ? COMPARE(items[b].total_ns, items[a].total_ns)
                                                  : COMPARE(a, b);
}

/* Links the widest nodes to their parents, the widest first. */
static void link_widest(node_vec *nodes, size_t most)
{
    id_vec order = {0};

    for (uint32_t id = 1; id < nodes->count; id++)
        if (nodes->items[id].total_ns)
            vec_push(&order, id);
    if (order.count)
        qsort_r(order.items, order.count, sizeof(uint32_t), compare_widths, nodes->items);
    for (size_t at = MIN(order.count, most); at--;) {
        struct node *node = &nodes->items[order.items[at]], *parent = &nodes->items[node->parent];

        node->next_sibling = parent->first_child;
        parent->first_child = order.items[at];
    }
    vec_free(&order);
}

struct flames {
    json_t *symbols, *graphs;
    struct map symbol_ids;
    size_t most_frames;
};

enum { SYMBOL_ALL, SYMBOL_MERGED };

static uint32_t add_symbol(struct flames *flames, const char *name, const char *place,
                           const char *kind)
{
    json_array_append_new(flames->symbols,
                          json_pack("[oos]", html_name(name), html_name(place), kind));
    return (uint32_t)json_array_size(flames->symbols) - 1;
}

static uint32_t symbol_of(struct flames *flames, const struct node *node)
{
    const struct function *function = node->function;
    uint64_t key = node->label ? (uintptr_t)node->label : (uintptr_t)function;
    uint32_t id = map_get(&flames->symbol_ids, key);

    if (id)
        return id;
    if (node->label)
        id = add_symbol(flames, node->label->name, category_name(node->label->category), "region");
    else
        id = add_symbol(flames, function->name, basename(function->module),
                        function->is_python                         ? "python"
                        : !*function->module                        ? "other"
                        : strstr(basename(function->module), ".so") ? "library"
                        : *function->module == '['                  ? "library"
                                                                    : "program");
    map_put(&flames->symbol_ids, key, id);
    return id;
}

static void add_frame(json_t *frames, uint32_t symbol, uint32_t depth, uint64_t ns)
{
    json_array_append_new(frames, json_pack("[ooo]", count(symbol), count(depth), count(ns)));
}

/* What is neither a node's own nor in the children that are kept becomes one frame. */
static void add_merged(json_t *frames, const node_vec *nodes, const struct node *node)
{
    uint64_t ns = node->self_ns;

    for (uint32_t id = node->first_child; id; id = nodes->items[id].next_sibling)
        ns += nodes->items[id].total_ns;
    if (ns < node->total_ns)
        add_frame(frames, SYMBOL_MERGED, node->depth + 1, node->total_ns - ns);
}

static json_t *frames_of(struct flames *flames, node_vec *nodes)
{
    json_t *frames = json_array();
    struct node *root = nodes->items, *node = root;

    link_widest(nodes, flames->most_frames);
    add_frame(frames, SYMBOL_ALL, 0, root->total_ns);
    for (;;) {
        uint32_t next = node->first_child;

        for (; !next; node = &root[node->parent]) {
            add_merged(frames, nodes, node);
            if (node == root)
                return frames;
            next = node->next_sibling;
        }
        root[next].depth = node->depth + 1;
        node = &root[next];
        add_frame(frames, symbol_of(flames, node), node->depth, node->total_ns);
    }
}

/* Frees the nodes. */
static void add_graph(struct flames *flames, const char *kind, node_vec nodes)
{
    if (nodes.items[0].total_ns)
        json_array_append_new(
            flames->graphs, OBJECT({"kind", string(kind)}, {"frames", frames_of(flames, &nodes)}));
    vec_free(&nodes);
}

json_t *html_flames(const struct profile *profile, unsigned halvings)
{
    struct flames flames = {json_array(), json_array(),
                            .most_frames = html_limit(MOST_FRAMES, halvings)};

    add_symbol(&flames, "all", "", "other");
    add_symbol(&flames, "[small frames]", "", "merged");
    add_graph(&flames, "top_down", tree_of_paths(profile->run, profile->path_ns));
    add_graph(&flames, "inverted", inverted_tree(profile));
    add_graph(&flames, "regions", tree_of_regions(&profile->tree));
    add_graph(&flames, "gpu", tree_of_launches(profile));
    map_free(&flames.symbol_ids);
    return OBJECT({"symbols", flames.symbols}, {"graphs", flames.graphs});
}
