/* From candidates, box residuals and optional direction logits to boxes. It reads the grids only at the candidates. */
#include <math.h>

#include "ops/anchors.h"
#include "ops/backend.h"

enum { RESIDUALS = 7 };

/* The numbers that describe an anchor: its centre in cell (0, 0), its move per cell, its size and its yaw. */
enum { X, Y, Z, X_STEP, Y_STEP, LENGTH, WIDTH, HEIGHT, YAW, ANCHOR_FIELDS };

typedef struct {
    double anchors[SPS_MAX_ANCHORS_PER_CELL][ANCHOR_FIELDS];
    int layers;
    int bins; /* of direction; 0 without such an input */
    double direction_offset, limit_offset;
} decoder;

static sps_status read_direction(const sps_node *node, const json_t *settings, sps_dims *dims, sps_error *err) {
    decoder *params = node->params;
    SPS_TRY(sps_json_int(settings, "direction_bins", 1, SPS_MAX_CHANNELS, &params->bins, err));
    SPS_TRY(sps_json_number(settings, "direction_offset", -100, 100, &params->direction_offset, err));
    SPS_TRY(sps_json_number(settings, "limit_offset", -100, 100, &params->limit_offset, err));
    SPS_TRY(sps_check_shape(dims, "direction_bins", SPS_SHAPE(params->bins), "bins", err));
    return sps_check_input(node, 2, SPS_VALUE_GRID, dims, "height, width, anchors * bins", err);
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    decoder *params = node->params;
    json_t *anchors = NULL;
    int grid[2];
    SPS_TRY(sps_json_list(source->settings, "anchors", 1, SPS_MAX_ANCHORS_PER_CELL, &anchors, err));
    SPS_TRY(sps_json_ints(source->settings, "grid", 2, 1, SPS_MAX_GRID_SIDE, grid, err));
    const int count = (int)json_array_size(anchors);
    SPS_TRY(sps_json_int(source->settings, "layers", 1, count, &params->layers, err));
    sps_dims dims = SPS_DIMS({"height", grid[0]}, {"width", grid[1]}, {"anchors", count}, {"layers", params->layers});
    SPS_TRY(sps_check_shape(&dims, "anchors", SPS_SHAPE(count), "anchors / layers * layers", err));
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_CANDIDATES, &dims, "height, width, anchors", err));
    SPS_TRY(sps_check_input(node, 1, SPS_VALUE_GRID, &dims, "height, width, anchors * 7", err));
    for (int i = 0; i < count; i++)
        SPS_TRY(
            sps_json_numbers(json_array_get(anchors, (size_t)i), "anchors", ANCHOR_FIELDS, params->anchors[i], err));
    if (node->input_count == 3)
        SPS_TRY(read_direction(node, source->settings, &dims, err));
    node->type = (sps_value_type){SPS_VALUE_BOXES, .max_items = node->inputs[0]->type.max_items};
    return SPS_OK;
}

/* Anchors are numbered by layer, line, column and then kind, and matched with predictions by that number alone. */
static void place_anchor(const decoder *params, sps_value_type head, int number, sps_scored_box *box) {
    const int kinds = head.channels / params->layers, cells = head.height * head.width;
    const int y = number / kinds % cells / head.width, x = number / kinds % head.width;
    const double *anchor = params->anchors[number / kinds / cells * kinds + number % kinds];
    box->center[0] = (float)(anchor[X] + x * anchor[X_STEP]);
    box->center[1] = (float)(anchor[Y] + y * anchor[Y_STEP]);
    box->center[2] = (float)anchor[Z];
    for (int axis = 0; axis < 3; axis++)
        box->size[axis] = (float)anchor[LENGTH + axis];
    box->yaw = (float)anchor[YAW];
}

/* False if the box is not finite. */
static bool apply_residuals(sps_scored_box *box, const float *residuals) {
    const float diagonal = sqrtf(box->size[0] * box->size[0] + box->size[1] * box->size[1]);
    box->yaw += residuals[6];
    bool finite = isfinite(box->yaw);
    for (int axis = 0; axis < 3; axis++) {
        box->center[axis] += residuals[axis] * (axis < 2 ? diagonal : box->size[2]);
        box->size[axis] *= expf(residuals[3 + axis]);
        finite &= isfinite(box->center[axis]) && isfinite(box->size[axis]);
    }
    return finite;
}

static float turn_into_bin(const decoder *params, float yaw, const float *logits) {
    int bin = 0;
    for (int other = 1; other < params->bins; other++)
        bin = logits[other] > logits[bin] ? other : bin;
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
        sps_scored_box box = {.score = candidates[i].score, .label = candidates[i].label};
        place_anchor(params, head, candidates[i].anchor, &box);
        if (!apply_residuals(&box, sps_grid_row(inputs[1], y, x) + anchor * RESIDUALS))
            continue;
        if (params->bins)
            box.yaw = turn_into_bin(params, box.yaw, sps_grid_row(inputs[2], y, x) + anchor * params->bins);
        boxes[out->item_count++] = box;
    }
}

const sps_operator sps_op_decode_anchors = {
    "decode_anchors", "anchors grid layers direction_bins direction_offset limit_offset", "", 2, 3, sizeof(decoder),
    validate};
const sps_implementation sps_cpu_decode_anchors = {&sps_op_decode_anchors, NULL, run};
