/* From the peaks of a heat map to boxes. The other inputs hold each cell's offset, height, log size, rotation and
 * optional velocity, and are read only at the candidates. */
#include <math.h>

#include "ops/anchors.h"
#include "ops/backend.h"

enum { CANDIDATES, OFFSET, HEIGHT, SIZE, ROTATION, VELOCITY, INPUTS };

typedef struct {
    double origin[2], step[2];

    double min_rotation_norm[SPS_MAX_CLASSES]; /* a shorter (sine, cosine) marks an unsure box */
    bool cosine_first, clockwise;
    bool
        doubled_angle; /* the rotation is that of twice the yaw, and then the yaw's, which only tells front from back */
} decoder;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    static const char *const SHAPES[INPUTS] = {"height, width, 1", "height, width, 2",        "height, width, 1",
                                               "height, width, 3", "height, width, rotation", "height, width, 2"};
    decoder *params = node->params;
    const json_t *settings = source->settings;
    int grid[2];
    SPS_TRY(sps_json_ints(settings, "grid", 2, 1, SPS_MAX_GRID_SIDE, grid, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "doubled_angle", &params->doubled_angle, err));
    sps_dims dims = SPS_DIMS({"height", grid[0]}, {"width", grid[1]}, {"rotation", params->doubled_angle ? 4 : 2});
    for (int i = 0; i < node->input_count; i++)
        SPS_TRY(
            sps_check_input(node, i, i == CANDIDATES ? SPS_VALUE_CANDIDATES : SPS_VALUE_GRID, &dims, SHAPES[i], err));
    SPS_TRY(sps_json_numbers(json_object_get(settings, "origin"), "origin", 2, params->origin, err));
    SPS_TRY(sps_json_numbers(json_object_get(settings, "step"), "step", 2, params->step, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "cosine_first", &params->cosine_first, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "clockwise", &params->clockwise, err));

    node->type = (sps_value_type){SPS_VALUE_BOXES, .channels = node->input_count > VELOCITY ? 2 : 0,
                                  .max_items = node->inputs[CANDIDATES]->type.max_items};
    const json_t *norms = json_object_get(settings, "min_rotation_norm");
    const int classes = (int)SPS_MIN(SPS_MAX(json_array_size(norms), 1), SPS_MAX_CLASSES);
    return norms ? sps_json_numbers(norms, "min_rotation_norm", classes, params->min_rotation_norm, err) : SPS_OK;
}

static float yaw_of(const decoder *params, const float *rotation) {
    const int sine = params->cosine_first, cosine = !sine;
    const float angle = atan2f(rotation[sine], rotation[cosine]);
    if (!params->doubled_angle)
        return angle;
    const bool is_forward = sinf(angle / 2) * rotation[2 + sine] + cosf(angle / 2) * rotation[2 + cosine] >= 0;
    return is_forward ? angle / 2 : angle / 2 + (float)M_PI;
}

/* False if the box does not count. */
static bool decode(const decoder *params, const sps_value *const *inputs, sps_candidate peak, sps_scored_box *decoded) {
    const int cell[2] = {peak.anchor % inputs[CANDIDATES]->sites.width, peak.anchor / inputs[CANDIDATES]->sites.width};
    const float *rows[INPUTS] = {0};
    for (int i = OFFSET; i < VELOCITY; i++)
        rows[i] = sps_grid_row(inputs[i], cell[1], cell[0]);
    sps_scored_box box = {.score = peak.score, .label = peak.label, .center[2] = rows[HEIGHT][0]};
    for (int axis = 0; axis < 2; axis++) {
        box.center[axis] =
            (float)(((double)cell[axis] + rows[OFFSET][axis]) * params->step[axis] + params->origin[axis]);
        box.velocity[axis] = inputs[VELOCITY] ? sps_grid_row(inputs[VELOCITY], cell[1], cell[0])[axis] : 0;
    }
    for (int axis = 0; axis < 3; axis++)
        box.size[axis] = expf(rows[SIZE][axis]);
    box.yaw = yaw_of(params, rows[ROTATION]);
    if (params->clockwise)
        sps_box_from_clockwise(&box);
    *decoded = box;
    return sps_box_is_finite(&box) &&
           hypotf(rows[ROTATION][0], rows[ROTATION][1]) >= params->min_rotation_norm[peak.label];
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)context;
    const decoder *params = step->node->params;
    const sps_candidate *peaks = inputs[CANDIDATES]->items;
    sps_scored_box *boxes = out->items;
    out->item_count = 0;
    for (int i = 0; i < inputs[CANDIDATES]->item_count; i++)
        out->item_count += decode(params, inputs, peaks[i], &boxes[out->item_count]);
}

const sps_operator sps_op_decode_centers = {"decode_centers",
                                            "grid origin step cosine_first clockwise doubled_angle min_rotation_norm",
                                            "",
                                            VELOCITY,
                                            INPUTS,
                                            sizeof(decoder),
                                            validate,
                                            SPS_READS_AT_CANDIDATES};
const sps_implementation sps_cpu_decode_centers = {&sps_op_decode_centers, NULL, run};
