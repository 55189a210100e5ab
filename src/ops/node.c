#include "ops/node.h"

#include <inttypes.h>
#include <string.h>

const sps_operator *sps_operator_named(const char *name) {
#define ADDRESS(name) &sps_op_##name,
    static const sps_operator *const ALL[] = {SPS_OPERATORS(ADDRESS)};
    for (int i = 0; i < SPS_COUNT(ALL); i++)
        if (strcmp(ALL[i]->name, name) == 0)
            return ALL[i];
    return NULL;
}

sps_status sps_check_input(const sps_node *node, int input, sps_value_kind kind, sps_dims *dims, const char *pattern,
                           sps_error *err) {
    static const char *const KINDS[] = {"pillars", "a grid", "candidates", "boxes"};
    const sps_node *source = node->inputs[input];
    const sps_value_type type = source->type;
    if (type.kind != kind)
        return sps_invalid(err, "%s: got %s, expected %s", source->name, KINDS[type.kind], KINDS[kind]);
    return sps_check_shape(dims, source->name, SPS_SHAPE(type.height, type.width, type.channels), pattern, err);
}

sps_status sps_node_weight(const sps_node_source *source, const char *role, sps_dims *dims, const char *pattern,
                           const float **values, sps_error *err) {
    const char *name = NULL;
    SPS_TRY(sps_json_string(source->weight_names, role, &name, err));
    const sps_tensor *tensor = sps_weights_find(source->weights, name);
    if (!tensor)
        return sps_invalid(err, "the tensor %s is missing", name);
    *values = tensor->data;
    return sps_check_shape(dims, name, tensor->shape, pattern, err);
}

sps_status sps_set_grid_type(sps_node *node, int64_t channels, sps_error *err) {
    const int height = sps_stencil_extent(node->stencil, node->inputs[0]->type.height);
    const int width = sps_stencil_extent(node->stencil, node->inputs[0]->type.width);
    const int64_t cells = (int64_t)height * width;
    if (cells < 1 || cells > SPS_MAX_GRID_CELLS || SPS_MAX(height, width) > SPS_MAX_GRID_SIDE)
        return sps_unsupported(err, "gives a grid of %d x %d cells; the limits are 1 to %d a side and %d in all",
                               height, width, SPS_MAX_GRID_SIDE, SPS_MAX_GRID_CELLS);
    if (channels < 1 || channels > SPS_MAX_CHANNELS)
        return sps_unsupported(err, "gives %" PRId64 " channels; the limit is %d", channels, SPS_MAX_CHANNELS);
    node->type = (sps_value_type){SPS_VALUE_GRID, height, width, (int)channels, .max_rows = cells};
    return SPS_OK;
}
