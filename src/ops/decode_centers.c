/* From the peaks of a heat map to boxes. The other inputs hold each cell's offset, height, log size, rotation and
 * optional velocity, and are read only at the candidates. */
#include "ops/backend.h"
#include "ops/decoding.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    static const char *const SHAPES[SPS_CENTER_INPUTS] = {"height, width, 1",        "height, width, 2",
                                                          "height, width, 1",        "height, width, 3",
                                                          "height, width, rotation", "height, width, 2"};
    sps_center_decoder *params = node->params;
    const json_t *settings = source->settings;
    int grid[2];
    SPS_TRY(sps_json_ints(settings, "grid", 2, 1, SPS_MAX_GRID_SIDE, grid, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "doubled_angle", &params->doubled_angle, err));
    sps_dims dims = SPS_DIMS({"height", grid[0]}, {"width", grid[1]}, {"rotation", params->doubled_angle ? 4 : 2});
    for (int i = 0; i < node->input_count; i++)
        SPS_TRY(sps_check_input(node, i, i == SPS_CENTER_CANDIDATES ? SPS_VALUE_CANDIDATES : SPS_VALUE_GRID, &dims,
                                SHAPES[i], err));
    SPS_TRY(sps_json_numbers(json_object_get(settings, "origin"), "origin", 2, params->origin, err));
    SPS_TRY(sps_json_numbers(json_object_get(settings, "step"), "step", 2, params->step, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "cosine_first", &params->cosine_first, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "clockwise", &params->clockwise, err));

    node->type = (sps_value_type){SPS_VALUE_BOXES, .channels = node->input_count > SPS_CENTER_VELOCITY ? 2 : 0,
                                  .max_items = node->inputs[SPS_CENTER_CANDIDATES]->type.max_items};
    const json_t *norms = json_object_get(settings, "min_rotation_norm");
    const int classes = (int)SPS_MIN(SPS_MAX(json_array_size(norms), 1), SPS_MAX_CLASSES);
    return norms ? sps_json_numbers(norms, "min_rotation_norm", classes, params->min_rotation_norm, err) : SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)context;
    sps_scored_box *boxes = out->items;
    out->item_count = 0;
    for (int i = 0; i < inputs[0]->item_count; i++)
        out->item_count += sps_decode_center(step->node->params, inputs, i, &boxes[out->item_count]);
}

const sps_operator sps_op_decode_centers = {"decode_centers",
                                            "grid origin step cosine_first clockwise doubled_angle min_rotation_norm",
                                            "",
                                            SPS_CENTER_VELOCITY,
                                            SPS_CENTER_INPUTS,
                                            sizeof(sps_center_decoder),
                                            validate,
                                            SPS_READS_AT_CANDIDATES};
const sps_implementation sps_cpu_decode_centers = {&sps_op_decode_centers, NULL, run};
