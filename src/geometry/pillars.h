/* Sorting points into pillars. A pillar keeps its first points. */
#ifndef SPS_GEOMETRY_PILLARS_H
#define SPS_GEOMETRY_PILLARS_H

#include "geometry/point_grid.h"

typedef struct {
    const sps_pillar_grid *grid;
    sps_sites *sites;
    uint16_t *held;  /* points per cell */
    sps_cell *cells; /* of the kept points, in input order */
    float *points;   /* [kept, features] */
    int pillars, kept;
    bool has_stopped;
    int64_t out_of_range, over_capacity;
} sps_pillar_builder;

size_t sps_pillars_scratch_size(const sps_pillar_grid *grid);
sps_pillar_builder sps_pillars_begin(const sps_pillar_grid *grid, sps_sites *sites, void *scratch);
void sps_pillars_add(sps_pillar_builder *builder, const sps_point_batch *batch);
/* Pillar i, numbered as its site, gets the rows [starts[i], starts[i + 1]) of `points`, in input order. */
void sps_pillars_finish(sps_pillar_builder *builder, int *starts, float *points);

#endif
