#include "ops/octree/convolution.h"

#include <math.h>
#include <string.h>

#include "ops/drivers/thin.h"

/* Most taps are absent, so a block needs more rows than a grid's to repay fetching the weights. A power of two would
 * put the taps' lists into the same cache sets. */
enum { BLOCK_ROWS = 520 };

typedef struct {
    sps_thin_layer thin; /* if it has weights, it serves instead of the pairs */
    sps_pair_plan pairs;
    const float *empty_row;
} conv_state;

typedef struct {
    const sps_octree *tree;
    const sps_octree_stencil *stencil;
    const sps_value *in, *out;
} conv_map;

sps_status sps_octree_read_weights(sps_node *node, const sps_node_source *source, const char *pattern, sps_error *err) {
    sps_octree_convolution *params = node->params;
    sps_linear *linear = &params->layer.linear;
    linear->taps = params->stencil.taps;
    sps_dims dims =
        SPS_DIMS({"groups", linear->groups}, {"taps", linear->taps}, {"in", linear->in}, {"out", linear->out});
    SPS_TRY(sps_node_weight(source, "weight", &dims, pattern, &linear->weights, err));
    const bool pads = params->stencil.stride == 2 && !params->stencil.transposed && !node->type.nodes.occupied;
    if (pads && json_object_get(source->weight_names, "bias"))
        SPS_TRY(sps_node_weight(source, "bias", &dims, "out", &params->withheld_bias, err));
    node->type.channels = linear->out;
    return sps_linear_read_bias(linear, source, err);
}

sps_status sps_octree_plan_empty_row(const sps_node *node, const sps_planner *planner, const float **row,
                                     sps_error *err) {
    const sps_octree_convolution *params = node->params;
    const sps_linear *linear = &params->layer.linear;
    float *values = NULL;
    if (!params->withheld_bias)
        return SPS_OK;
    SPS_TRY(SPS_NEW(planner->arena, values, sps_row_width(linear->out), err));
    for (int c = 0; c < linear->out; c++)
        values[c] = fmaxf(linear->affine.shift[c] - params->withheld_bias[c] * linear->affine.scale[c],
                          linear->relu ? 0 : -INFINITY);
    *row = values;
    return SPS_OK;
}

void sps_octree_fill_empty(const float *row, const sps_octree *tree, const sps_value *out) {
    for (int node = 0; row && node < out->row_count; node++)
        if (tree->levels[out->nodes.depth].children[node] < 0)
            memcpy(sps_value_row(out, node), row, (size_t)out->width * sizeof *row);
}

sps_status sps_octree_conv_validate(sps_node *node, const sps_node_source *source, bool transposed, sps_error *err) {
    sps_octree_convolution *params = node->params;
    sps_linear *linear = &params->layer.linear;
    SPS_TRY(sps_read_octree_stencil(node, source->settings, transposed, &params->stencil, err));
    *linear = (sps_linear){.groups = 1, .in = node->type.channels};
    SPS_TRY(sps_json_int(source->settings, "channels", 1, SPS_MAX_CHANNELS, &linear->out, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, source->settings, "groups", 1, SPS_MAX_CHANNELS, &linear->groups, err));
    if (linear->in % linear->groups || linear->out % linear->groups)
        return sps_invalid(err, "groups: %d does not divide both %d and %d channels", linear->groups, linear->in,
                           linear->out);
    const int in = linear->in / linear->groups, out = linear->out / linear->groups;
    linear->in_stride = transposed ? 1 : out;
    linear->out_stride = transposed ? in : 1;
    linear->tap_stride = (ptrdiff_t)in * out;
    linear->group_stride = linear->tap_stride * params->stencil.taps;
    const char *grouped = "groups, taps, in / groups, out / groups";
    SPS_TRY(sps_octree_read_weights(node, source,
                                    transposed           ? "taps, out, in"
                                    : linear->groups > 1 ? grouped
                                                         : "taps, in, out",
                                    err));
    params->layer.takes_addend = !params->withheld_bias;
    return SPS_OK;
}

sps_status sps_octree_conv_plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    conv_state *state = NULL;
    SPS_TRY(SPS_NEW(planner->arena, state, 1, err));
    step->state = state;
    state->pairs.block_rows = BLOCK_ROWS;
    SPS_TRY(sps_octree_plan_empty_row(step->node, planner, &state->empty_row, err));
    if (step->node->input_count == 1 && sps_is_thin(step->node->params))
        return sps_thin_prepare(&state->thin, step->node->params, planner, err);
    return sps_convolution_plan_pairs(&state->pairs, step, planner, err);
}

static void list_pairs(const void *context, int first, int count, const sps_pairs *shared) {
    const conv_map *map = context;
    const sps_pairs pairs = *shared; /* copies that no store can alias */
    const sps_value in = *map->in;
    sps_tap_walk walk = {map->tree, map->stencil, in.nodes, map->out->nodes, -1};
    for (int row = first; row < first + count; row++) {
        float *out = sps_value_row(map->out, row);
        for (sps_taps taps = sps_tap_walk_to(&walk, row); taps.present; taps.present &= taps.present - 1) {
            const int cell = __builtin_ctzll(taps.present);
            sps_pairs_add(&pairs, taps.of_cell[cell], sps_value_row(&in, walk.cells[cell]), out);
        }
    }
}

void sps_octree_conv_run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const conv_state *state = step->state;
    const sps_value in = sps_pairs_input(&state->pairs, inputs[0], context);
    const conv_map map = {context->tree, &((const sps_octree_convolution *)step->node->params)->stencil, &in, out};
    if (state->thin.weights)
        sps_thin_run(&state->thin, map.stencil, inputs[0], out, context);
    else
        sps_pairs_run(&state->pairs, list_pairs, &map, inputs[1], out, context);
    sps_octree_fill_empty(state->empty_row, context->tree, out);
}
