/* Convex bodies, and where rays meet them. */
#ifndef SPS_GEOMETRY_SOLID_H
#define SPS_GEOMETRY_SOLID_H

/* A box, cut down by an ellipsoid and by slanting its sides. Both are given in the frame in which it spans -1 to 1. */
typedef struct {
    double center[3], radii[3], yaw;
    double roundness[3]; /* the weights of x^2, y^2 and z^2 in a sum that must stay below 1 */
    double taper[2];     /* the share of its length and of its width that it loses at the top */
} sps_solid;

/* The distance from the origin along a direction, in its units; infinity if the ray misses. */
double sps_solid_hit(const sps_solid *solid, const double *direction);

#endif
