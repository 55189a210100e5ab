/* Convolution on an octree. Stride 2 leads one level up. */
#include "ops/octree/convolution.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    return sps_octree_conv_validate(node, source, false, err);
}

const sps_operator sps_op_octree_conv = {
    "octree_conv", "channels kernel stride groups",    "weight bias", 1, 1, sizeof(sps_octree_convolution),
    validate,      SPS_LINEAR | SPS_TAKES_ABSENT_ZEROS};
const sps_implementation sps_cpu_octree_conv = {&sps_op_octree_conv, sps_octree_conv_plan, sps_octree_conv_run};
