/* Keeps the boxes whose centre, or the middle of whose "bottom", lies within a range. */
#include "ops/backend.h"

typedef struct {
    double range[6];
    bool by_bottom;
} limits;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    limits *params = node->params;
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_BOXES, NULL, "...", err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "bottom", &params->by_bottom, err));
    node->type = node->inputs[0]->type;
    return sps_json_numbers(json_object_get(source->settings, "range"), "range", 6, params->range, err);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)context;
    const limits *params = step->node->params;
    out->item_count = 0;
    for (int i = 0; i < inputs[0]->item_count; i++) {
        const sps_scored_box *box = (const sps_scored_box *)inputs[0]->items + i;
        bool is_within = true;
        for (int axis = 0; axis < 3; axis++) {
            const float position = box->center[axis] - (axis == 2 && params->by_bottom ? box->size[2] / 2 : 0);
            is_within &= position >= (float)params->range[axis] && position <= (float)params->range[axis + 3];
        }
        if (is_within)
            ((sps_scored_box *)out->items)[out->item_count++] = *box;
    }
}

const sps_operator sps_op_limit_boxes = {"limit_boxes", "range bottom", "", 1, 1, sizeof(limits), validate};
const sps_implementation sps_cpu_limit_boxes = {&sps_op_limit_boxes, NULL, run};
