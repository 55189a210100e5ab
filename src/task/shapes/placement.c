/* Turning, centring and scaling points as a model's training data was. */
#include <string.h>

#include "geometry/bounds.h"
#include "geometry/sphere.h"
#include "geometry/vector.h"
#include "task/shapes/point_set.h"

/* A quarter turn about the third axis. */
void sps_set_turn(sps_point_set *set, int up, int new_up) {
    for (int i = 0; i < set->count && up != new_up; i++) {
        const double height = set->xyz[i][up];
        set->xyz[i][up] = -set->xyz[i][new_up];
        set->xyz[i][new_up] = height;
        if (set->normals) {
            const float rise = set->normals[i][up];
            set->normals[i][up] = -set->normals[i][new_up];
            set->normals[i][new_up] = rise;
        }
    }
}

/* Pushing thin sheets' two sides apart keeps their normals from cancelling. */
static sps_sphere inflate(sps_point_set *set, double cells, int depth) {
    sps_sphere sphere = set->count ? sps_enclosing_sphere(*set->xyz, set->count) : (sps_sphere){0};
    sphere.radius += sphere.radius == 0;
    const double distance = ldexp(2 * cells * sphere.radius, -depth);
    for (int i = 0; i < set->count && cells > 0; i++) {
        const double length = sqrtf(sps_dot(set->normals[i], set->normals[i])),
                     step = length > 0 ? distance / length : 0;
        for (int axis = 0; axis < 3; axis++)
            set->xyz[i][axis] += step * set->normals[i][axis];
    }
    sphere.radius = (sphere.radius + distance) * (1 + 1e-7); /* so that rounding leaves no point outside */
    return sphere;
}

sps_bounds sps_set_inflate(sps_point_set *set, double cells, int depth) {
    const sps_sphere sphere = inflate(set, cells, depth);
    double low[3], high[3];
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = sphere.center[axis] - sphere.radius;
        high[axis] = sphere.center[axis] + sphere.radius;
    }
    return sps_cube_around(low, high);
}

/* Gives the side of the cube that is to fit. */
static double find_center(sps_point_set *set, const sps_preparation *preparation, double *center) {
    if (preparation->in_sphere) {
        const sps_sphere sphere = inflate(set, preparation->offset, preparation->tree.depth);
        memcpy(center, sphere.center, sizeof sphere.center);
        return 2 * sphere.radius;
    }
    double low[3], high[3], side = 0;
    sps_set_bounds(set, low, high);
    for (int axis = 0; axis < 3; axis++) {
        const double middle = set->is_single ? (float)(low[axis] + high[axis]) / 2 : (low[axis] + high[axis]) / 2;
        center[axis] = isnan(preparation->center[axis]) ? middle : preparation->center[axis];
        side = fmax(side, high[axis] - low[axis]);
    }
    return (float)side + 1e-6F; /* ocnn's guard against a zero */
}

static void orient(float *normal, int axis) {
    const bool flips = axis != SPS_ALL_AXES && !(normal[axis] > 0);
    for (int c = 0; c < 3; c++)
        normal[c] = axis == SPS_ALL_AXES ? fabsf(normal[c]) : flips ? -normal[c] : normal[c];
}

/* A result for a small rest of the input would pass for the whole's. */
static sps_status report_lost(const sps_preparation *preparation, int lost, int count, double side, sps_error *err) {
    if (preparation->fit > 0)
        return sps_invalid(err, "the model's clip of %g drops %d of %d points, which lie at the faces of their box",
                           preparation->clip, lost, count);
    return sps_invalid(err,
                       "%d of %d points lie beyond the %g that the model reaches from its centre. They span %g: remove "
                       "stray ones, or cut them into parts",
                       lost, count, preparation->scale, side);
}

sps_status sps_set_place(sps_point_set *set, const sps_preparation *preparation, sps_error *err) {
    double center[3];
    const float side = (float)find_center(set, preparation, center), clip = (float)preparation->clip;
    /* In float32, and by the training code's operations, so that points land in the same cells. */
    const float divisor = preparation->fit > 0 ? 1 : (float)preparation->scale;
    const float factor = preparation->fit > 0 ? 1 / side * (float)(2 * preparation->fit) : 1;
    const float limit = preparation->fit > 0 ? 1.0001F : 1; /* what was made to fit may pass by a rounding */
    for (int i = 0; i < set->count; i++) {
        bool is_kept = true;
        for (int axis = 0; axis < 3; axis++) {
            const float place = (float)(set->xyz[i][axis] - center[axis]) / divisor * factor;
            is_kept &= clip > 0 ? fabsf(place) < clip : fabsf(place) <= limit;
            set->xyz[i][axis] = SPS_MIN(SPS_MAX(place, -1), 1);
        }
        if (!is_kept)
            set->xyz[i][0] = NAN;
        if (set->normals && preparation->orient_normal != SPS_NO_AXIS)
            orient(set->normals[i], preparation->orient_normal);
    }
    const int count = set->count, lost = sps_set_compact(set);
    set->use.out_of_range = lost;
    /* ocnn trained on what the clip leaves of a fitted shape, however little that is. */
    return lost > (preparation->fit > 0 ? SPS_MAX(count - 1, 0) : count / 2)
               ? report_lost(preparation, lost, count, side, err)
               : SPS_OK;
}
