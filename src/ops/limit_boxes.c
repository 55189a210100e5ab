/* Keeps the boxes whose centre, or the middle of whose "bottom", lies within a range. */
#include "ops/backend.h"
#include "ops/decoding.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_box_limits *params = node->params;
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_BOXES, NULL, "...", err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "bottom", &params->by_bottom, err));
    node->type = node->inputs[0]->type;
    return sps_json_numbers(json_object_get(source->settings, "range"), "range", 6, params->range, err);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)context;
    sps_scored_box *boxes = out->items;
    out->item_count = 0;
    for (int i = 0; i < inputs[0]->item_count; i++)
        out->item_count += sps_limit_box(step->node->params, inputs, i, &boxes[out->item_count]);
}

const sps_operator sps_op_limit_boxes = {"limit_boxes", "range bottom", "", 1, 1, sizeof(sps_box_limits), validate};
const sps_implementation sps_cpu_limit_boxes = {&sps_op_limit_boxes, NULL, run};
