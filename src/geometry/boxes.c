#include "geometry/boxes.h"

#include <math.h>

/* Each cut adds at most one corner to a convex polygon; rounding can make it up to half as many again. */
enum { MAX_CORNERS = 24 };

typedef struct {
    int count;
    double corners[MAX_CORNERS][2];
} polygon;

sps_footprint sps_footprint_of(double x, double y, double length, double width, double yaw) {
    return (sps_footprint){x, y, length / 2, width / 2, cos(yaw), sin(yaw), sqrt(length * length + width * width) / 2};
}

/* Keeps the part of `from` where sign * coordinate <= limit. */
static void cut(const polygon *from, int axis, double sign, double limit, polygon *to) {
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

double sps_footprint_overlap(const sps_footprint *a, const sps_footprint *b) {
    if (!sps_footprints_near(a, b) || a->half_length * a->half_width == 0 || b->half_length * b->half_width == 0)
        return 0;
    const double dx = b->x - a->x, dy = b->y - a->y;
    /* In a's own frame its sides are bounds on one coordinate each. */
    const double x = dx * a->cos + dy * a->sin, y = dy * a->cos - dx * a->sin;
    const double c = b->cos * a->cos + b->sin * a->sin, s = b->sin * a->cos - b->cos * a->sin;
    polygon shape, other;
    shape.count = 4;
    for (int i = 0; i < 4; i++) {
        const double along = i == 0 || i == 3 ? b->half_length : -b->half_length;
        const double across = i < 2 ? b->half_width : -b->half_width;
        shape.corners[i][0] = x + along * c - across * s;
        shape.corners[i][1] = y + along * s + across * c;
    }
    cut(&shape, 0, 1, a->half_length, &other);
    cut(&other, 0, -1, a->half_length, &shape);
    cut(&shape, 1, 1, a->half_width, &other);
    cut(&other, 1, -1, a->half_width, &shape);
    double twice = 0;
    for (int i = 0, last = shape.count - 1; i < shape.count; last = i++)
        twice += shape.corners[last][0] * shape.corners[i][1] - shape.corners[i][0] * shape.corners[last][1];
    return fabs(twice) / 2;
}

double sps_footprint_iou(const sps_footprint *a, const sps_footprint *b) {
    const double shared = sps_footprint_overlap(a, b);
    if (shared <= 0)
        return 0;
    return shared / (4 * (a->half_length * a->half_width + b->half_length * b->half_width) - shared);
}

double sps_wrap_angle(double angle) {
    const double wrapped = remainder(angle, 2 * M_PI);
    return wrapped <= -M_PI ? M_PI : wrapped;
}
