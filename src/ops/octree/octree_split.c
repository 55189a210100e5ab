/* Keeps those nodes of the growing tree's finest level whose second logit is the larger, and may add the next level.
 * It passes its first input on, for the layers that need the split. Further nodes for the same level only do that. */
#include <stdlib.h>

#include "ops/drivers/gather.h"
#include "ops/octree/levels.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    const sps_value_type logits = node->inputs[1]->type;
    SPS_TRY(sps_json_bool(source->settings, "grow", node->params, err));
    SPS_TRY(sps_check_input(node, 1, SPS_VALUE_NODES, NULL, "depth, 2", err));
    SPS_TRY(sps_follow_nodes(node, 0, err));
    if (!logits.is_grown || logits.nodes.occupied)
        return sps_invalid(err, "expected logits for all nodes of a level of the growing tree");
    node->type.split_levels = logits.nodes.depth + 1;
    return SPS_OK;
}

static sps_status accept(const sps_step *step, const sps_run *context, sps_value *out, sps_error *err) {
    (void)out;
    const sps_value *logits = context->step_inputs[1];
    sps_growth *growth = context->growth;
    if (logits->nodes.depth < growth->split_levels)
        return SPS_OK;
    int32_t *kept = sps_allocate((size_t)logits->row_count, sizeof *kept);
    SPS_TRY(SPS_ALLOCATED(kept, err));
    for (int row = 0; row < logits->row_count; row++)
        kept[row] = sps_value_row(logits, row)[1] > sps_value_row(logits, row)[0];
    const sps_status status = sps_octree_split(growth->tree, logits->nodes.depth, kept, err);
    free(kept);
    SPS_TRY(status);
    growth->split_levels = logits->nodes.depth + 1;
    return *(const bool *)step->node->params ? sps_octree_grow(growth->tree, context->threads, err) : SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){sps_list_same_node, sps_reduce_largest, step, inputs, out, context});
}

const sps_operator sps_op_octree_split = {"octree_split", "grow", "", 2, 2, sizeof(bool), validate, SPS_ACCEPTS_ROWS};
const sps_implementation sps_cpu_octree_split = {&sps_op_octree_split, NULL, run, accept};
