/* KITTI's boxes, which stand in its rectified camera's frame: x right, y down, z forward. */
#ifndef SPS_IO_RESULTS_KITTI_FRAME_H
#define SPS_IO_RESULTS_KITTI_FRAME_H

#include <math.h>

#include "sparsight/frames.h"

/* Between a yaw and KITTI's rotation_y, either way. Like OpenPCDet, it takes the two sensors to be aligned. */
static inline double sps_swap_heading(double angle) {
    return -angle - M_PI / 2;
}

/* From the camera's axes to x forward, y left and z up. */
#define SPS_CAMERA_TO_UPRIGHT ((sps_transform){{{0, 0, 1}, {-1}, {0, -1}}})

#endif
