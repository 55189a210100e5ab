/* The transpose of a convolution on an octree. Stride 2 leads one level down. */
#include "ops/octree/convolution.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    return sps_octree_conv_validate(node, source, true, err);
}

const sps_operator sps_op_octree_deconv = {
    "octree_deconv", "channels kernel stride",           "weight bias", 1, 1, sizeof(sps_octree_convolution),
    validate,        SPS_LINEAR | SPS_TAKES_ABSENT_ZEROS};
const sps_implementation sps_cpu_octree_deconv = {&sps_op_octree_deconv, sps_octree_conv_plan, sps_octree_conv_run};
