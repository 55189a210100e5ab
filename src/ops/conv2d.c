/* Convolution on a grid, with a square kernel and zero padding. */
#include "ops/drivers/patches.h"
#include "ops/drivers/windows.h"
#include "ops/drivers/winograd.h"
#include "ops/formats.h"

typedef struct {
    bool uses_winograd;
    sps_winograd_plan winograd;
    sps_pair_plan pairs;
} conv_state;

typedef struct {
    const sps_step *feeder;
    const sps_value *const *inputs;
    const sps_value *out;
    const sps_run *run;
} fed_map;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_linear *linear = &((sps_convolution *)node->params)->linear;
    SPS_TRY(sps_read_stencil(source->settings, &node->stencil, err));
    SPS_TRY(sps_convolution_read(node, source, node->stencil.kernel,
                                 json_integer_value(json_object_get(source->settings, "groups")) > 1
                                     ? "out / groups * groups, in / groups, kernel, kernel"
                                     : "out, in, kernel, kernel",
                                 err));
    linear->in_stride = linear->taps;
    linear->out_stride = linear->in_stride * (linear->in / linear->groups);
    linear->group_stride = linear->out_stride * (linear->out / linear->groups);
    return SPS_OK;
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    const sps_node *node = step->node;
    conv_state *state = NULL;
    SPS_TRY(SPS_NEW(planner->arena, state, 1, err));
    step->state = state;
    const sps_linear *linear = &((const sps_convolution *)node->params)->linear;
    if (step->feeder) {
        state->pairs.staged_width = sps_row_width(linear->in);
        return sps_convolution_plan_pairs(&state->pairs, step, planner, err);
    }
    if (node->inputs[0]->type.is_narrow)
        return sps_patches_prepare(&state->pairs, step, planner, err);
    /* Straight after the pillars most taps are absent, and leaving those out beats Winograd. */
    state->uses_winograd = node->stencil.kernel == 3 && node->stencil.stride == 1 && node->stencil.pad == 1 &&
                           !node->at && linear->groups == 1 && !sps_taps_beat_winograd(node, planner) &&
                           (node->type.is_dense || !planner->steps[node->inputs[0]->index].background->is_zero);
    if (state->uses_winograd)
        return sps_winograd_prepare(&state->winograd, linear, step, planner, err);
    return sps_convolution_plan_pairs(&state->pairs, step, planner, err);
}

static void list_pairs(const void *context, int first, int count, const sps_pairs *pairs) {
    const sps_grid_map *map = context;
    const sps_stencil stencil = map->stencil;
    const sps_sites *sites = &map->in->sites;
    if (map->in->is_dense && sps_is_pointwise(stencil)) {
        for (int row = first; row < first + count; row++)
            sps_pairs_add(pairs, 0, sps_value_row(map->in, row), sps_value_row(map->out, row));
        return;
    }
    sps_sites_list(&map->out->sites, first, count, pairs->cells);
    for (int i = 0; i < count; i++) {
        float *out = sps_value_row(map->out, first + i);
        const int top = pairs->cells[i].y * stencil.stride - stencil.pad;
        const int left = pairs->cells[i].x * stencil.stride - stencil.pad;
        for (int y = SPS_MAX(top, 0); y < SPS_MIN(top + stencil.kernel, sites->height); y++)
            for (int x = SPS_MAX(left, 0); x < SPS_MIN(left + stencil.kernel, sites->width); x++)
                if (!map->skip_absent || sps_sites_has(sites, y, x))
                    sps_pairs_add(pairs, (y - top) * stencil.kernel + x - left, sps_grid_row(map->in, y, x), out);
    }
}

static void list_fed_pairs(const void *context, int first, int count, const sps_pairs *pairs) {
    const fed_map *map = context;
    sps_value staged = {map->out->sites, pairs->staged, sps_row_width(map->feeder->node->type.channels)};
    sps_run span = {.kernels = map->run->kernels, .threads = 1, .span_first = first, .span_count = count};
    map->feeder->implementation->run(map->feeder, map->inputs, &staged, &span);
    sps_pairs_add_staged(pairs, staged.width, map->out, first, count);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const conv_state *state = step->state;
    if (step->feeder) {
        sps_pairs_run(&state->pairs, list_fed_pairs, &(fed_map){step->feeder, inputs, out, context}, NULL, out,
                      context);
    } else if (step->node->inputs[0]->type.is_narrow) {
        sps_patches_run(&state->pairs, step->node->stencil, inputs[0], out, context);
    } else if (state->uses_winograd) {
        sps_winograd_run(&state->winograd, inputs[0], out, context);
    } else {
        const bool skip_absent = !state->pairs.one_tap_each && inputs[0]->background && inputs[0]->background->is_zero;
        const sps_grid_map map = {step->node->stencil, inputs[0], out, skip_absent};
        sps_pairs_run(&state->pairs, list_pairs, &map, NULL, out, context);
    }
}

const sps_operator sps_op_conv2d = {
    "conv2d", "channels kernel stride pad groups", "weight bias", 1, 1, sizeof(sps_convolution), validate, SPS_LINEAR};
const sps_implementation sps_cpu_conv2d = {&sps_op_conv2d, plan, run};
