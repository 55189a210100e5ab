/* Carries rows from the given tree to the same cells of the tree that the graph grows, with zeros where the given one
 * has none. Alone, it begins that tree, full to its depth. A second input is any matrix on it that comes late enough.
 */
#include "ops/drivers/gather.h"
#include "ops/octree/levels.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    SPS_TRY(sps_follow_nodes(node, 0, err));
    if (node->type.is_grown || (node->input_count == 2 && !node->inputs[1]->type.is_grown))
        return sps_invalid(err, "expected rows of the given tree, and then optionally of the growing one");
    node->type.is_grown = true;
    node->type.split_levels = node->input_count == 1 ? node->type.nodes.depth : 0;
    return SPS_OK;
}

static sps_status accept(const sps_step *step, const sps_run *context, sps_value *out, sps_error *err) {
    sps_growth *growth = context->growth;
    const int depth = out->nodes.depth;
    if (step->node->input_count == 2)
        return SPS_OK;
    if (growth->tree)
        return depth == growth->first_depth
                   ? SPS_OK
                   : sps_invalid(err, "begins the tree at depth %d, but another node did at %d", depth,
                                 growth->first_depth);
    growth->split_levels = growth->first_depth = depth;
    return sps_octree_create_full(context->given_tree->info.samples, depth, &growth->tree, err);
}

static void list(const sps_gather *gather, int row, sps_gathered *found) {
    const sps_octree *tree = gather->run->tree;
    const uint64_t key = sps_node_key(tree, gather->out->nodes.depth, sps_node_of_row(tree, gather->out->nodes, row));
    sps_gather_add(found, sps_octree_find(gather->run->given_tree, found->in->nodes, key), 0, 1);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){list, sps_reduce_largest, step, inputs, out, context});
}

const sps_operator sps_op_octree_align = {"octree_align", "", "", 1, 2, 0, validate};
const sps_implementation sps_cpu_octree_align = {&sps_op_octree_align, NULL, run, accept};
