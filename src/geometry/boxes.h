/* Rotated rectangles in the ground plane. */
#ifndef SPS_GEOMETRY_BOXES_H
#define SPS_GEOMETRY_BOXES_H

#include <stdbool.h>

typedef struct {
    double x, y;
    double half_length, half_width;
    double cos, sin;
    double radius; /* of the circle through its corners */
} sps_footprint;

sps_footprint sps_footprint_of(double x, double y, double length, double width, double yaw);

/* False for most pairs that do not overlap, and cheap enough to ask of every pair. */
static inline bool sps_footprints_near(const sps_footprint *a, const sps_footprint *b) {
    const double dx = b->x - a->x, dy = b->y - a->y, reach = a->radius + b->radius;
    return dx * dx + dy * dy < reach * reach;
}

/* The exact shared area. */
double sps_footprint_overlap(const sps_footprint *a, const sps_footprint *b);
double sps_footprint_iou(const sps_footprint *a, const sps_footprint *b);

/* The same direction, in (-pi, pi]. */
double sps_wrap_angle(double angle);

#endif
