/* The params of octree_group_norm. */
#ifndef SPS_OPS_OCTREE_GROUP_NORM_H
#define SPS_OPS_OCTREE_GROUP_NORM_H

typedef struct {
    int group_size;
    double epsilon;
    float *scale, *shift;
} sps_group_norm;

#endif
