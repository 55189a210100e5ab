/* Merges lists of boxes by falling score, and keeps the best. Of equal scores, the earlier input's comes first. */
#include "ops/backend.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_dims dims = {0};
    int keep = INT32_MAX;
    int64_t total = 0;
    SPS_TRY(SPS_OPTIONAL(sps_json_int, source->settings, "keep", 1, INT32_MAX, &keep, err));
    for (int i = 0; i < node->input_count; i++) {
        SPS_TRY(sps_check_input(node, i, SPS_VALUE_BOXES, &dims, "?, ?, velocity", err));
        total += node->inputs[i]->type.max_items;
    }
    node->type = node->inputs[0]->type;
    node->type.max_items = SPS_MIN(total, keep);
    return SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)context;
    int taken[SPS_MAX_INPUTS] = {0};
    for (out->item_count = 0; out->item_count < step->node->type.max_items; out->item_count++) {
        const sps_scored_box *best = NULL;
        int from = 0;
        for (int i = 0; i < step->node->input_count; i++) {
            const sps_scored_box *next = (const sps_scored_box *)inputs[i]->items + taken[i];
            if (taken[i] < inputs[i]->item_count && (!best || next->score > best->score)) {
                best = next;
                from = i;
            }
        }
        if (!best)
            return;
        ((sps_scored_box *)out->items)[out->item_count] = *best;
        taken[from]++;
    }
}

const sps_operator sps_op_join_boxes = {"join_boxes", "keep", "", 1, SPS_MAX_INPUTS, 0, validate};
const sps_implementation sps_cpu_join_boxes = {&sps_op_join_boxes, NULL, run};
