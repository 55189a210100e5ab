/* Rotated rectangles in the ground plane. */
#ifndef SPS_GEOMETRY_BOXES_H
#define SPS_GEOMETRY_BOXES_H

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

/* Each cut adds at most one corner to a convex polygon; rounding can make it up to half as many again. */
enum { SPS_MAX_CORNERS = 24 };

typedef struct {
    int count;
    double corners[SPS_MAX_CORNERS][2];
} sps_polygon;

SPS_SHARED sps_footprint sps_footprint_of(double x, double y, double length, double width, double yaw) {
    const sps_footprint made = {
        x, y, length / 2, width / 2, cos(yaw), sin(yaw), sqrt(length * length + width * width) / 2};
    return made;
}

/* Keeps the part of `from` where sign * coordinate <= limit. */
SPS_SHARED void sps_cut_polygon(const sps_polygon *from, int axis, double sign, double limit, sps_polygon *to) {
    to->count = 0;
    for (int i = 0; i < from->count; i++) {
        const double *a = from->corners[i], *b = from->corners[i + 1 < from->count ? i + 1 : 0];
        const double a_room = limit - sign * a[axis], b_room = limit - sign * b[axis];
        if (a_room >= 0) {
            to->corners[to->count][0] = a[0];
            to->corners[to->count++][1] = a[1];
        }
        if ((a_room >= 0) != (b_room >= 0)) {
            const double along = a_room / (a_room - b_room);
            to->corners[to->count][0] = a[0] + along * (b[0] - a[0]);
            to->corners[to->count++][1] = a[1] + along * (b[1] - a[1]);
        }
    }
}

/* The exact shared area. */
SPS_SHARED double sps_footprint_overlap(const sps_footprint *a, const sps_footprint *b) {
    if (!sps_footprints_near(a, b) || a->half_length * a->half_width == 0 || b->half_length * b->half_width == 0)
        return 0;
    const double dx = b->x - a->x, dy = b->y - a->y;
    /* In a's own frame its sides are bounds on one coordinate each. */
    const double x = dx * a->cos + dy * a->sin, y = dy * a->cos - dx * a->sin;
    const double c = b->cos * a->cos + b->sin * a->sin, s = b->sin * a->cos - b->cos * a->sin;
    sps_polygon shape, other;
    shape.count = 4;
    for (int i = 0; i < 4; i++) {
        const double along = i == 0 || i == 3 ? b->half_length : -b->half_length;
        const double across = i < 2 ? b->half_width : -b->half_width;
        shape.corners[i][0] = x + along * c - across * s;
        shape.corners[i][1] = y + along * s + across * c;
    }
    sps_cut_polygon(&shape, 0, 1, a->half_length, &other);
    sps_cut_polygon(&other, 0, -1, a->half_length, &shape);
    sps_cut_polygon(&shape, 1, 1, a->half_width, &other);
    sps_cut_polygon(&other, 1, -1, a->half_width, &shape);
    double twice = 0;
    for (int i = 0, last = shape.count - 1; i < shape.count; last = i++)
        twice += shape.corners[last][0] * shape.corners[i][1] - shape.corners[i][0] * shape.corners[last][1];
    return fabs(twice) / 2;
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
