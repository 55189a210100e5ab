/* A level's values at the centres of a finer level's nodes. */
#include "ops/octree/sampling.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    int levels = 1;
    SPS_TRY(sps_read_sampling(source->settings, node->params, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, source->settings, "levels", 1, SPS_MAX_OCTREE_DEPTH, &levels, err));
    return sps_follow_nodes(node, levels, err);
}

static void list_ancestor(const sps_gather *gather, int row, sps_gathered *found) {
    const sps_octree *tree = gather->run->tree;
    int node = sps_node_of_row(tree, gather->out->nodes, row);
    for (int depth = gather->out->nodes.depth - 1; depth >= found->in->nodes.depth; depth--)
        node = tree->levels[depth].node_of[node / SPS_SIBLINGS];
    sps_gather_add(found, sps_row_of_node(tree, found->in->nodes, node), 0, 1);
}

static void list_corners(const sps_gather *gather, int row, sps_gathered *found) {
    const sps_octree *tree = gather->run->tree;
    const sps_nodes fine = gather->out->nodes;
    int sample = 0, cell[3];
    float place[3];
    sps_octree_cell(sps_node_key(tree, fine.depth, sps_node_of_row(tree, fine, row)), &sample, cell);
    for (int axis = 0; axis < 3; axis++)
        place[axis] = ((float)cell[axis] + 0.5F) / (float)(1 << (fine.depth - found->in->nodes.depth));
    sps_list_place(tree, *(const sps_sampling *)gather->step->node->params, sample, place, found);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const bool is_linear = ((const sps_sampling *)step->node->params)->is_linear;
    sps_gather_run(
        &(sps_gather){is_linear ? list_corners : list_ancestor, sps_reduce_mean, step, inputs, out, context});
}

const sps_operator sps_op_octree_upsample = {"octree_upsample", "method wrap levels", "", 1, 1, sizeof(sps_sampling),
                                             validate};
const sps_implementation sps_cpu_octree_upsample = {&sps_op_octree_upsample, NULL, run};
