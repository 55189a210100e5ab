/* Which nodes a place is interpolated from. */
#ifndef SPS_OPS_OCTREE_CORNERS_H
#define SPS_OPS_OCTREE_CORNERS_H

#include <math.h>

#include "geometry/octree/tree.h"

typedef struct {
    bool is_linear;
    bool wraps;    /* as in ocnn without bound_check, linear weights past a face go to the opposite one */
    bool in_cells; /* else queries are in the frame of the tree's box */
} sps_sampling;

/* From x, y, z and the sample to a level's cells. False if the tree lacks the sample. */
SPS_SHARED bool sps_place_of_query(const sps_octree *tree, int depth, sps_sampling sampling, const double *query,
                                   float *place) {
    if (!(query[3] >= 0 && query[3] < tree->info.samples))
        return false;
    const sps_bounds *box = &tree->boxes[(int)query[3]];
    const float factor = (float)(1 << depth) / sps_bounds_side(box), last = sps_last_place(depth);
    for (int axis = 0; axis < 3; axis++) {
        const float scaled = (float)(query[axis] - box->min[axis]) * factor;
        place[axis] = sampling.in_cells                                ? (float)query[axis]
                      : scaled > last && query[axis] <= box->max[axis] ? last
                                                                       : scaled;
    }
    return true;
}

SPS_SHARED int sps_corner_count(sps_sampling sampling) {
    return sampling.is_linear ? SPS_SIBLINGS : 1;
}

/* A corner's row, or -1. Outside the tree's cube there are none. */
SPS_SHARED int sps_corner_row(const sps_octree *tree, sps_nodes nodes, sps_sampling sampling, int sample,
                              const float *place, int corner, float *weight) {
    const int last = (1 << nodes.depth) - 1;
    const float margin = sampling.is_linear ? 0.5F : 0; /* values stand at the cells' centres */
    int cell[3];
    *weight = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (!(place[axis] >= -margin && place[axis] <= (float)(last + 1) + margin))
            return -1;
        const float shifted = place[axis] - margin;
        const int low = shifted < 0 ? -1 : (int)shifted, side = corner >> (2 - axis) & 1;
        cell[axis] = sampling.is_linear ? low + side : SPS_MIN(low, last);
        *weight *= sampling.is_linear ? fabsf((float)(1 - side) - (shifted - (float)low)) : 1;
        if (!sampling.wraps && (cell[axis] < 0 || cell[axis] > last))
            return -1;
    }
    return sps_octree_find(tree, nodes,
                           (uint64_t)sample << SPS_KEY_SAMPLE_BIT |
                               sps_morton(cell[0] & last, cell[1] & last, cell[2] & last));
}

#endif
