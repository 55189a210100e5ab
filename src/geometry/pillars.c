#include "geometry/pillars.h"

#include <math.h>
#include <string.h>

sps_status sps_pillar_extents(const double *range, const double *size, int *extents, sps_error *err) {
    for (int axis = 0; axis < 3; axis++) {
        /* Rounded, since 149.76 / 0.32 comes out just below 468. */
        const double cells = nearbyint(((float)range[axis + 3] - (float)range[axis]) / size[axis]);
        const int most = axis < 2 ? SPS_MAX_GRID_SIDE : 1;
        if (!((float)size[axis] > 0 && cells >= 1 && cells <= most))
            return sps_invalid(err, "a size of %g cuts %c from %g to %g into %g cells, expected %s%d", size[axis],
                               "xyz"[axis], range[axis], range[axis + 3], cells, most > 1 ? "1 to " : "", most);
        if (axis < 2)
            extents[axis] = (int)cells;
    }
    if (extents[0] * extents[1] > SPS_MAX_GRID_CELLS)
        return sps_unsupported(err, "the grid has %d x %d cells; the limit is %d in all", extents[0], extents[1],
                               SPS_MAX_GRID_CELLS);
    return SPS_OK;
}

static size_t point_capacity(const sps_pillar_grid *grid) {
    return (size_t)grid->max_pillars * (size_t)grid->max_points;
}

static size_t held_size(const sps_pillar_grid *grid) {
    return SPS_ROUND_UP((size_t)grid->height * (size_t)grid->width * sizeof(uint16_t), 64);
}

size_t sps_pillars_scratch_size(const sps_pillar_grid *grid) {
    return held_size(grid) + point_capacity(grid) * (sizeof(sps_cell) + (size_t)grid->features * sizeof(float));
}

sps_pillar_builder sps_pillars_begin(const sps_pillar_grid *grid, sps_sites *sites, void *scratch) {
    sps_sites_clear(sites);
    memset(scratch, 0, held_size(grid));
    sps_cell *cells = (void *)((char *)scratch + held_size(grid));
    return (sps_pillar_builder){.grid = grid,
                                .sites = sites,
                                .held = scratch,
                                .cells = cells,
                                .points = (void *)(cells + point_capacity(grid))};
}

/* floor((p - min) / size) in float32, as in training: a reciprocal or a double would move points to other cells.
 * -1 outside the grid. */
static void find_indices(const float *values, int count, float min, float size, float max, int extent, int *indices) {
    for (int i = 0; i < count; i++) {
        const float position = (values[i] - min) / size;
        const bool inside = (position >= 0) & (position < (float)extent) & (values[i] <= max);
        indices[i] = (int)(inside ? position : -1);
    }
}

void sps_pillars_add(sps_pillar_builder *builder, const sps_point_batch *batch) {
    const sps_pillar_grid grid = *builder->grid;
    const int count = batch->count;
    int x[SPS_POINT_BATCH], y[SPS_POINT_BATCH], z[SPS_POINT_BATCH];
    find_indices(batch->features[0], count, grid.min[0], grid.size[0], grid.max[0], grid.width, x);
    find_indices(batch->features[1], count, grid.min[1], grid.size[1], grid.max[1], grid.height, y);
    find_indices(batch->features[2], count, grid.min[2], grid.size[2], __builtin_inff(), 1, z);
    for (int i = 0; i < count; i++) {
        if ((x[i] | y[i] | z[i]) < 0) {
            builder->out_of_range++;
            continue;
        }
        uint16_t *held = &builder->held[y[i] * grid.width + x[i]];
        if (*held == grid.max_points || (*held == 0 && builder->pillars == grid.max_pillars)) {
            builder->over_capacity++;
            continue;
        }
        builder->pillars += (*held)++ == 0;
        sps_sites_add(builder->sites, y[i], x[i]);
        for (int f = 0; f < grid.features; f++)
            builder->points[(ptrdiff_t)builder->kept * grid.features + f] = batch->features[f][i];
        builder->cells[builder->kept++] = (sps_cell){y[i], x[i]};
    }
}

void sps_pillars_finish(sps_pillar_builder *builder, int *starts, float *points) {
    sps_sites *sites = builder->sites;
    const ptrdiff_t features = builder->grid->features;
    sps_sites_number(sites);
    /* A counting sort: each entry first holds its pillar's end, and filling backwards leaves its start. */
    memset(starts, 0, ((size_t)sites->count + 1) * sizeof *starts);
    for (int i = 0; i < builder->kept; i++)
        starts[sps_sites_rank(sites, builder->cells[i].y, builder->cells[i].x)]++;
    for (int pillar = 0; pillar < sites->count; pillar++)
        starts[pillar + 1] += starts[pillar];
    for (int i = builder->kept - 1; i >= 0; i--) {
        const int row = --starts[sps_sites_rank(sites, builder->cells[i].y, builder->cells[i].x)];
        for (int f = 0; f < features; f++)
            points[row * features + f] = builder->points[i * features + f];
    }
}
