/* Rotated rectangles in the ground plane. */
#ifndef SPS_GEOMETRY_BOXES_H
#define SPS_GEOMETRY_BOXES_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "base/arith.h"

typedef struct {
    double x, y;
    double half_length, half_width;
    double cos, sin;
    double radius; /* of the circle through its corners */
} sps_footprint;

/* False for most pairs that do not overlap, and cheap enough to ask of every pair. */
SPS_SHARED bool sps_footprints_near(const sps_footprint *a, const sps_footprint *b) {
    const double dx = b->x - a->x, dy = b->y - a->y, reach = a->radius + b->radius;
    return dx * dx + dy * dy < reach * reach;
}

SPS_SHARED sps_footprint sps_footprint_of(double x, double y, double length, double width, double yaw) {
    const sps_footprint made = {
        x, y, length / 2, width / 2, cos(yaw), sin(yaw), sqrt(length * length + width * width) / 2};
    return made;
}

SPS_SHARED double sps_within_half(double value, double half) {
    return value < -half ? -half : value > half ? half : value;
}

/* The integral of y along an edge whose points are pressed into the box of these half sides. */
SPS_SHARED double sps_area_under(const double *from, const double *to, double half_x, double half_y) {
    const double left = sps_within_half(from[0], half_x), right = sps_within_half(to[0], half_x);
    if (left == right)
        return 0;
    const double run = to[0] - from[0], rise = to[1] - from[1];
    const double start = from[1] + (left - from[0]) / run * rise, end = to[1] + (right - to[0]) / run * rise;
    const double first = sps_within_half(start, half_y), last = sps_within_half(end, half_y);
    if (first == last)
        return (right - left) * first;
    return (right - left) * ((first - start) * first + (last - first) * (first + last) / 2 + (end - last) * last) /
           (end - start);
}

/* The exact shared area. */
SPS_SHARED double sps_footprint_overlap(const sps_footprint *a, const sps_footprint *b) {
    if (!sps_footprints_near(a, b) ||
        !(a->half_length > 0 && a->half_width > 0 && b->half_length > 0 && b->half_width > 0))
        return 0;
    const double dx = b->x - a->x, dy = b->y - a->y;
    /* In a's own frame its sides are bounds on one coordinate each. */
    const double x = dx * a->cos + dy * a->sin, y = dy * a->cos - dx * a->sin;
    const double c = b->cos * a->cos + b->sin * a->sin, s = b->sin * a->cos - b->cos * a->sin;
    double corners[4][2], area = 0;
    for (int i = 0; i < 4; i++) {
        const double along = i == 0 || i == 3 ? b->half_length : -b->half_length;
        const double across = i < 2 ? b->half_width : -b->half_width;
        corners[i][0] = x + along * c - across * s;
        corners[i][1] = y + along * s + across * c;
    }
    for (int i = 0; i < 4; i++)
        area += sps_area_under(corners[i], corners[(i + 1) % 4], a->half_length, a->half_width);
    /* The edges of a box that lies beside the other cancel, but for their rounding. */
    return fabs(area) > 64 * DBL_EPSILON * a->half_length * a->half_width ? fabs(area) : 0;
}

SPS_SHARED double sps_footprint_iou(const sps_footprint *a, const sps_footprint *b) {
    const double shared = sps_footprint_overlap(a, b);
    if (shared <= 0)
        return 0;
    return shared / (4 * (a->half_length * a->half_width + b->half_length * b->half_width) - shared);
}

/* The same direction, in (-pi, pi]. */
double sps_wrap_angle(double angle);

#endif
