/* The smallest sphere around points. */
#ifndef SPS_GEOMETRY_SPHERE_H
#define SPS_GEOMETRY_SPHERE_H

typedef struct {
    double center[3], radius;
} sps_sphere;

/* For `count` >= 1 finite points of three doubles. */
sps_sphere sps_enclosing_sphere(const double *points, int count);

#endif
