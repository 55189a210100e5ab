/* The voxels that a sparse convolution reads. */
#ifndef SPS_OPS_VOXELS_WINDOW_H
#define SPS_OPS_VOXELS_WINDOW_H

#include "geometry/voxels.h"
#include "ops/node.h"

enum { SPS_MAX_VOXEL_KERNEL = 7 };

/* Also the params of stride_voxels. */
typedef struct {
    sps_stencil up, across; /* along z, and along both y and x */
    int64_t max_voxels;
} sps_voxel_window;

static inline int64_t sps_max_voxels(const sps_node *layout) {
    return layout->op == &sps_op_stride_voxels ? ((const sps_voxel_window *)layout->params)->max_voxels
                                               : layout->type.max_rows;
}

#endif
