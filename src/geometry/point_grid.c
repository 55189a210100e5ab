#include "geometry/point_grid.h"

#include <math.h>
#include <string.h>

sps_status sps_grid_extents(const double *range, const double *size, int max_depth, int *extents, sps_error *err) {
    for (int axis = 0; axis < 3; axis++) {
        /* Rounded, since 149.76 / 0.32 comes out just below 468. */
        const double cells = nearbyint(((float)range[axis + 3] - (float)range[axis]) / size[axis]);
        const int most = axis < 2 ? SPS_MAX_GRID_SIDE : max_depth;
        if (!((float)size[axis] > 0 && cells >= 1 && cells <= most))
            return sps_invalid(err, "a size of %g cuts %c from %g to %g into %g cells, expected %s%d", size[axis],
                               "xyz"[axis], range[axis], range[axis + 3], cells, most > 1 ? "1 to " : "", most);
        extents[axis] = (int)cells;
    }
    if (extents[0] * extents[1] > SPS_MAX_GRID_CELLS)
        return sps_unsupported(err, "the grid has %d x %d cells; the limit is %d in all", extents[0], extents[1],
                               SPS_MAX_GRID_CELLS);
    return SPS_OK;
}

/* floor((p - min) / size) in float32, as in training: another formula or a double would move points to other cells. */
static void find_indices(const sps_pillar_grid *grid, const sps_point_batch *batch, int axis, int extent,
                         int *indices) {
    const float *values = batch->features[axis];
    const float min = grid->min[axis], lowest = grid->lowest[axis], highest = grid->highest[axis];
    const float divisor = grid->multiplies ? 1 : grid->size[axis], factor = grid->multiplies ? 1 / grid->size[axis] : 1;
    const int count = batch->count;
    for (int i = 0; i < count; i++) {
        const float position = (values[i] - min) / divisor * factor;
        const bool inside =
            (position >= 0) & (position < (float)extent) & (values[i] >= lowest) & (values[i] <= highest);
        indices[i] = (int)(inside ? position : -1);
    }
}

void sps_find_cells(const sps_pillar_grid *grid, const sps_point_batch *batch, sps_batch_cells *cells) {
    find_indices(grid, batch, 0, grid->width, cells->x);
    find_indices(grid, batch, 1, grid->height, cells->y);
    if (grid->depth > 0)
        find_indices(grid, batch, 2, grid->depth, cells->z);
    else
        memset(cells->z, 0, sizeof cells->z);
}
