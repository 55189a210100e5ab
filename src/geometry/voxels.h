/* Sets of voxels, as columns: a 2D set of sites, and for each site a word with a bit for each height. Voxels are
 * numbered by column and then upwards, so that finding one's row takes two bit counts and no search. */
#ifndef SPS_GEOMETRY_VOXELS_H
#define SPS_GEOMETRY_VOXELS_H

#include "geometry/point_grid.h"
#include "geometry/stencil.h"

typedef struct {
    uint64_t bits;
    int first; /* the row of its lowest voxel */
} sps_column;

/* NULL if the cell is empty or outside the grid. */
SPS_SHARED const sps_column *sps_column_at(const sps_sites *sites, const sps_column *columns, int y, int x) {
    const bool is_inside = y >= 0 && y < sites->height && x >= 0 && x < sites->width;
    return is_inside && sps_sites_has(sites, y, x) ? &columns[sps_sites_rank(sites, y, x)] : NULL;
}

SPS_SHARED int sps_voxel_row(const sps_column *column, int z) {
    return column->first + sps_popcount(column->bits & ((UINT64_C(1) << z) - 1));
}

/* Sets each column's first row, and gives the number of voxels. */
int sps_columns_number(sps_column *columns, int count);
/* The column that holds a row. */
SPS_SHARED int sps_column_of_row(const sps_column *columns, int count, int row) {
    int low = 0;
    for (int high = count; high - low > 1;) {
        const int middle = low + (high - low) / 2;
        if (columns[middle].first <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* The heights below `depth` that read one of `bits`. */
SPS_SHARED uint64_t sps_heights_reached(sps_stencil stencil, uint64_t bits, int depth) {
    uint64_t reached = 0;
    for (; bits; bits &= bits - 1) {
        const int padded = sps_lowest_bit(bits) + stencil.pad;
        for (int z = SPS_MIN(padded / stencil.stride, depth - 1);
             z >= 0 && z * stencil.stride + stencil.kernel > padded; z--)
            reached |= UINT64_C(1) << z;
    }
    return reached;
}

/* Averages the first points of each of the first voxels. */
typedef struct {
    const sps_pillar_grid *grid;
    int *slots; /* a hash table of voxel numbers, plus one */
    struct sps_open_voxel *voxels;
    float *sums;
    int count;
    int64_t out_of_range, over_capacity;
} sps_voxel_builder;

size_t sps_voxels_scratch_size(const sps_pillar_grid *grid);
sps_voxel_builder sps_voxels_begin(const sps_pillar_grid *grid, void *scratch);
void sps_voxels_add(sps_voxel_builder *builder, const sps_point_batch *batch);
/* `means` has rows of `width` floats. */
void sps_voxels_finish(const sps_voxel_builder *builder, sps_sites *sites, sps_column *columns, float *means,
                       int width);

#endif
