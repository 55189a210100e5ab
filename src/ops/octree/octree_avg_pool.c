/* The mean of the neighbours that are present. As in ocnn, stride 2 gives rows for occupied nodes only. */
#include "ops/drivers/gather.h"
#include "ops/octree/levels.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_octree_stencil *stencil = node->params;
    SPS_TRY(sps_read_octree_stencil(node, source->settings, false, stencil, err));
    node->type.nodes.occupied |= stencil->stride == 2;
    return SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){sps_list_taps, sps_reduce_mean, step, inputs, out, context, step->node->params});
}

const sps_operator sps_op_octree_avg_pool = {"octree_avg_pool",          "kernel stride", "", 1, 1,
                                             sizeof(sps_octree_stencil), validate};
const sps_implementation sps_cpu_octree_avg_pool = {&sps_op_octree_avg_pool, NULL, run};
