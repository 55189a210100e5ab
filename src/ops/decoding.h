/* What decode_anchors, decode_centers and limit_boxes do to one item. Each gives whether its box counts. */
#ifndef SPS_OPS_DECODING_H
#define SPS_OPS_DECODING_H

#include "ops/anchors.h"

/* Converts a box whose sizes are width, length and height, and whose angle turns clockwise from -y. */
SPS_SHARED void sps_box_from_clockwise(sps_scored_box *box) {
    const float width = box->size[0];
    box->size[0] = box->size[1];
    box->size[1] = width;
    box->yaw = -box->yaw - (float)M_PI_2;
}

SPS_SHARED bool sps_box_is_finite(const sps_scored_box *box) {
    bool finite = isfinite(box->yaw) && isfinite(box->velocity[0]) && isfinite(box->velocity[1]);
    for (int axis = 0; axis < 3; axis++)
        finite &= isfinite(box->center[axis]) && isfinite(box->size[axis]);
    return finite;
}

/* How the direction logits settle a heading: they name one of equal bins, they tell whether the angle is positive, or
 * their first asks for half a turn. */
#define SPS_DIRECTION_RULES "bins sign flip"
enum { SPS_BY_BINS, SPS_BY_SIGN, SPS_BY_FLIP };

typedef struct {
    sps_anchor anchors[SPS_MAX_ANCHORS_PER_CELL];
    int count, layers;
    int residuals; /* for each anchor: centre, size, an angle or its cosine and sine, and perhaps a velocity */
    bool sincos, clockwise;
    int bins; /* of direction; 0 without such an input */
    int rule;
    double direction_offset, limit_offset;
} sps_anchor_decoder;

/* Anchors are numbered by layer, line, column and then kind, and matched with predictions by that number alone. */
SPS_SHARED void sps_place_anchor(const sps_anchor_decoder *params, const sps_sites *head, int number,
                                 sps_scored_box *box) {
    const int kinds = params->count / params->layers, cells = head->height * head->width;
    const int index[2] = {number / kinds % head->width, number / kinds % cells / head->width};
    const sps_anchor *anchor = &params->anchors[number / kinds / cells * kinds + number % kinds];
    for (int axis = 0; axis < 3; axis++) {
        box->center[axis] = (float)(anchor->center[axis] + (axis < 2 ? index[axis] * anchor->step[axis] : 0));
        box->size[axis] = (float)anchor->size[axis];
    }
    box->yaw = (float)anchor->yaw;
    box->velocity[0] = box->velocity[1] = 0;
}

SPS_SHARED void sps_apply_residuals(const sps_anchor_decoder *params, sps_scored_box *box, const float *residuals) {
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

SPS_SHARED float sps_turn_into_bin(const sps_anchor_decoder *params, float yaw, const float *logits) {
    const int bin = sps_best_of(logits, params->bins);
    if (params->rule != SPS_BY_BINS)
        return (params->rule == SPS_BY_SIGN ? (yaw > 0) != (bin > 0) : bin == 0) ? yaw + (float)M_PI : yaw;
    const float period = (float)(2 * M_PI / params->bins), offset = (float)params->direction_offset;
    const float shifted = yaw - offset;
    return shifted - floorf(shifted / period + (float)params->limit_offset) * period + offset + period * (float)bin;
}

SPS_SHARED bool sps_decode_anchor(const sps_anchor_decoder *params, const sps_value *const *inputs, int item,
                                  sps_scored_box *box) {
    const sps_candidate found = ((const sps_candidate *)inputs[0]->items)[item];
    const int cell = found.anchor / params->count, y = cell / inputs[0]->sites.width, x = cell % inputs[0]->sites.width;
    const ptrdiff_t anchor = found.anchor % params->count;
    sps_place_anchor(params, &inputs[0]->sites, found.anchor, box);
    box->score = found.score;
    box->label = found.label;
    sps_apply_residuals(params, box, sps_grid_row(inputs[1], y, x) + anchor * params->residuals);
    if (params->bins)
        box->yaw = sps_turn_into_bin(params, box->yaw, sps_grid_row(inputs[2], y, x) + anchor * params->bins);
    if (params->clockwise)
        sps_box_from_clockwise(box);
    return sps_box_is_finite(box);
}

enum {
    SPS_CENTER_CANDIDATES,
    SPS_CENTER_OFFSET,
    SPS_CENTER_HEIGHT,
    SPS_CENTER_SIZE,
    SPS_CENTER_ROTATION,
    SPS_CENTER_VELOCITY,
    SPS_CENTER_INPUTS
};

typedef struct {
    double origin[2], step[2];

    double min_rotation_norm[SPS_MAX_CLASSES]; /* a shorter (sine, cosine) marks an unsure box */
    bool cosine_first, clockwise;
    /* The rotation is that of twice the yaw, and then the yaw's, which only tells front from back. */
    bool doubled_angle;
} sps_center_decoder;

SPS_SHARED float sps_center_yaw(const sps_center_decoder *params, const float *rotation) {
    const int sine = params->cosine_first, cosine = !sine;
    const float angle = atan2f(rotation[sine], rotation[cosine]);
    if (!params->doubled_angle)
        return angle;
    const bool is_forward = sinf(angle / 2) * rotation[2 + sine] + cosf(angle / 2) * rotation[2 + cosine] >= 0;
    return is_forward ? angle / 2 : angle / 2 + (float)M_PI;
}

SPS_SHARED bool sps_decode_center(const sps_center_decoder *params, const sps_value *const *inputs, int item,
                                  sps_scored_box *decoded) {
    const sps_candidate peak = ((const sps_candidate *)inputs[SPS_CENTER_CANDIDATES]->items)[item];
    const int cell[2] = {peak.anchor % inputs[SPS_CENTER_CANDIDATES]->sites.width,
                         peak.anchor / inputs[SPS_CENTER_CANDIDATES]->sites.width};
    const float *rows[SPS_CENTER_INPUTS] = {0};
    for (int i = SPS_CENTER_OFFSET; i < SPS_CENTER_VELOCITY; i++)
        rows[i] = sps_grid_row(inputs[i], cell[1], cell[0]);
    sps_scored_box box = {{0, 0, rows[SPS_CENTER_HEIGHT][0]}, {0}, 0, peak.score, peak.label, {0}};
    for (int axis = 0; axis < 2; axis++) {
        box.center[axis] =
            (float)(((double)cell[axis] + rows[SPS_CENTER_OFFSET][axis]) * params->step[axis] + params->origin[axis]);
        box.velocity[axis] =
            inputs[SPS_CENTER_VELOCITY] ? sps_grid_row(inputs[SPS_CENTER_VELOCITY], cell[1], cell[0])[axis] : 0;
    }
    for (int axis = 0; axis < 3; axis++)
        box.size[axis] = expf(rows[SPS_CENTER_SIZE][axis]);
    box.yaw = sps_center_yaw(params, rows[SPS_CENTER_ROTATION]);
    if (params->clockwise)
        sps_box_from_clockwise(&box);
    *decoded = box;
    return sps_box_is_finite(&box) &&
           hypotf(rows[SPS_CENTER_ROTATION][0], rows[SPS_CENTER_ROTATION][1]) >= params->min_rotation_norm[peak.label];
}

typedef struct {
    double range[6];
    bool by_bottom;
} sps_box_limits;

SPS_SHARED bool sps_limit_box(const sps_box_limits *params, const sps_value *const *inputs, int item,
                              sps_scored_box *box) {
    *box = ((const sps_scored_box *)inputs[0]->items)[item];
    bool is_within = true;
    for (int axis = 0; axis < 3; axis++) {
        const float position = box->center[axis] - (axis == 2 && params->by_bottom ? box->size[2] / 2 : 0);
        is_within &= position >= (float)params->range[axis] && position <= (float)params->range[axis + 3];
    }
    return is_within;
}

#endif
