/* Rotated rectangles in the ground plane. */
#ifndef SPS_GEOMETRY_BOXES_H
#define SPS_GEOMETRY_BOXES_H

typedef struct {
    double x, y;
    double half_length, half_width;
    double cos, sin;
    double radius; /* of the circle through its corners */
} sps_footprint;

sps_footprint sps_footprint_of(double x, double y, double length, double width, double yaw);
/* The exact shared area. */
double sps_footprint_overlap(const sps_footprint *a, const sps_footprint *b);
double sps_footprint_iou(const sps_footprint *a, const sps_footprint *b);

/* The same direction, in (-pi, pi]. */
double sps_wrap_angle(double angle);

#endif
