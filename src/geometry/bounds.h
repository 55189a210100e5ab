/* Boxes around points. */
#ifndef SPS_GEOMETRY_BOUNDS_H
#define SPS_GEOMETRY_BOUNDS_H

#include "sparsight/octree.h"

/* Of a [points, 3] tensor's finite values. Without any, `low` is above `high`. */
void sps_find_extremes(const sps_tensor *xyz, double *low, double *high);
/* A cube with the same middle, rounded outwards to floats. It is never empty. */
sps_bounds sps_cube_around(const double *low, const double *high);

#endif
