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

static const char *const KINDS[] = {"pillars",        "a grid",        "candidates", "boxes",
                                    "an anchor mask", "sparse voxels", "tensors",    "octree nodes",
                                    "voxels",         "samples",       "queries"};

sps_status sps_check_input(const sps_node *node, int input, sps_value_kind kind, sps_dims *dims, const char *pattern,
                           sps_error *err) {
    const sps_node *source = node->inputs[input];
    const sps_value_type type = source->type;
    if (type.kind != kind)
        return sps_invalid(err, "%s: got %s, expected %s", source->name, KINDS[type.kind], KINDS[kind]);
    return sps_check_shape(dims, source->name,
                           sps_is_matrix(kind) ? SPS_SHAPE(type.nodes.depth, type.channels)
                                               : SPS_SHAPE(type.height, type.width, type.channels),
                           pattern, err);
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

static sps_status check_channels(int64_t channels, sps_error *err) {
    if (channels < 1 || channels > SPS_MAX_CHANNELS)
        return sps_unsupported(err, "gives %" PRId64 " channels; the limit is %d", channels, SPS_MAX_CHANNELS);
    return SPS_OK;
}

sps_status sps_set_grid_size(sps_node *node, int height, int width, int64_t channels, bool is_dense, sps_error *err) {
    const int64_t cells = (int64_t)height * width;
    if (cells < 1 || cells > SPS_MAX_GRID_CELLS || SPS_MAX(height, width) > SPS_MAX_GRID_SIDE)
        return sps_unsupported(err, "gives a grid of %d x %d cells; the limits are 1 to %d a side and %d in all",
                               height, width, SPS_MAX_GRID_SIDE, SPS_MAX_GRID_CELLS);
    SPS_TRY(check_channels(channels, err));
    node->type =
        (sps_value_type){SPS_VALUE_GRID, height, width, (int)channels, .max_rows = cells, .is_dense = is_dense};
    return SPS_OK;
}

sps_status sps_set_grid_type(sps_node *node, int64_t channels, sps_error *err) {
    const sps_value_type in = node->inputs[0]->type;
    return sps_set_grid_size(node, sps_stencil_extent(node->stencil, in.height),
                             sps_stencil_extent(node->stencil, in.width), channels, in.is_dense, err);
}

sps_status sps_set_rowwise_type(sps_node *node, int64_t channels, sps_error *err) {
    const sps_value_type first = node->inputs[0]->type;
    const bool is_matrix = sps_is_matrix(first.kind);
    const char *on_matrix = channels ? "depth, ?" : "depth, channels",
               *on_grid = channels ? "height, width, ?" : "height, width, channels";
    sps_dims dims = {0};
    for (int i = 0; i < node->input_count; i++) {
        SPS_TRY(sps_check_input(node, i, is_matrix || first.layout ? first.kind : SPS_VALUE_GRID, &dims,
                                is_matrix ? on_matrix : on_grid, err));
        if (node->inputs[i]->type.layout != first.layout || node->inputs[i]->type.channels == 0)
            return sps_invalid(err, "%s has no rows on the voxels of %s", node->inputs[i]->name, node->inputs[0]->name);
        if (node->inputs[i]->type.nodes.occupied != first.nodes.occupied)
            return sps_invalid(err, "of %s and %s, one is on all nodes and one on the occupied ones",
                               node->inputs[0]->name, node->inputs[i]->name);
    }
    SPS_TRY(check_channels(channels ? channels : first.channels, err));
    node->type = first;
    node->type.channels = channels ? (int)channels : first.channels;
    return SPS_OK;
}

sps_status sps_validate_rowwise(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    return sps_set_rowwise_type(node, 0, err);
}
