/* A level as a dense volume, with zeros where it has no node. */
#include "ops/drivers/gather.h"
#include "ops/octree/levels.h"

enum { MAX_DEPTH = 9 };

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    SPS_TRY(sps_follow_nodes(node, 0, err));
    if (node->type.nodes.depth > MAX_DEPTH)
        return sps_unsupported(err, "works at depth %d; the limit is %d", node->type.nodes.depth, MAX_DEPTH);
    node->type.kind = SPS_VALUE_VOXELS;
    node->type.nodes.occupied = false;
    return SPS_OK;
}

static void list(const sps_gather *gather, int row, sps_gathered *found) {
    const int depth = found->in->nodes.depth, last = (1 << depth) - 1;
    const uint64_t key = sps_octree_key(row >> 3 * depth, row >> 2 * depth & last, row >> depth & last, row & last);
    sps_gather_add(found, sps_octree_find(gather->run->tree, found->in->nodes, key), 0, 1);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){list, sps_reduce_largest, step, inputs, out, context});
}

const sps_operator sps_op_octree_voxels = {"octree_voxels", "", "", 1, 1, 0, validate, SPS_TAKES_ABSENT_ZEROS};
const sps_implementation sps_cpu_octree_voxels = {&sps_op_octree_voxels, NULL, run};
