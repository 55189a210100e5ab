/* The largest of each node's children. An empty node gets zero. */
#include "ops/drivers/gather.h"
#include "ops/octree/levels.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    return sps_follow_nodes(node, -1, err);
}

static void list(const sps_gather *gather, int row, sps_gathered *found) {
    const sps_octree *tree = gather->run->tree;
    const sps_nodes parents = gather->out->nodes;
    const int group = parents.occupied ? row : tree->levels[parents.depth].children[row];
    for (int slot = 0; group >= 0 && slot < SPS_SIBLINGS; slot++)
        sps_gather_add(found, sps_row_of_node(tree, found->in->nodes, SPS_SIBLINGS * group + slot), slot, 1);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){list, sps_reduce_largest, step, inputs, out, context});
}

const sps_operator sps_op_octree_max_pool = {"octree_max_pool", "", "", 1, 1, 0, validate, SPS_GIVES_EMPTY_ZEROS};
const sps_implementation sps_cpu_octree_max_pool = {&sps_op_octree_max_pool, NULL, run};
