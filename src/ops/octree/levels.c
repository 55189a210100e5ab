#include "ops/octree/levels.h"

sps_status sps_read_nodes_type(sps_node *node, const json_t *settings, sps_error *err) {
    node->type.kind = SPS_VALUE_NODES;
    SPS_TRY(sps_json_int(settings, "depth", 0, SPS_MAX_OCTREE_DEPTH, &node->type.nodes.depth, err));
    SPS_TRY(sps_json_bool(settings, "occupied", &node->type.nodes.occupied, err));
    return sps_json_int(settings, "channels", 1, SPS_MAX_CHANNELS, &node->type.channels, err);
}

sps_status sps_follow_nodes(sps_node *node, int step, sps_error *err) {
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_NODES, NULL, "...", err));
    node->type = node->inputs[0]->type;
    node->type.nodes.depth += step;
    if (node->type.nodes.depth < 0 || node->type.nodes.depth > SPS_MAX_OCTREE_DEPTH)
        return sps_invalid(err, "leads to depth %d, expected 0 to %d", node->type.nodes.depth, SPS_MAX_OCTREE_DEPTH);
    return SPS_OK;
}

sps_status sps_read_octree_stencil(sps_node *node, const json_t *settings, bool transposed, sps_octree_stencil *stencil,
                                   sps_error *err) {
    int kernel[3], stride = 1;
    SPS_TRY(sps_json_ints(settings, "kernel", 3, 1, 3, kernel, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, settings, "stride", 1, 2, &stride, err));
    *stencil = sps_octree_stencil_of(kernel, stride, transposed);
    SPS_TRY(sps_follow_nodes(node, stride == 1 ? 0 : transposed ? 1 : -1, err));
    if (stride == 1 && node->type.nodes.depth == 0)
        return sps_invalid(err, "works at depth 0, where there are no neighbours");
    return SPS_OK;
}
