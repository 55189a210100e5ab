/* From candidates, box residuals and optional direction logits to boxes. It reads the grids only at the candidates. */
#include <math.h>

#include "ops/anchors.h"
#include "ops/backend.h"

/* How the direction logits settle a heading: they name one of equal bins, they tell whether the angle is positive, or
 * their first asks for half a turn. */
#define DIRECTION_RULES "bins sign flip"
enum { BINS, SIGN, FLIP };

typedef struct {
    sps_anchor anchors[SPS_MAX_ANCHORS_PER_CELL];
    int layers;
    int residuals; /* for each anchor: centre, size, an angle or its cosine and sine, and perhaps a velocity */
    bool sincos, clockwise;
    int bins; /* of direction; 0 without such an input */
    int rule;
    double direction_offset, limit_offset;
} decoder;

static sps_status read_direction(const sps_node *node, const json_t *settings, sps_dims *dims, sps_error *err) {
    decoder *params = node->params;
    SPS_TRY(sps_json_int(settings, "direction_bins", 1, SPS_MAX_CHANNELS, &params->bins, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_choice, settings, "direction_rule", DIRECTION_RULES, &params->rule, err));
    SPS_TRY(sps_json_number(settings, "direction_offset", -100, 100, &params->direction_offset, err));
    SPS_TRY(sps_json_number(settings, "limit_offset", -100, 100, &params->limit_offset, err));
    SPS_TRY(sps_check_shape(dims, "direction_bins", SPS_SHAPE(params->bins), "bins", err));
    return sps_check_input(node, 2, SPS_VALUE_GRID, dims, "height, width, anchors * bins", err);
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    decoder *params = node->params;
    int grid[2], count = 0;
    bool velocity = false;
    SPS_TRY(sps_read_anchors(source->settings, params->anchors, &count, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "sincos", &params->sincos, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "velocity", &velocity, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "clockwise", &params->clockwise, err));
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

/* Anchors are numbered by layer, line, column and then kind, and matched with predictions by that number alone. */
static void place_anchor(const decoder *params, sps_value_type head, int number, sps_scored_box *box) {
    const int kinds = head.channels / params->layers, cells = head.height * head.width;
    const int y = number / kinds % cells / head.width, x = number / kinds % head.width;
    *box = sps_place_anchor(&params->anchors[number / kinds / cells * kinds + number % kinds], y, x);
}

static void apply_residuals(const decoder *params, sps_scored_box *box, const float *residuals) {
    const float diagonal = sqrtf(box->size[0] * box->size[0] + box->size[1] * box->size[1]);
    for (int axis = 0; axis < 3; axis++) {
        box->center[axis] += residuals[axis] * (axis < 2 ? diagonal : box->size[2]);
        box->size[axis] *= expf(residuals[3 + axis]);
    }
    box->yaw =
        params->sincos ? atan2f(residuals[7] + sinf(box->yaw), residuals[6] + cosf(box->yaw)) : box->yaw + residuals[6];
    for (int i = 7 + params->sincos; i < params->residuals; i++)
        box->velocity[i - 7 - params->sincos] = residuals[i];
}

static float turn_into_bin(const decoder *params, float yaw, const float *logits) {
    int bin = 0;
    for (int other = 1; other < params->bins; other++)
        bin = logits[other] > logits[bin] ? other : bin;
    if (params->rule != BINS)
        return (params->rule == SIGN ? (yaw > 0) != (bin > 0) : bin == 0) ? yaw + (float)M_PI : yaw;
    const float period = (float)(2 * M_PI / params->bins), offset = (float)params->direction_offset;
    const float shifted = yaw - offset;
    return shifted - floorf(shifted / period + (float)params->limit_offset) * period + offset + period * (float)bin;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)context;
    const decoder *params = step->node->params;
    const sps_value_type head = step->node->inputs[0]->type;
    const sps_candidate *candidates = inputs[0]->items;
    sps_scored_box *boxes = out->items;
    out->item_count = 0;
    for (int i = 0; i < inputs[0]->item_count; i++) {
        const int cell = candidates[i].anchor / head.channels, y = cell / head.width, x = cell % head.width;
        const ptrdiff_t anchor = candidates[i].anchor % head.channels;
        sps_scored_box box;
        place_anchor(params, head, candidates[i].anchor, &box);
        box.score = candidates[i].score;
        box.label = candidates[i].label;
        apply_residuals(params, &box, sps_grid_row(inputs[1], y, x) + anchor * params->residuals);
        if (params->bins)
            box.yaw = turn_into_bin(params, box.yaw, sps_grid_row(inputs[2], y, x) + anchor * params->bins);
        if (params->clockwise)
            sps_box_from_clockwise(&box);
        if (sps_box_is_finite(&box))
            boxes[out->item_count++] = box;
    }
}

const sps_operator sps_op_decode_anchors = {
    "decode_anchors",
    "anchors grid layers sincos velocity clockwise direction_bins direction_rule direction_offset limit_offset",
    "",
    2,
    3,
    sizeof(decoder),
    validate,
    SPS_READS_AT_CANDIDATES};
const sps_implementation sps_cpu_decode_anchors = {&sps_op_decode_anchors, NULL, run};
