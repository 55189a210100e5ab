#include "geometry/solid.h"

#include <math.h>

typedef struct {
    double enter, leave;
} span;

/* Keeps the part in which start + t * rate is at most `bound`. */
static void clip(span *inside, double start, double rate, double bound) {
    if (rate < 0)
        inside->enter = fmax(inside->enter, (bound - start) / rate);
    else if (rate > 0)
        inside->leave = fmin(inside->leave, (bound - start) / rate);
    else if (start > bound)
        inside->leave = 0;
}

static void to_own_frame(const sps_solid *solid, const double *vector, double *own) {
    const double cosine = cos(solid->yaw), sine = sin(solid->yaw);
    own[0] = (vector[0] * cosine + vector[1] * sine) / solid->radii[0];
    own[1] = (vector[1] * cosine - vector[0] * sine) / solid->radii[1];
    own[2] = vector[2] / solid->radii[2];
}

double sps_solid_hit(const sps_solid *solid, const double *direction) {
    double start[3], rate[3], a = 0, b = 0, c = -1;
    to_own_frame(solid, (const double[]){-solid->center[0], -solid->center[1], -solid->center[2]}, start);
    to_own_frame(solid, direction, rate);
    span inside = {0, INFINITY};
    for (int axis = 0; axis < 3; axis++) {
        const double slant = axis < 2 ? solid->taper[axis] / 2 : 0;
        for (int side = -1; side <= 1; side += 2)
            clip(&inside, side * start[axis] + slant * start[2], side * rate[axis] + slant * rate[2], 1 - slant);
        a += solid->roundness[axis] * rate[axis] * rate[axis];
        b += solid->roundness[axis] * rate[axis] * start[axis];
        c += solid->roundness[axis] * start[axis] * start[axis];
    }
    if (a > 0) {
        const double half = sqrt(fmax(b * b - a * c, 0));
        inside = (span){fmax(inside.enter, (-b - half) / a), fmin(inside.leave, (-b + half) / a)};
    }
    return inside.enter > 0 && inside.enter < inside.leave ? inside.enter : INFINITY;
}
