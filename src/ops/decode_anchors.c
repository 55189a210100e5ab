/* From candidates, box residuals and optional direction logits to boxes. It reads the grids only at the candidates. */
#include "ops/backend.h"
#include "ops/decoding.h"

static sps_status read_direction(const sps_node *node, const json_t *settings, sps_dims *dims, sps_error *err) {
    sps_anchor_decoder *params = node->params;
    SPS_TRY(sps_json_int(settings, "direction_bins", 1, SPS_MAX_CHANNELS, &params->bins, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_choice, settings, "direction_rule", SPS_DIRECTION_RULES, &params->rule, err));
    SPS_TRY(sps_json_number(settings, "direction_offset", -100, 100, &params->direction_offset, err));
    SPS_TRY(sps_json_number(settings, "limit_offset", -100, 100, &params->limit_offset, err));
    SPS_TRY(sps_check_shape(dims, "direction_bins", SPS_SHAPE(params->bins), "bins", err));
    return sps_check_input(node, 2, SPS_VALUE_GRID, dims, "height, width, anchors * bins", err);
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_anchor_decoder *params = node->params;
    int grid[2], count = 0;
    bool velocity = false;
    SPS_TRY(sps_read_anchors(source->settings, params->anchors, &count, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "sincos", &params->sincos, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "velocity", &velocity, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "clockwise", &params->clockwise, err));
    params->count = count;
    params->residuals = 7 + params->sincos + 2 * velocity;

    SPS_TRY(sps_json_ints(source->settings, "grid", 2, 1, SPS_MAX_GRID_SIDE, grid, err));

    SPS_TRY(sps_json_int(source->settings, "layers", 1, count, &params->layers, err));
    sps_dims dims = SPS_DIMS({"height", grid[0]}, {"width", grid[1]}, {"anchors", count}, {"layers", params->layers},
                             {"residuals", params->residuals});
    SPS_TRY(sps_check_shape(&dims, "anchors", SPS_SHAPE(count), "anchors / layers * layers", err));
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_CANDIDATES, &dims, "height, width, anchors", err));
    SPS_TRY(sps_check_input(node, 1, SPS_VALUE_GRID, &dims, "height, width, anchors * residuals", err));
    if (node->input_count == 3)
        SPS_TRY(read_direction(node, source->settings, &dims, err));
    node->type =
        (sps_value_type){SPS_VALUE_BOXES, .channels = 2 * velocity, .max_items = node->inputs[0]->type.max_items};
    return SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)context;
    sps_scored_box *boxes = out->items;
    out->item_count = 0;
    for (int i = 0; i < inputs[0]->item_count; i++)
        out->item_count += sps_decode_anchor(step->node->params, inputs, i, &boxes[out->item_count]);
}

const sps_operator sps_op_decode_anchors = {
    "decode_anchors",
    "anchors grid layers sincos velocity clockwise direction_bins direction_rule direction_offset limit_offset",
    "",
    2,
    3,
    sizeof(sps_anchor_decoder),
    validate,
    SPS_READS_AT_CANDIDATES};
const sps_implementation sps_cpu_decode_anchors = {&sps_op_decode_anchors, NULL, run};
