/* Convolution on an octree that keeps each channel to itself. */
#include "ops/drivers/gather.h"
#include "ops/octree/convolution.h"

typedef struct {
    const float *weights; /* a row for each tap */
    const float *empty_row;
} depthwise_state;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_octree_convolution *params = node->params;
    SPS_TRY(sps_read_octree_stencil(node, source->settings, false, &params->stencil, err));
    params->layer.linear = (sps_linear){
        .in = node->type.channels, .out = node->type.channels, .tap_stride = node->type.channels, .out_stride = 1};
    return sps_octree_read_weights(node, source, "taps, 1, out", err);
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    depthwise_state *state = NULL;
    SPS_TRY(SPS_NEW(planner->arena, state, 1, err));
    SPS_TRY(sps_linear_pack_depthwise(step->node->params, planner, &state->weights, err));
    step->state = state;
    return sps_octree_plan_empty_row(step->node, planner, &state->empty_row, err);
}

static void reduce(const sps_gather *gather, int row, const sps_gathered *found, float *out) {
    (void)row;
    const sps_linear *linear = gather->step->node->params;
    const depthwise_state *state = gather->step->state;
    const int width = gather->out->width;
    const float *weights[SPS_NEIGHBORS];
    for (int i = 0; i < found->count; i++)
        weights[i] = state->weights + (ptrdiff_t)found->taps[i] * width;
    gather->run->kernels->depthwise(&(sps_windows){found->rows, weights, found->count, 1}, linear->affine.shift,
                                    linear->relu, out, width);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const sps_octree_convolution *params = step->node->params;
    sps_gather_run(&(sps_gather){sps_list_taps, reduce, step, inputs, out, context, &params->stencil});
    sps_octree_fill_empty(((const depthwise_state *)step->state)->empty_row, context->tree, out);
}

const sps_operator sps_op_octree_depthwise = {"octree_depthwise",
                                              "kernel stride",
                                              "weight bias",
                                              1,
                                              1,
                                              sizeof(sps_octree_convolution),
                                              validate,
                                              SPS_LINEAR | SPS_TAKES_ABSENT_ZEROS};
const sps_implementation sps_cpu_octree_depthwise = {&sps_op_octree_depthwise, plan, run};
