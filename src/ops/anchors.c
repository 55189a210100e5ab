#include "ops/anchors.h"

#include <math.h>

sps_status sps_read_anchors(const json_t *settings, sps_anchor *anchors, int *count, sps_error *err) {
    json_t *list = NULL;
    SPS_TRY(sps_json_list(settings, "anchors", 1, SPS_MAX_ANCHORS_PER_CELL, &list, err));
    *count = (int)json_array_size(list);
    for (int i = 0; i < *count; i++) {
        double v[9];
        SPS_TRY(sps_json_numbers(json_array_get(list, (size_t)i), "anchors", SPS_COUNT(v), v, err));
        anchors[i] = (sps_anchor){{v[0], v[1], v[2]}, {v[3], v[4]}, {v[5], v[6], v[7]}, v[8]};
    }
    return SPS_OK;
}

sps_scored_box sps_place_anchor(const sps_anchor *anchor, int y, int x) {
    return (sps_scored_box){
        .center = {(float)(anchor->center[0] + x * anchor->step[0]), (float)(anchor->center[1] + y * anchor->step[1]),
                   (float)anchor->center[2]},
        .size = {(float)anchor->size[0], (float)anchor->size[1], (float)anchor->size[2]},
        .yaw = (float)anchor->yaw,
    };
}

void sps_box_from_clockwise(sps_scored_box *box) {
    const float width = box->size[0];
    box->size[0] = box->size[1];
    box->size[1] = width;
    box->yaw = -box->yaw - (float)M_PI_2;
}

bool sps_box_is_finite(const sps_scored_box *box) {
    bool finite = isfinite(box->yaw) && isfinite(box->velocity[0]) && isfinite(box->velocity[1]);
    for (int axis = 0; axis < 3; axis++)
        finite &= isfinite(box->center[axis]) && isfinite(box->size[axis]);
    return finite;
}
