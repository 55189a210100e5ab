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

static void find_indices(const sps_pillar_grid *grid, const sps_point_batch *batch, int axis, int *indices) {
    const sps_grid_axis along = sps_grid_axis_of(grid, axis);
    const int count = batch->count;
    for (int i = 0; i < count; i++)
        indices[i] = sps_index_along(along, batch->features[axis][i]);
}

void sps_find_cells(const sps_pillar_grid *grid, const sps_point_batch *batch, sps_batch_cells *cells) {
    find_indices(grid, batch, 0, cells->x);
    find_indices(grid, batch, 1, cells->y);
    if (grid->depth > 0)
        find_indices(grid, batch, 2, cells->z);
    else
        memset(cells->z, 0, sizeof cells->z);
}
