/* Convolution on a grid that keeps each channel to itself. */
#include "ops/drivers/windows.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_linear *linear = &((sps_convolution *)node->params)->linear;
    SPS_TRY(sps_read_stencil(source->settings, &node->stencil, err));
    sps_dims dims = SPS_DIMS({"kernel", node->stencil.kernel});
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_GRID, &dims, "?, ?, channels", err));
    SPS_TRY(sps_node_weight(source, "weight", &dims, "channels, 1, kernel, kernel", &linear->weights, err));
    linear->in = linear->out = linear->groups = node->inputs[0]->type.channels;
    linear->taps = node->stencil.kernel * node->stencil.kernel;
    linear->tap_stride = 1;
    linear->out_stride = linear->taps;
    SPS_TRY(sps_linear_read_bias(linear, source, err));
    return sps_set_grid_type(node, linear->out, err);
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    const float *weights = NULL;
    SPS_TRY(sps_linear_pack_depthwise(step->node->params, planner, &weights, err));
    step->state = weights;
    return SPS_OK;
}

static void reduce(const sps_step *step, const sps_kernels *kernels, const sps_windows *found, float *out) {
    const sps_linear *linear = step->node->params;
    kernels->depthwise(found, linear->affine.shift, linear->relu, out, sps_row_width(linear->out));
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_windows_run(step, inputs[0], out, step->state, context, reduce);
}

const sps_operator sps_op_depthwise2d = {
    "depthwise2d", "kernel stride pad", "weight bias", 1, 1, sizeof(sps_convolution), validate, SPS_LINEAR | SPS_FEEDS};
const sps_implementation sps_cpu_depthwise2d = {&sps_op_depthwise2d, plan, run};
