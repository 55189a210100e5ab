/* The settings that pillarize and voxelize share. */
#ifndef SPS_OPS_POINT_GRID_H
#define SPS_OPS_POINT_GRID_H

#include "base/json.h"
#include "geometry/point_grid.h"

#define SPS_POINT_GRID_SETTINGS "range size clip_to_range open_range features max_points"

sps_status sps_read_point_grid(sps_pillar_grid *grid, const json_t *settings, int max_depth, sps_error *err);

#endif
