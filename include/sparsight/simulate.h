/* Scans of made-up streets, for demonstrations, benchmarks and tests. */
#ifndef SPARSIGHT_SIMULATE_H
#define SPARSIGHT_SIMULATE_H

#include "sparsight/detect.h"

SPS_BEGIN_DECLS

enum { SPS_MAX_BEAMS = 1024 };

/* Zero means the default for each. */
typedef struct {
    int seed;             /* chooses the street */
    int beams;            /* 64, from 25 degrees down to 3 up, each with 2000 returns a turn */
    double sensor_height; /* 1.75 m */
} sps_simulation_options;

typedef struct {
    sps_cloud cloud;      /* four floats a point: x, y, z and an intensity from 0 to 1 */
    const sps_box *boxes; /* each "Car" and "Pedestrian" that a beam hits */
    const int *hits;      /* how many points each has */
    int box_count;
} sps_simulation;

/* `options` may be NULL. */
SPS_API sps_status sps_simulate(const sps_simulation_options *options, sps_simulation **scan, sps_error *err);
SPS_API void sps_simulation_free(sps_simulation *scan);

SPS_END_DECLS

#endif
