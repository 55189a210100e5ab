/* The end of a bare octree graph with several outputs: keeps its inputs for the caller. */
#include "ops/backend.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    for (int i = 0; i < node->input_count; i++)
        if (!sps_is_matrix(node->inputs[i]->type.kind))
            return sps_invalid(err, "%s is no matrix on an octree", node->inputs[i]->name);
    node->type = (sps_value_type){SPS_VALUE_TENSORS};
    return SPS_OK;
}

const sps_operator sps_op_octree_outputs = {"octree_outputs", "", "", 1, SPS_MAX_INPUTS, 0, validate};
const sps_implementation sps_cpu_octree_outputs = {&sps_op_octree_outputs};
