/* Applying and combining transforms. */
#ifndef SPS_GEOMETRY_TRANSFORM_H
#define SPS_GEOMETRY_TRANSFORM_H

#include "sparsight/frames.h"

/* `to` may be `from`. */
static inline void sps_transform_point(const sps_transform *transform, const double *from, double *to) {
    const double x = from[0], y = from[1], z = from[2];
    for (int axis = 0; axis < 3; axis++) {
        const double *row = transform->matrix[axis];
        to[axis] = row[0] * x + row[1] * y + row[2] * z + row[3];
    }
}

/* `first`, and then `second`. */
sps_transform sps_transform_chain(const sps_transform *first, const sps_transform *second);
/* The transform must be invertible. */
sps_transform sps_transform_inverse(const sps_transform *transform);
/* The angles from which sps_transform_from_pose makes this rigid transform. */
void sps_transform_angles(const sps_transform *transform, double *roll, double *pitch, double *yaw);

#endif
