#include "geometry/bounds.h"

#include <float.h>
#include <math.h>

#include "base/arith.h"
#include "tensor/matrix.h"

enum { BATCH = 512 };

void sps_find_extremes(const sps_tensor *xyz, double *restrict low, double *restrict high) {
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = INFINITY;
        high[axis] = -INFINITY;
    }
    for (int64_t first = 0; first < xyz->shape.dims[0]; first += BATCH) {
        const int count = (int)SPS_MIN(xyz->shape.dims[0] - first, BATCH);
        double points[BATCH][3];
        sps_cast_rows(xyz, first, count, SPS_F64, points);
        for (int i = 0; i < count; i++) {
            for (int axis = 0; axis < 3; axis++) {
                const double value = points[i][axis] + points[i][axis] * 0; /* NaN unless it is finite */
                low[axis] = SPS_MIN(value, low[axis]);
                high[axis] = SPS_MAX(value, high[axis]);
            }
        }
    }
}

static float float_towards(double value, float direction) {
    const float near = (float)fmax(fmin(value, FLT_MAX), -FLT_MAX);
    return (direction > 0 ? near < value : near > value) ? nextafterf(near, direction) : near;
}

sps_bounds sps_cube_around(const double *low, const double *high) {
    double side = 0;
    sps_bounds box;
    for (int axis = 0; axis < 3; axis++)
        side = fmax(side, high[axis] - low[axis]);
    for (int axis = 0; axis < 3; axis++) {
        const double middle = low[axis] <= high[axis] ? (low[axis] + high[axis]) / 2 : 0,
                     half = side > 0 ? side / 2 : 1;
        box.min[axis] = float_towards(fmin(middle - half, low[axis]), -INFINITY);
        box.max[axis] = float_towards(fmax(middle + half, high[axis]), INFINITY);
    }
    return box;
}
