#include "ops/convolution.h"

#include "ops/formats.h"

sps_status sps_convolution_read(sps_node *node, const sps_node_source *source, int kernel, const char *pattern,
                                sps_error *err) {
    sps_linear *linear = &((sps_convolution *)node->params)->linear;
    SPS_TRY(sps_json_int(source->settings, "channels", 1, SPS_MAX_CHANNELS, &linear->out, err));
    linear->groups = 1;
    SPS_TRY(SPS_OPTIONAL(sps_json_int, source->settings, "groups", 1, SPS_MAX_CHANNELS, &linear->groups, err));
    sps_dims dims = SPS_DIMS({"out", linear->out}, {"kernel", kernel}, {"groups", linear->groups});
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_GRID, &dims, "?, ?, in", err));
    SPS_TRY(sps_node_weight(source, "weight", &dims, pattern, &linear->weights, err));
    linear->in = (int)sps_dim(&dims, "in");
    linear->taps = kernel * kernel;
    linear->tap_stride = 1;
    SPS_TRY(sps_linear_read_bias(linear, source, err));
    return sps_set_grid_type(node, linear->out, err);
}

bool sps_reads_one_cell(sps_stencil stencil) {
    return stencil.kernel == 1 && stencil.pad == 0;
}

sps_status sps_convolution_plan_pairs(sps_pair_plan *plan, sps_step *step, const sps_planner *planner, sps_error *err) {
    const sps_convolution *params = step->node->params;
    plan->one_tap_each |= step->node->type.kind == SPS_VALUE_GRID && params->linear.groups == 1 &&
                          (step->feeder || sps_reads_one_cell(step->node->stencil));
    SPS_TRY(sps_pack_in_format(&params->linear, sps_linear_pack, sps_format_for_taps(step->node, planner), planner,
                               &plan->layer, err));
    step->format = sps_format_of(&plan->layer);
    if (plan->layer.narrow && sps_narrows_once(step->node))
        step->row_scratch = plan->narrow_width = sps_narrow_width(step->format, params->linear.in);
    if (params->projection)
        SPS_TRY(sps_linear_pack(params->projection, planner, &plan->projection, err));
    step->worker_scratch = sps_pairs_scratch_size(plan);
    return SPS_OK;
}
