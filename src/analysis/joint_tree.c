/*
 * A region's calls are known only by the regions around them, so they cannot be split among untimed
 * callers: the region hangs below the frames that all its samples share. Samples then move time
 * from a region's own to the functions below it, never more than it has, so every total stays
 * exact.
 */
#include "analysis/joint_tree.h"

#include "analysis/stack_match.h"

/* A node of the tree, or of the routes: the chains of frames that lead to regions. */
struct node {
    uint32_t parent, depth;
    struct stack_frame frame; /* its site is the label of any region */
    uint64_t calls, samples, total_ns, self_ns, timed_ns;
    double probe_ns;
};

struct trie {
    VEC(struct node) nodes;
    struct map ids[2]; /* by parent, and function or label */
};

struct vote {
    uint32_t path, route;
    uint64_t ns;
};

/* What is worked out for each path of regions. */
struct placing {
    uint32_t route, node;
    bool has_route;
    uint64_t own_ns, sampled_ns;
};

struct builder {
    const struct run *run;
    const struct region_paths *paths;
    struct placing *placings;
    bool *was_timed; /* by label */
    struct trie routes, tree;
    VEC(struct vote) votes;
    struct map vote_links;
    struct stack_match match;
};

/* A function that calls itself stays one node. */
static uint32_t descend(struct trie *trie, uint32_t parent, struct stack_frame frame)
{
    const struct node *above = &trie->nodes.items[parent];
    struct map *ids = &trie->ids[frame.site != 0];
    uint64_t key = map_pair(parent, frame.site ? frame.site : frame.function);

    if (parent && above->frame.site == frame.site &&
        (frame.site || above->frame.function == frame.function))
        return parent;

    uint32_t id = map_get(ids, key);
    if (!id) {
        id = (uint32_t)vec_push(&trie->nodes,
                                (struct node){parent, above->depth + 1, .frame = frame});
        map_put(ids, key, id);
    }
    trie->nodes.items[id].frame.is_inlined &= frame.is_inlined;
    return id;
}

static uint32_t shared_route(const struct trie *routes, uint32_t a, uint32_t b)
{
    /* A node comes after its parent. */
    while (a != b)
        if (a > b)
            a = routes->nodes.items[a].parent;
        else
            b = routes->nodes.items[b].parent;
    return a;
}

static void add_vote(struct builder *builder, const struct frame_gap *gap, uint64_t ns)
{
    struct placing *placing = &builder->placings[gap->path];
    uint32_t route = 0;

    for (size_t at = gap->first; at < gap->end; at++)
        route = descend(&builder->routes, route, builder->match.frames.items[at]);
    placing->route =
        placing->has_route ? shared_route(&builder->routes, placing->route, route) : route;
    placing->has_route = true;
    if (!route)
        return;

    uint64_t key = map_pair(gap->path, route);
    if (!map_get(&builder->vote_links, key))
        map_put(&builder->vote_links, key,
                1 + (uint32_t)vec_push(&builder->votes, (struct vote){gap->path, route, 0}));
    vec_at(&builder->votes, map_get(&builder->vote_links, key) - 1)->ns += ns;
}

static void find_routes(struct builder *builder)
{
    vec_each (samples, &builder->paths->samples) {
        builder->placings[samples->path].sampled_ns += samples->ns;
        if (!samples->path)
            continue;
        stack_match(&builder->match, builder->run, builder->paths, samples);
        vec_each (gap, &builder->match.gaps)
            add_vote(builder, gap, samples->ns);
    }
}

static void find_own_times(struct builder *builder)
{
    for (size_t id = 1; id < builder->paths->paths.count; id++) {
        const struct region_path *path = &builder->paths->paths.items[id];
        uint64_t *around = &builder->placings[path->parent].own_ns;

        builder->placings[id].own_ns = path->total_ns;
        *around -= MIN(path->total_ns, *around);
        builder->was_timed[path->label] = true;
    }
}

static void place_regions(struct builder *builder)
{
    const struct run *run = builder->run;
    id_vec route = {0};

    for (size_t id = 1; id < builder->paths->paths.count; id++) {
        const struct region_path *path = &builder->paths->paths.items[id];
        struct placing *placing = &builder->placings[id];
        uint32_t around = builder->placings[path->parent].node, caller = around;

        for (uint32_t at = placing->route; at; at = builder->routes.nodes.items[at].parent)
            vec_push(&route, at);
        while (route.count)
            caller = descend(&builder->tree, caller,
                             builder->routes.nodes.items[route.items[--route.count]].frame);
        placing->node = descend(&builder->tree, caller, (struct stack_frame){.site = path->label});

        struct node *nodes = builder->tree.nodes.items, *node = &nodes[placing->node];
        node->calls += path->calls;
        node->self_ns += placing->own_ns;
        node->timed_ns += placing->node == around ? 0 : path->total_ns;
        if (label_is_probed(&run->labels.items[path->label])) {
            node->probe_ns += (double)path->calls * run->probe_cost.inside_ns;
            nodes[caller].probe_ns += (double)path->calls * run->probe_cost.outside_ns;
        }
    }
    vec_free(&route);
}

/* A timed function with no region open is in its first or last instructions: its caller's time. */
static size_t end_of_frames(const struct builder *builder)
{
    const struct stack_match *match = &builder->match;
    size_t end = match->frames.count;

    while (end > match->first_inside && match->frames.items[end - 1].is_inlined)
        end--;

    uint32_t site = end > match->first_inside ? match->frames.items[end - 1].site : 0;
    return site && builder->was_timed[site] &&
                   !label_is_switched_off(&builder->run->labels.items[site])
               ? end - 1
               : match->frames.count;
}

static void place_samples(struct builder *builder, const struct path_samples *samples)
{
    const struct placing *placing = &builder->placings[samples->path];
    uint32_t leaf = placing->node;
    uint64_t ns = samples->ns;

    stack_match(&builder->match, builder->run, builder->paths, samples);
    for (size_t at = builder->match.first_inside, end = end_of_frames(builder); at < end; at++)
        leaf = descend(&builder->tree, leaf, builder->match.frames.items[at]);

    struct node *nodes = builder->tree.nodes.items;
    if (samples->path) {
        /* Rounded up, so that no crumbs stay behind. */
        if (placing->sampled_ns > placing->own_ns)
            ns = (uint64_t)(((unsigned __int128)ns * placing->own_ns + placing->sampled_ns - 1) /
                            placing->sampled_ns);
        ns = MIN(ns, nodes[placing->node].self_ns);
        nodes[placing->node].self_ns -= ns;
    }
    nodes[leaf].self_ns += ns;
    nodes[leaf].samples += samples->count;
}

static void add_up(struct trie *tree)
{
    for (size_t id = tree->nodes.count; --id;) {
        struct node *node = &tree->nodes.items[id], *parent = &tree->nodes.items[node->parent];

        /* The limit keeps a parent ahead of its children, whatever a damaged recording holds. */
        node->total_ns = MIN(node->total_ns + MIN(node->self_ns, INT64_MAX), INT64_MAX);
        parent->total_ns = MIN(parent->total_ns + node->total_ns, INT64_MAX);
        parent->probe_ns += node->probe_ns;
    }
}

static int compare_nodes(const void *left, const void *right, void *nodes)
{
    const struct node *a = (struct node *)nodes + *(const uint32_t *)left;
    const struct node *b = (struct node *)nodes + *(const uint32_t *)right;

    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : COMPARE(a, b);
}

static struct joint_row row_of(const struct run *run, const struct node *node, uint32_t rank)
{
    bool has_label = node->frame.site || node->calls;

    return (struct joint_row){
        .label = has_label ? &run->labels.items[node->frame.site] : NULL,
        .function = has_label ? NULL : &run->functions.items[node->frame.function],
        .depth = node->depth - 1,
        .rank = rank,
        .calls = node->calls,
        .samples = node->samples,
        .total_ns = node->total_ns,
        .self_ns = node->self_ns,
        .timed_ns = node->timed_ns,
        .probe_ns = probe_ns_within(node->probe_ns, node->total_ns),
        .is_inlined = node->frame.is_inlined,
    };
}

/* A time that enough nodes reach to fill the rows. It spares sorting the others. */
static uint64_t least_listed_ns(const struct trie *tree)
{
    size_t by_bit[64] = {0}, reaching = 0;

    for (size_t id = 1; id < tree->nodes.count; id++)
        by_bit[63 - __builtin_clzll(tree->nodes.items[id].total_ns | 1)]++;
    for (int bit = 63; bit; bit--) {
        reaching += by_bit[bit];
        if (reaching >= JOINT_TREE_ROWS)
            return 1ULL << bit;
    }
    return 0;
}

/* Gives each node's row, plus one; 0 if it has none. */
static uint32_t *list_rows(struct joint_tree *tree, const struct builder *builder)
{
    struct node *nodes = builder->tree.nodes.items;
    size_t count = builder->tree.nodes.count;
    uint32_t *links = must_calloc(count, sizeof(*links));
    uint32_t *spans = must_calloc(count, sizeof(*spans));
    uint32_t *next_rows = must_calloc(count, sizeof(*next_rows));
    uint64_t least_ns = least_listed_ns(&builder->tree);
    id_vec ranked = {0};

    for (uint32_t id = 1; id < count; id++)
        if (nodes[id].total_ns >= least_ns)
            vec_push(&ranked, id);
    if (ranked.count)
        qsort_r(ranked.items, ranked.count, sizeof(*ranked.items), compare_nodes, nodes);
    ranked.count = MIN(ranked.count, JOINT_TREE_ROWS);
    tree->rows_left_out = count - 1 - ranked.count;
    for (size_t rank = ranked.count; rank--;)
        spans[nodes[ranked.items[rank]].parent] += ++spans[ranked.items[rank]];
    for (uint32_t rank = 0; rank < ranked.count; rank++) {
        uint32_t id = ranked.items[rank], row = next_rows[nodes[id].parent];

        next_rows[nodes[id].parent] += spans[id];
        links[id] = next_rows[id] = row + 1;
        *vec_at(&tree->rows, row) = row_of(builder->run, &nodes[id], rank);
    }
    vec_free(&ranked);
    free(spans);
    free(next_rows);
    return links;
}

static int compare_votes(const void *left, const void *right)
{
    const struct vote *a = left, *b = right;

    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->route, b->route);
}

static void name_callers(struct joint_tree *tree, struct builder *builder, const uint32_t *links)
{
    struct map named = {0};

    vec_sort(&builder->votes, compare_votes);
    vec_each (vote, &builder->votes) {
        const struct placing *placing = &builder->placings[vote->path];
        uint32_t link = links[placing->node];
        uint32_t caller = builder->routes.nodes.items[vote->route].frame.function;

        if (!link || vote->route == placing->route || map_get(&named, map_pair(link, caller)))
            continue;
        map_put(&named, map_pair(link, caller), 1);
        vec_push(&vec_at(&tree->rows, link - 1)->via, builder->run->functions.items[caller].name);
    }
    map_free(&named);
}

static void trie_free(struct trie *trie)
{
    vec_free(&trie->nodes);
    for (size_t i = 0; i < ARRAY_SIZE(trie->ids); i++)
        map_free(&trie->ids[i]);
}

void joint_tree_build(struct joint_tree *tree, const struct run *run,
                      const struct region_paths *paths)
{
    struct builder builder = {run, paths, must_calloc(paths->paths.count, sizeof(struct placing)),
                              .was_timed = must_calloc(run->labels.count, sizeof(bool))};

    vec_push(&builder.routes.nodes, (struct node){0});
    vec_push(&builder.tree.nodes, (struct node){0});
    find_own_times(&builder);
    find_routes(&builder);
    place_regions(&builder);
    vec_each (samples, &paths->samples)
        place_samples(&builder, samples);
    add_up(&builder.tree);
    *tree = (struct joint_tree){.total_ns = builder.tree.nodes.items[0].total_ns};

    uint32_t *links = list_rows(tree, &builder);
    name_callers(tree, &builder, links);
    free(links);
    free(builder.placings);
    free(builder.was_timed);
    trie_free(&builder.routes);
    trie_free(&builder.tree);
    vec_free(&builder.votes);
    map_free(&builder.vote_links);
    stack_match_free(&builder.match);
}

void joint_tree_free(struct joint_tree *tree)
{
    vec_each (row, &tree->rows)
        vec_free(&row->via);
    vec_free(&tree->rows);
}
