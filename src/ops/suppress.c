/* Greedy non-maximum suppression: a box goes if a better one that stays is too close. */
#include <math.h>

#include "geometry/boxes.h"
#include "ops/backend.h"

typedef struct {
    double max_iou; /* of the rotated footprints */
    double
        hull_margin; /* if not negative: of their axis-aligned hulls instead, with this added to each side's length */
    double min_distance; /* if not negative: between centres, instead of any overlap */
    bool per_class;      /* classes neither suppress each other nor share `keep` */
    bool greedy;         /* else a box that goes still removes others */
    int exempt;          /* a class that is compared only with itself, or -1 */
    int keep;
} suppression;

typedef struct {
    sps_footprint footprint;
    int label;
} rival;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    suppression *params = node->params;
    const json_t *settings = source->settings;
    *params = (suppression){.hull_margin = -1, .min_distance = -1, .greedy = true, .exempt = -1};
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
    step->shared_scratch = (size_t)step->node->inputs[0]->type.max_items * sizeof(rival);
    return SPS_OK;
}

static sps_footprint footprint(const suppression *params, const sps_scored_box *box) {
    const double x = box->center[0], y = box->center[1], length = box->size[0], width = box->size[1];
    if (params->hull_margin < 0)
        return sps_footprint_of(x, y, length, width, box->yaw);
    const double along = fabsf(cosf(box->yaw)), across = fabsf(sinf(box->yaw));
    return sps_footprint_of(x, y, along * length + across * width + params->hull_margin,
                            across * length + along * width + params->hull_margin, 0);
}

static bool is_too_close(const suppression *params, const sps_footprint *a, const sps_footprint *b) {
    if (params->min_distance >= 0)
        return (a->x - b->x) * (a->x - b->x) + (a->y - b->y) * (a->y - b->y) <=
               params->min_distance * params->min_distance;
    return sps_footprints_near(a, b) && sps_footprint_iou(a, b) > params->max_iou;
}

static bool stays(const suppression *params, const rival *box, const rival *better, int count) {
    for (int i = 0, ahead = 0; i < count; i++) {
        if (better[i].label != box->label &&
            (params->per_class || better[i].label == params->exempt || box->label == params->exempt))
            continue;
        if ((params->per_class && ++ahead == params->keep) ||
            is_too_close(params, &better[i].footprint, &box->footprint))
            return false;
    }
    return true;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const suppression *params = step->node->params;
    const sps_scored_box *boxes = inputs[0]->items;
    rival *rivals = context->shared_scratch;
    out->item_count = 0;
    for (int i = 0, count = 0; i < inputs[0]->item_count && out->item_count < step->node->type.max_items; i++) {
        rivals[count] = (rival){footprint(params, &boxes[i]), boxes[i].label};
        const bool is_kept = stays(params, &rivals[count], rivals, count);
        if (is_kept)
            ((sps_scored_box *)out->items)[out->item_count++] = boxes[i];
        count += is_kept || !params->greedy;
    }
}

const sps_operator sps_op_suppress = {
    "suppress", "max_iou hull_margin min_distance per_class greedy exempt keep", "", 1, 1, sizeof(suppression),
    validate};
const sps_implementation sps_cpu_suppress = {&sps_op_suppress, plan, run};
