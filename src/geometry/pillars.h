/* Sorting points into pillars. The first points and the first pillars win, and the scan goes on past a surplus one. */
#ifndef SPS_GEOMETRY_PILLARS_H
#define SPS_GEOMETRY_PILLARS_H

#include "geometry/sites.h"

enum { SPS_POINT_BATCH = 512, SPS_MAX_POINT_FEATURES = 16, SPS_MAX_PILLAR_POINTS = UINT16_MAX };

typedef struct {
    float min[3], size[3]; /* x, y, z; the grid is one cell high */
    float max[2];          /* points beyond it are dropped even where the last cell reaches further */
    int height, width;
    int features, max_points, max_pillars;
} sps_pillar_grid;

/* Some points, as one array per feature. x, y and z come first. */
typedef struct {
    int count;
    float features[SPS_MAX_POINT_FEATURES][SPS_POINT_BATCH];
} sps_point_batch;

typedef struct {
    const sps_pillar_grid *grid;
    sps_sites *sites;
    uint16_t *held;  /* points per cell */
    sps_cell *cells; /* of the kept points, in input order */
    float *points;   /* [kept, features] */
    int pillars, kept;
    int64_t out_of_range, over_capacity;
} sps_pillar_builder;

/* The cells along x and y that pillars of `size` cut `range` (x, y, z from; x, y, z to) into. */
sps_status sps_pillar_extents(const double *range, const double *size, int *extents, sps_error *err);

size_t sps_pillars_scratch_size(const sps_pillar_grid *grid);
sps_pillar_builder sps_pillars_begin(const sps_pillar_grid *grid, sps_sites *sites, void *scratch);
void sps_pillars_add(sps_pillar_builder *builder, const sps_point_batch *batch);
/* Pillar i, numbered as its site, gets the rows [starts[i], starts[i + 1]) of `points`, in input order. */
void sps_pillars_finish(sps_pillar_builder *builder, int *starts, float *points);

#endif
