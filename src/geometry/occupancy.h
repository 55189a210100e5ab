/* Counting the pillars under a rectangle, through a summed-area table. */
#ifndef SPS_GEOMETRY_OCCUPANCY_H
#define SPS_GEOMETRY_OCCUPANCY_H

#include "geometry/sites.h"

/* The cells (after, last] of an axis. */
typedef struct {
    int after, last;
} sps_cell_run;

/* Entry (y, x) of `sums` counts the sites up to and including line y and column x. */
void sps_sum_areas(const sps_sites *sites, int *sums);
/* The cells that an extent covers, rounded in float32 as in training, and cut to the grid. */
sps_cell_run sps_cells_covered(float from, float to, float origin, float size, int extent);

SPS_SHARED int sps_count_within(const int *sums, int width, sps_cell_run y, sps_cell_run x) {
    const int *low = sums + (ptrdiff_t)y.after * width, *high = sums + (ptrdiff_t)y.last * width;
    return high[x.last] - high[x.after] - low[x.last] + low[x.after];
}

#endif
