#include "ops/octree/sampling.h"

sps_status sps_read_sampling(const json_t *settings, sps_sampling *sampling, sps_error *err) {
    int method = 0;
    SPS_TRY(sps_json_choice(settings, "method", "nearest linear", &method, err));
    sampling->is_linear = method == 1;
    return SPS_OPTIONAL(sps_json_bool, settings, "wrap", &sampling->wraps, err);
}

void sps_list_place(const sps_octree *tree, sps_sampling sampling, int sample, const float *place,
                    sps_gathered *found) {
    for (int corner = 0; corner < sps_corner_count(sampling); corner++) {
        float weight = 0;
        const int row = sps_corner_row(tree, found->in->nodes, sampling, sample, place, corner, &weight);
        sps_gather_add(found, row, corner, weight);
    }
}
