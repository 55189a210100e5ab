/* For each sample of a batch, a k-d tree of which every fourth level is kept. */
#ifndef SPS_GEOMETRY_POINT_INDEX_H
#define SPS_GEOMETRY_POINT_INDEX_H

#include "kernels/kernels.h"
#include "sparsight/search.h"
#include "tensor/call.h"

struct sps_point_index {
    sps_arena arena;
    const sps_kernels *kernels;
    float (*points)[3]; /* in the caller's order */
    int count;
    sps_splits samples;
    sps_point_tree *trees;
};

/* Of finite points. */
sps_status sps_point_index_build(const float *points, sps_splits samples, int threads, sps_point_index **index,
                                 sps_error *err);
/* The number of nodes on a level of a tree of `count` points; level -1 is the leaves. */
int sps_tree_nodes(int count, int level);

#endif
