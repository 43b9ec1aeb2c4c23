/* Which node writes the outputs when the run's folder goes away. */
#include "unit.h"

#include "base/files.h"
#include "recorder/nodes.h"

static char *join_alone(struct nodes *nodes)
{
    const struct job job = {.spans_nodes = true, .rank_count = 1, .node = 1};
    char *root = fresh_path(".nodes");

    assert_int_equal(nodes_join(nodes, &(struct run_place){root, "program", root, &job}), 0);
    return root;
}

TEST(a_run_that_its_writer_has_removed_is_not_written_again)
{
    static struct nodes nodes;
    char *root = join_alone(&nodes);

    nodes_mark_done(&nodes, 1);
    assert_int_equal(nodes_whose_turn(&nodes), NODES_WE_WRITE);
    assert_int_equal(nodes_whose_turn(&nodes), NODES_OTHER_WRITES);
    folder_remove(nodes.folder);
    assert_int_equal(nodes_whose_turn(&nodes), NODES_OTHER_WRITES);
    folder_remove(root);
    free(root);
}

TEST(a_run_that_lost_its_markers_earlier_is_still_written)
{
    static struct nodes nodes;
    char *root = join_alone(&nodes);

    folder_remove(nodes.folder);
    nodes_mark_done(&nodes, 1);
    assert_int_equal(nodes_whose_turn(&nodes), NODES_WE_WRITE);
    folder_remove(root);
    free(root);
}

RUN_TESTS(cmocka_unit_test(a_run_that_its_writer_has_removed_is_not_written_again),
          cmocka_unit_test(a_run_that_lost_its_markers_earlier_is_still_written))
