/* A made-up crossroads around the origin, on the ground z = 0. */
#ifndef SPS_TASK_SIMULATION_STREET_H
#define SPS_TASK_SIMULATION_STREET_H

#include "geometry/solid.h"
#include "sparsight/detect.h"

enum { SPS_MAX_STREET_PARTS = 2048, SPS_MAX_STREET_OBJECTS = 192 };

typedef struct {
    double reflectance;
    double clearness; /* the share of beams that pass through */
    double depth;     /* how far into it the others may get */
} sps_material;

typedef struct {
    sps_solid solid;
    sps_material material;
    int object; /* or -1 */
} sps_street_part;

typedef struct {
    sps_street_part parts[SPS_MAX_STREET_PARTS];
    sps_box objects[SPS_MAX_STREET_OBJECTS];
    int part_count, object_count;
} sps_street;

/* `random` is the state of erand48. */
void sps_lay_out_street(sps_street *street, unsigned short *random);

#endif
