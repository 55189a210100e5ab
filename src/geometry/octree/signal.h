/* What a node knows of the points or finer nodes in it. */
#ifndef SPS_GEOMETRY_OCTREE_SIGNAL_H
#define SPS_GEOMETRY_OCTREE_SIGNAL_H

#include "geometry/octree/tree.h"
#include "geometry/vector.h"

/* Rows to average. Those that the tree has no use for may be NULL. */
typedef struct {
    const float *points, *normals, *features;
    ptrdiff_t normal_stride, feature_stride;
    const int32_t *order; /* the rows that count */
    int count;
    int spare; /* the row whose normal serves if the normals cancel, or -1 to leave them zero */
} sps_members;

/* Sets a node's mean point, normal and features. The mean is in the members' units times `scale`. */
void sps_average(const sps_octree_info *info, const sps_members *members, float scale, float *signal, float *mean);
/* Sets its displacement, if the tree has one, from the mean point's offset from the node's centre. */
void sps_set_displacement(const sps_octree_info *info, const float *offset, float *signal);
/* The commonest label that is not negative, and of those the lowest; else -1. Reorders them. */
int32_t sps_majority(int32_t *labels, int count);

/* Both libraries take a mean point's fraction, even where rounding has carried the mean into the next cell. */
static inline void sps_offset_in_cell(const float *mean, float *offset) {
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = mean[axis] - (float)(int)mean[axis] - 0.5F;
}

/* From an indexed tree with data on its finest level, an indexed one with data on all levels, pruned if it is
 * adaptive. `info` describes the new tree. */
sps_status sps_octree_summarise(const sps_octree *fine, const sps_octree_info *info, int threads, sps_octree **tree,
                                sps_error *err);

#endif
