/* Greedy non-maximum suppression: a box goes if a better one that stays is too close. */
#include "ops/backend.h"
#include "ops/suppression.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_suppression *params = node->params;
    const json_t *settings = source->settings;
    *params = (sps_suppression){.hull_margin = -1, .min_distance = -1, .greedy = true, .exempt = -1};
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_BOXES, NULL, "...", err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, settings, "min_distance", 0, 1000, &params->min_distance, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, settings, "hull_margin", 0, 1000, &params->hull_margin, err));
    if (params->min_distance < 0)
        SPS_TRY(sps_json_number(settings, "max_iou", 0, 1, &params->max_iou, err));
    else if (params->hull_margin >= 0 || json_object_get(settings, "max_iou"))
        return sps_invalid(err, "min_distance goes with neither max_iou nor hull_margin");
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "per_class", &params->per_class, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "greedy", &params->greedy, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, settings, "exempt", 0, INT32_MAX, &params->exempt, err));
    SPS_TRY(sps_json_int(settings, "keep", 1, INT32_MAX, &params->keep, err));
    node->type = node->inputs[0]->type;
    if (!params->per_class)
        node->type.max_items = SPS_MIN(params->keep, node->type.max_items);
    return SPS_OK;
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    (void)planner, (void)err;
    step->shared_scratch = (size_t)step->node->inputs[0]->type.max_items * sizeof(sps_rival);
    return SPS_OK;
}

static bool stays(const sps_suppression *params, const sps_rival *box, const sps_rival *better, int count) {
    for (int i = 0, ahead = 0; i < count; i++)
        if ((params->per_class && better[i].label == box->label && ++ahead == params->keep) ||
            sps_removes(params, &better[i], box))
            return false;
    return true;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const sps_suppression *params = step->node->params;
    const sps_scored_box *boxes = inputs[0]->items;
    sps_rival *rivals = context->shared_scratch;
    out->item_count = 0;
    for (int i = 0, count = 0; i < inputs[0]->item_count && out->item_count < step->node->type.max_items; i++) {
        rivals[count] = (sps_rival){sps_rival_footprint(params, &boxes[i]), boxes[i].label};
        const bool is_kept = stays(params, &rivals[count], rivals, count);
        if (is_kept)
            ((sps_scored_box *)out->items)[out->item_count++] = boxes[i];
        count += is_kept || !params->greedy;
    }
}

const sps_operator sps_op_suppress = {
    "suppress", "max_iou hull_margin min_distance per_class greedy exempt keep", "", 1, 1, sizeof(sps_suppression),
    validate};
const sps_implementation sps_cpu_suppress = {&sps_op_suppress, plan, run};
