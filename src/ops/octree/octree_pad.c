/* From the occupied nodes to all nodes, with a constant in the empty ones. */
#include <float.h>

#include "ops/drivers/gather.h"
#include "ops/octree/levels.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    double value = 0;
    SPS_TRY(SPS_OPTIONAL(sps_json_number, source->settings, "value", -FLT_MAX, FLT_MAX, &value, err));
    *(float *)node->params = (float)value;
    SPS_TRY(sps_follow_nodes(node, 0, err));
    if (!node->type.nodes.occupied)
        return sps_invalid(err, "%s is on all nodes already", node->inputs[0]->name);
    node->type.nodes.occupied = false;
    return SPS_OK;
}

static sps_status accept(const sps_step *step, const sps_run *context, sps_value *out, sps_error *err) {
    (void)context, (void)err;
    out->nodes.occupied &= *(const float *)step->node->params == 0;
    return SPS_OK;
}

static void reduce(const sps_gather *gather, int row, const sps_gathered *found, float *out) {
    sps_reduce_largest(gather, row, found, out);
    for (int c = 0; found->count == 0 && c < gather->step->node->type.channels; c++)
        out[c] = *(const float *)gather->step->node->params;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){sps_list_same_node, reduce, step, inputs, out, context});
}

const sps_operator sps_op_octree_pad = {"octree_pad",         "value", "", 1, 1, sizeof(float), validate,
                                        SPS_GIVES_EMPTY_ZEROS};
const sps_implementation sps_cpu_octree_pad = {&sps_op_octree_pad, NULL, run, accept};
