#include "ops/octree/sampling.h"

#include <math.h>

sps_status sps_read_sampling(const json_t *settings, sps_sampling *sampling, sps_error *err) {
    int method = 0;
    SPS_TRY(sps_json_choice(settings, "method", "nearest linear", &method, err));
    sampling->is_linear = method == 1;
    return SPS_OPTIONAL(sps_json_bool, settings, "wrap", &sampling->wraps, err);
}

static void list_corners(const sps_octree *tree, bool wraps, uint64_t sample_key, const float *place,
                         sps_gathered *found) {
    const int last = (1 << found->in->nodes.depth) - 1;
    uint64_t codes[3][2];
    float weights[3][2];
    bool is_inside[3][2];
    for (int axis = 0; axis < 3; axis++) {
        const float shifted = place[axis] - 0.5F; /* values stand at the cells' centres */
        const int low = shifted < 0 ? -1 : (int)shifted;
        for (int side = 0; side < 2; side++) {
            codes[axis][side] = sps_spread((low + side) & last) << (2 - axis);
            weights[axis][side] = fabsf((float)(1 - side) - (shifted - (float)low));
            is_inside[axis][side] = wraps || (low + side >= 0 && low + side <= last);
        }
    }
    for (int corner = 0; corner < SPS_SIBLINGS; corner++) {
        const int x = corner >> 2, y = corner >> 1 & 1, z = corner & 1;
        if (is_inside[0][x] && is_inside[1][y] && is_inside[2][z])
            sps_gather_add(
                found, sps_octree_find(tree, found->in->nodes, sample_key | codes[0][x] | codes[1][y] | codes[2][z]),
                corner, weights[0][x] * weights[1][y] * weights[2][z]);
    }
}

void sps_list_place(const sps_octree *tree, sps_sampling sampling, int sample, const float *place,
                    sps_gathered *found) {
    const int side = 1 << found->in->nodes.depth;
    const float margin = sampling.is_linear ? 0.5F : 0; /* the outer cells' weights reach that far */
    int cell[3];
    for (int axis = 0; axis < 3; axis++) {
        if (!(place[axis] >= -margin && place[axis] <= (float)side + margin))
            return;
        cell[axis] = SPS_MIN((int)place[axis], side - 1);
    }
    if (sampling.is_linear)
        list_corners(tree, sampling.wraps, sps_octree_key(sample, 0, 0, 0), place, found);
    else
        sps_gather_add(
            found, sps_octree_find(tree, found->in->nodes, sps_octree_key(sample, cell[0], cell[1], cell[2])), 0, 1);
}
