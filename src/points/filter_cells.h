/* Which cells of a continuous filter a neighbour's offset falls between. */
#ifndef SPS_POINTS_FILTER_CELLS_H
#define SPS_POINTS_FILTER_CELLS_H

#include "sparsight/point_operators.h"

enum { SPS_FILTER_BATCH = 32 };

typedef struct {
    int size[3];    /* along x, y and z */
    int cell_width; /* floats from one cell to the next along x */
    float offset[3];
    sps_filter_mapping mapping;
    sps_filter_interpolation interpolation;
    bool align_corners;
} sps_filter;

typedef struct {
    float steps[3][SPS_FILTER_BATCH]; /* in extents */
    float importances[SPS_FILTER_BATCH];
    float weights[SPS_FILTER_BATCH][8];
    int32_t offsets[SPS_FILTER_BATCH][8];
} sps_filter_batch;

/* From the steps and importances of `count` neighbours to their weights and offsets. Gives how many each has. */
int sps_find_filter_cells(const sps_filter *filter, sps_filter_batch *batch, int count);

#endif
