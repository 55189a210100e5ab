/* A sample's points, sorted into the cells of the finest level. */
#ifndef SPS_GEOMETRY_OCTREE_CELLS_H
#define SPS_GEOMETRY_OCTREE_CELLS_H

#include "base/sort.h"
#include "geometry/octree/tree.h"

typedef struct {
    const sps_octree_points *points;
    int count;
    float (*scaled)[3]; /* [count], in cells */
    sps_sorted sorted;  /* the keys are the codes of the occupied cells; the order is that of all points */
    int32_t *firsts;    /* where each cell's points begin in that order, and then `count` */
    int occupied[SPS_MAX_OCTREE_DEPTH + 1];
} sps_cells;

/* Fills in cells whose points and count are set, and whose arrays have room. */
sps_status sps_cells_sort(sps_cells *cells, const sps_bounds *box, int depth, sps_sorted spare, int threads,
                          sps_error *err);

#endif
