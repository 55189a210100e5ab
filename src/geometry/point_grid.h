/* The grid that cuts a scan into pillars or voxels, and the cell of each point. */
#ifndef SPS_GEOMETRY_POINT_GRID_H
#define SPS_GEOMETRY_POINT_GRID_H

#include "geometry/sites.h"

enum {
    SPS_POINT_BATCH = 512,
    SPS_MAX_POINT_FEATURES = 16,
    SPS_MAX_PILLAR_POINTS = UINT16_MAX,
    SPS_MAX_KEPT_POINTS = 1 << 25,
    SPS_MAX_GRID_DEPTH = 64,
};

/* What happens at the first pillar beyond the cap. */
#define SPS_OVERFLOWS "skip end_scan lowest_cells"
typedef enum { SPS_SKIP_SURPLUS, SPS_END_SCAN, SPS_KEEP_LOWEST_CELLS } sps_overflow;

typedef struct {
    float min[3], size[3];       /* x, y, z */
    float lowest[3], highest[3]; /* points beyond them are dropped even where a cell reaches further */
    int height, width;
    int features, max_points, max_pillars; /* or voxels */
    int depth;                             /* cells along z; 0 for pillars that take points of any height */
    bool multiplies;                       /* by the reciprocal of the size, which rounds otherwise */
    sps_overflow overflow;
} sps_pillar_grid;

/* Some points, as one array per feature. x, y and z come first. */
typedef struct {
    int count;
    float features[SPS_MAX_POINT_FEATURES][SPS_POINT_BATCH];
} sps_point_batch;

/* -1 outside the grid. */
typedef struct {
    int x[SPS_POINT_BATCH], y[SPS_POINT_BATCH], z[SPS_POINT_BATCH];
} sps_batch_cells;

typedef struct {
    float min, lowest, highest, divisor, factor, extent;
} sps_grid_axis;

SPS_SHARED sps_grid_axis sps_grid_axis_of(const sps_pillar_grid *grid, int axis) {
    const sps_grid_axis along = {grid->min[axis],
                                 grid->lowest[axis],
                                 grid->highest[axis],
                                 grid->multiplies ? 1 : grid->size[axis],
                                 grid->multiplies ? 1 / grid->size[axis] : 1,
                                 (float)(axis == 0   ? grid->width
                                         : axis == 1 ? grid->height
                                                     : grid->depth)};
    return along;
}

/* floor((p - min) / size) in float32, as in training: another formula or a double would move points to other cells. */
SPS_SHARED int sps_index_along(sps_grid_axis axis, float value) {
    const float position = (value - axis.min) / axis.divisor * axis.factor;
    const bool inside = (position >= 0) & (position < axis.extent) & (value >= axis.lowest) & (value <= axis.highest);
    return (int)(inside ? position : -1);
}

/* The cells along x, y and z that `size` cuts `range` (x, y, z from; x, y, z to) into. */
sps_status sps_grid_extents(const double *range, const double *size, int max_depth, int *extents, sps_error *err);

void sps_find_cells(const sps_pillar_grid *grid, const sps_point_batch *batch, sps_batch_cells *cells);

#endif
