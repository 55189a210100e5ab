/* The params of sparse_conv. */
#ifndef SPS_OPS_VOXELS_SPARSE_CONV_H
#define SPS_OPS_VOXELS_SPARSE_CONV_H

#include "ops/convolution.h"
#include "ops/voxels/window.h"

typedef struct {
    sps_convolution convolution;
    sps_voxel_window window;
} sps_sparse_conv;

#endif
