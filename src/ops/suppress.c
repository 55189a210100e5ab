/* Greedy non-maximum suppression by the overlap of rotated footprints, whatever their class. */
#include "geometry/boxes.h"
#include "ops/backend.h"

typedef struct {
    double max_iou;
} suppression;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    suppression *params = node->params;
    int keep = 0;
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_BOXES, NULL, "...", err));
    SPS_TRY(sps_json_number(source->settings, "max_iou", 0, 1, &params->max_iou, err));
    SPS_TRY(sps_json_int(source->settings, "keep", 1, INT32_MAX, &keep, err));
    node->type = (sps_value_type){SPS_VALUE_BOXES, .max_items = SPS_MIN(keep, node->inputs[0]->type.max_items)};
    return SPS_OK;
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    (void)planner, (void)err;
    step->shared_scratch = (size_t)step->node->type.max_items * sizeof(sps_footprint);
    return SPS_OK;
}

static bool is_suppressed(const sps_footprint *box, const sps_footprint *better, int count, double max_iou) {
    for (int i = 0; i < count; i++)
        if (sps_footprints_near(&better[i], box) && sps_footprint_iou(&better[i], box) > max_iou)
            return true;
    return false;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const suppression *params = step->node->params;
    const sps_scored_box *boxes = inputs[0]->items;
    sps_scored_box *kept = out->items;
    sps_footprint *footprints = context->shared_scratch;
    int count = 0;
    for (int i = 0; i < inputs[0]->item_count && count < step->node->type.max_items; i++) {
        const sps_scored_box *box = &boxes[i];
        footprints[count] = sps_footprint_of(box->center[0], box->center[1], box->size[0], box->size[1], box->yaw);
        if (!is_suppressed(&footprints[count], footprints, count, params->max_iou))
            kept[count++] = *box;
    }
    out->item_count = count;
}

const sps_operator sps_op_suppress = {"suppress", "max_iou keep", "", 1, 1, sizeof(suppression), validate};
const sps_implementation sps_cpu_suppress = {&sps_op_suppress, plan, run};
