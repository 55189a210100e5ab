/* Transposed convolution whose kernel equals its stride: each input cell becomes a square of output cells. */
#include "ops/convolution.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    SPS_TRY(sps_json_int(source->settings, "stride", 1, SPS_MAX_KERNEL, &node->stencil.upsample, err));
    SPS_TRY(sps_convolution_read(node, source, node->stencil.upsample, "in, out, kernel, kernel", err));
    sps_linear *linear = &((sps_convolution *)node->params)->linear;
    linear->out_stride = linear->taps;
    linear->in_stride = linear->out_stride * linear->out;
    return SPS_OK;
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    sps_pair_plan *state = NULL;
    SPS_TRY(SPS_NEW(planner->arena, state, 1, err));
    step->state = state;
    return sps_convolution_plan_pairs(state, step, planner, err);
}

static void list_pairs(const void *context, int first, int count, const sps_pairs *pairs) {
    const sps_grid_map *map = context;
    const int side = map->stencil.upsample;
    sps_sites_list(&map->out->sites, first, count, pairs->cells);
    for (int i = 0; i < count;) {
        const sps_cell cell = pairs->cells[i];
        const float *in = sps_grid_row(map->in, cell.y / side, cell.x / side);
        const int left = cell.x - cell.x % side, first_tap = cell.y % side * side - left;
        for (; i < count && pairs->cells[i].y == cell.y && pairs->cells[i].x < left + side; i++)
            sps_pairs_add(pairs, first_tap + pairs->cells[i].x, in, sps_value_row(map->out, first + i));
    }
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const sps_grid_map map = {step->node->stencil, inputs[0], out, false};
    sps_pairs_run(step->state, list_pairs, &map, NULL, out, context);
}

const sps_operator sps_op_upconv2d = {"upconv2d", "channels stride",       "weight bias", 1,
                                      1,          sizeof(sps_convolution), validate,      SPS_LINEAR};
const sps_implementation sps_cpu_upconv2d = {&sps_op_upconv2d, plan, run};
