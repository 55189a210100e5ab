#include "geometry/transform.h"

#include <math.h>

#include "base/error.h"
#include "geometry/boxes.h"

sps_transform sps_transform_from_pose(double x, double y, double z, double roll, double pitch, double yaw) {
    const double cr = cos(roll), sr = sin(roll), cp = cos(pitch), sp = sin(pitch), cy = cos(yaw), sy = sin(yaw);
    return (sps_transform){{
        {cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, x},
        {sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, y},
        {-sp, cp * sr, cp * cr, z},
    }};
}

void sps_transform_angles(const sps_transform *transform, double *roll, double *pitch, double *yaw) {
    const double(*m)[4] = transform->matrix;
    *yaw = sps_wrap_angle(atan2(m[1][0], m[0][0]));
    *pitch = atan2(-m[2][0], hypot(m[0][0], m[1][0]));
    /* With the yaw undone first, this also holds where a pitch of 90 degrees leaves the yaw arbitrary. */
    const double c = cos(*yaw), s = sin(*yaw);
    *roll = sps_wrap_angle(atan2(s * m[0][2] - c * m[1][2], c * m[1][1] - s * m[0][1]));
}

sps_transform sps_transform_chain(const sps_transform *first, const sps_transform *second) {
    sps_transform both;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 4; j++) {
            both.matrix[i][j] = j == 3 ? second->matrix[i][3] : 0;
            for (int k = 0; k < 3; k++)
                both.matrix[i][j] += second->matrix[i][k] * first->matrix[k][j];
        }
    }
    return both;
}

static double cofactor(const sps_transform *transform, int i, int j) {
    const double *a = transform->matrix[(i + 1) % 3], *b = transform->matrix[(i + 2) % 3];
    return a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
}

static double determinant(const sps_transform *transform) {
    const double *top = transform->matrix[0];
    return top[0] * cofactor(transform, 0, 0) + top[1] * cofactor(transform, 0, 1) + top[2] * cofactor(transform, 0, 2);
}

sps_transform sps_transform_inverse(const sps_transform *transform) {
    sps_transform inverse = {0};
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            inverse.matrix[i][j] = cofactor(transform, j, i) / determinant(transform);
            inverse.matrix[i][3] -= inverse.matrix[i][j] * transform->matrix[j][3];
        }
    }
    return inverse;
}

sps_status sps_transform_check_rigid(const sps_transform *transform, sps_error *err) {
    const double tolerance = 0.002; /* admits matrices typed with three decimals */
    /* A rotation equals its matrix of cofactors, and has the determinant 1. */
    int faults = !(fabs(determinant(transform) - 1) < 2 * tolerance);
    for (int i = 0; i < 3; i++) {
        faults += !isfinite(transform->matrix[i][3]);
        for (int j = 0; j < 3; j++)
            faults += !(fabs(transform->matrix[i][j] - cofactor(transform, i, j)) < tolerance);
    }
    return faults
               ? sps_invalid(
                     err, "the transform must only turn and move, but it scales, shears or mirrors, or is not finite")
               : SPS_OK;
}
