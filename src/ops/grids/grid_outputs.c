/* The end of a bare graph: keeps its inputs for the caller, and says how each looks as a tensor. It computes nothing.
 */
#include "ops/grids/placement.h"

static bool fits(const sps_placement *placed, sps_value_type type) {
    const int64_t cells = (int64_t)type.height * type.width;
    const int64_t height = placed->y_axis < 0 ? 1 : placed->shape.dims[placed->y_axis];
    const int64_t width = placed->x_axis < 0 ? 1 : placed->shape.dims[placed->x_axis];
    return type.is_dense && sps_shape_count(placed->shape) == cells * type.channels &&
           (placed->y_axis == placed->x_axis ? width == cells : height == type.height && width == type.width);
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_placement *placements = node->params;
    json_t *list = NULL;
    SPS_TRY(sps_json_list(source->settings, "outputs", node->input_count, node->input_count, &list, err));
    for (int i = 0; i < node->input_count; i++) {
        SPS_TRY(sps_read_placement(json_array_get(list, (size_t)i), &placements[i], err));
        if (!fits(&placements[i], node->inputs[i]->type))
            return sps_invalid(err, "%s is no dense grid of the shape of output %d", node->inputs[i]->name, i);
    }
    node->type = (sps_value_type){SPS_VALUE_TENSORS};
    return SPS_OK;
}

const sps_operator sps_op_grid_outputs = {
    "grid_outputs", "outputs", "", 1, SPS_MAX_INPUTS, SPS_MAX_INPUTS * sizeof(sps_placement), validate};
const sps_implementation sps_cpu_grid_outputs = {&sps_op_grid_outputs};
