/* A fully connected layer on each row of a matrix, or on all voxels of each sample. */
#include "ops/convolution.h"

enum { MAX_VOXEL_DEPTH = 4, BLOCK = 192 };

typedef struct {
    const sps_value *in, *out;
    int taps;
} dense_map;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_convolution *params = node->params;
    sps_linear *linear = &params->linear;
    const sps_value_type in = node->inputs[0]->type;
    const bool flattens = in.kind == SPS_VALUE_VOXELS;
    SPS_TRY(sps_check_input(node, 0, sps_is_matrix(in.kind) ? in.kind : SPS_VALUE_NODES, NULL, "...", err));
    if (flattens && in.nodes.depth > MAX_VOXEL_DEPTH)
        return sps_unsupported(err, "reads the voxels of depth %d; the limit is %d", in.nodes.depth, MAX_VOXEL_DEPTH);
    const int taps = flattens ? 1 << 3 * in.nodes.depth : 1;
    *linear = (sps_linear){.tap_stride = in.channels,
                           .in_stride = 1,
                           .out_stride = (ptrdiff_t)taps * in.channels,
                           .groups = 1,
                           .taps = taps,
                           .in = in.channels};
    SPS_TRY(sps_json_int(source->settings, "channels", 1, SPS_MAX_CHANNELS, &linear->out, err));
    sps_dims dims = SPS_DIMS({"out", linear->out}, {"voxels", taps}, {"in", in.channels});
    SPS_TRY(sps_node_weight(source, "weight", &dims, flattens ? "out, voxels * in" : "out, in", &linear->weights, err));
    params->takes_addend = true;
    node->type = flattens ? (sps_value_type){SPS_VALUE_SAMPLES} : in;
    node->type.channels = linear->out;
    return sps_linear_read_bias(linear, source, err);
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    sps_pair_plan *state = NULL;
    SPS_TRY(SPS_NEW(planner->arena, state, 1, err));
    step->state = state;
    state->block_rows = BLOCK;
    state->one_tap_each = ((const sps_linear *)step->node->params)->taps == 1 && step->node->input_count == 1;
    return sps_convolution_plan_pairs(state, step, planner, err);
}

static void list_pairs(const void *context, int first, int count, const sps_pairs *pairs) {
    const dense_map *map = context;
    for (int64_t row = first; row < first + count; row++)
        for (int tap = 0; tap < map->taps; tap++)
            sps_pairs_add(pairs, tap, sps_value_row(map->in, row * map->taps + tap), sps_value_row(map->out, row));
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const sps_pair_plan *state = step->state;
    sps_pairs_run(state, list_pairs, &(dense_map){inputs[0], out, state->layer.taps}, inputs[1], out, context);
}

const sps_operator sps_op_dense = {"dense",  "channels", "weight bias", 1, 1, sizeof(sps_convolution),
                                   validate, SPS_LINEAR};
const sps_implementation sps_cpu_dense = {&sps_op_dense, plan, run};
