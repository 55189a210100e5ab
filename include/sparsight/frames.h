/* Where a sensor sits, and what a camera beside it sees. */
#ifndef SPARSIGHT_FRAMES_H
#define SPARSIGHT_FRAMES_H

#include "sparsight/status.h"

SPS_BEGIN_DECLS

/* Maps p to matrix * (p, 1). */
typedef struct {
    double matrix[3][4];
} sps_transform;

typedef struct {
    sps_transform to_camera; /* from the input's frame to the rectified camera's: x right, y down, z forward */
    sps_transform to_image;  /* from there to homogeneous pixel coordinates */
    int width, height;
} sps_camera;

/* Turns about the fixed x, y and z axes in that order, by radians, and then moves, as ROS does. */
SPS_API sps_transform sps_transform_from_pose(double x, double y, double z, double roll, double pitch, double yaw);
/* Fails unless the transform only turns and moves. */
SPS_API sps_status sps_transform_check_rigid(const sps_transform *transform, sps_error *err);

SPS_END_DECLS

#endif
