#include "ops/anchors.h"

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
