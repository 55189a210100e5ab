/* Vectors of three floats. */
#ifndef SPS_GEOMETRY_VECTOR_H
#define SPS_GEOMETRY_VECTOR_H

#include <math.h>
#include <stdbool.h>

static inline float sps_dot(const float *a, const float *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline void sps_subtract(const float *a, const float *b, float *difference) {
    for (int axis = 0; axis < 3; axis++)
        difference[axis] = a[axis] - b[axis];
}

static inline float sps_squared_distance(const float *a, const float *b) {
    float step[3];
    sps_subtract(a, b, step);
    return sps_dot(step, step);
}

static inline void sps_cross(const float *a, const float *b, float *product) {
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

/* Gives its former length. A zero vector stays zero. */
static inline float sps_normalize(float *vector) {
    const float length = sqrtf(sps_dot(vector, vector));
    for (int axis = 0; axis < 3 && length > 0; axis++)
        vector[axis] /= length;
    return length;
}

/* Two unit vectors that make a right-handed frame with a third. */
static inline void sps_tangents(const float *unit, float *first, float *second) {
    const bool is_along_x = fabsf(unit[0]) > 0.7F;
    sps_cross(unit, (const float[]){(float)!is_along_x, (float)is_along_x, 0}, first);
    sps_normalize(first);
    sps_cross(unit, first, second);
}

#endif
