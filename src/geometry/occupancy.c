#include "geometry/occupancy.h"

#include <math.h>
#include <string.h>

#include "sparsight/operators.h"
#include "sparsight/shape.h"

enum { STRIDE = 16 };

static void add_to_run(int *restrict line, const int *restrict above, int count) {
    for (int x = 0; x < STRIDE; x++)
        line[x] = above[x] + count;
}

void sps_sum_areas(const sps_sites *sites, int *sums) {
    const ptrdiff_t width = sites->width;
    memset(sums, 0, (size_t)width * sizeof *sums);
    for (int y = 0; y < sites->height; y++) {
        int *line = sums + y * width;
        const int *above = y > 0 ? line - width : line;
        /* Where it has no site, a line adds the same to the one above. */
        int count = 0;
        for (int first = 0; first < width; first += STRIDE) {
            const unsigned bits = (uint16_t)(sps_sites_line(sites, y)[first >> 6] >> (first & 63));
            if (bits == 0 && first + STRIDE <= width && y > 0)
                add_to_run(line + first, above + first, count);
            else
                for (int x = first; x < SPS_MIN(first + STRIDE, width); x++)
                    line[x] = above[x] + (count += (int)(bits >> (x - first) & 1));
        }
    }
}

static int cell_of(float position, float origin, float size, int extent) {
    return (int)fminf(fmaxf((position - origin) / size, 0), (float)(extent - 1));
}

sps_cell_run sps_cells_covered(float from, float to, float origin, float size, int extent) {
    const int after = cell_of(from, origin, size, extent), last = cell_of(to, origin, size, extent);
    return (sps_cell_run){after, SPS_MAX(after, last)};
}

static sps_status mask_rects(const sps_tensor *occupied, const sps_tensor *rects, const sps_mask_grid *grid,
                             const sps_tensor *mask, sps_arena *arena, sps_error *err) {
    sps_sites sites;
    int *sums = NULL;
    SPS_TRY(sps_sites_create(&sites, (int)occupied->shape.dims[0], (int)occupied->shape.dims[1], arena, err));
    SPS_TRY(SPS_RESERVE(arena, sums, sps_shape_count(occupied->shape), err));
    for (int y = 0; y < sites.height; y++)
        for (int x = 0; x < sites.width; x++)
            if (((const uint8_t *)occupied->data)[y * occupied->strides[0] + x * occupied->strides[1]])
                sps_sites_add(&sites, y, x);
    sps_sum_areas(&sites, sums);
    for (int64_t i = 0; i < rects->shape.dims[0]; i++) {
        float edges[4];
        for (int k = 0; k < 4; k++)
            memcpy(&edges[k], (const char *)rects->data + i * rects->strides[0] + k * rects->strides[1], sizeof(float));
        const sps_cell_run x =
            sps_cells_covered(edges[0], edges[2], grid->origin[0], grid->pillar_size[0], sites.width);
        const sps_cell_run y =
            sps_cells_covered(edges[1], edges[3], grid->origin[1], grid->pillar_size[1], sites.height);
        ((uint8_t *)mask->data)[i * mask->strides[0]] = sps_count_within(sums, sites.width, y, x) > grid->threshold;
    }
    return SPS_OK;
}

sps_status sps_anchor_mask(const sps_tensor *occupied, const sps_tensor *rects, const sps_mask_grid *grid,
                           const sps_tensor *mask, sps_error *err) {
    sps_dims dims = {0};
    SPS_TRY(sps_check_shape(&dims, "occupied", occupied->shape, "y, x", err));
    SPS_TRY(sps_check_shape(&dims, "rects", rects->shape, "n, 4", err));
    SPS_TRY(sps_check_shape(&dims, "mask", mask->shape, "n", err));
    if (occupied->dtype != SPS_U8 || rects->dtype != SPS_F32 || mask->dtype != SPS_U8)
        return sps_invalid(err, "expected occupied and mask in uint8, and rects in float32");
    const int64_t cells = sps_shape_count(occupied->shape);
    if (cells < 1 || cells > SPS_MAX_GRID_CELLS)
        return sps_unsupported(err, "occupied: expected 1 to %d cells", SPS_MAX_GRID_CELLS);
    if (!(grid->pillar_size[0] > 0 && grid->pillar_size[1] > 0 && isfinite(grid->origin[0] + grid->origin[1])))
        return sps_invalid(err, "expected a positive pillar size and a finite origin");
    sps_arena arena = {0};
    const sps_status status = mask_rects(occupied, rects, grid, mask, &arena, err);
    sps_arena_free(&arena);
    return status;
}
