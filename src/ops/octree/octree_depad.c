/* From all nodes to the occupied ones. */
#include "ops/drivers/gather.h"
#include "ops/octree/levels.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    SPS_TRY(sps_follow_nodes(node, 0, err));
    if (node->type.nodes.occupied)
        return sps_invalid(err, "%s is on the occupied nodes already", node->inputs[0]->name);
    node->type.nodes.occupied = true;
    return SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){sps_list_same_node, sps_reduce_largest, step, inputs, out, context});
}

const sps_operator sps_op_octree_depad = {"octree_depad", "", "", 1, 1, 0, validate, SPS_TAKES_ABSENT_ZEROS};
const sps_implementation sps_cpu_octree_depad = {&sps_op_octree_depad, NULL, run};
