#include "ops/point_grid.h"

#include <math.h>

sps_status sps_read_point_grid(sps_pillar_grid *grid, const json_t *settings, int max_depth, sps_error *err) {
    double range[6], size[3];
    int extents[3];
    bool clip = false, open = false;
    SPS_TRY(sps_json_numbers(json_object_get(settings, "range"), "range", 6, range, err));
    SPS_TRY(sps_json_numbers(json_object_get(settings, "size"), "size", 3, size, err));
    SPS_TRY(sps_json_bool(settings, "clip_to_range", &clip, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "open_range", &open, err));
    SPS_TRY(sps_grid_extents(range, size, max_depth, extents, err));
    grid->width = extents[0];
    grid->height = extents[1];
    grid->depth = extents[2];
    for (int axis = 0; axis < 3; axis++) {
        grid->min[axis] = (float)range[axis];
        grid->size[axis] = (float)size[axis];
        const float max = (float)range[axis + 3];
        grid->lowest[axis] = open ? nextafterf(grid->min[axis], INFINITY) : -INFINITY;
        grid->highest[axis] = open ? nextafterf(max, -INFINITY) : clip && axis < 2 ? max : INFINITY;
    }
    SPS_TRY(sps_json_int(settings, "features", 3, SPS_MAX_POINT_FEATURES, &grid->features, err));
    return sps_json_int(settings, "max_points", 1, SPS_MAX_PILLAR_POINTS, &grid->max_points, err);
}
