/* What flows between operators at run time. */
#ifndef SPS_OPS_VALUE_H
#define SPS_OPS_VALUE_H

#include "geometry/stencil.h"
#include "sparsight/octree.h"

/* A grid's values in an empty scene, which are also its values wherever no point reaches. */
typedef struct {
    sps_repeat y, x;
    const float *rows;              /* [y classes, x classes, width] */
    const ptrdiff_t *line, *column; /* cell (y, x) is at rows + line[y] + column[x] */
    bool is_zero;
} sps_background;

typedef struct sps_value {
    sps_sites sites;
    float *rows;
    int width; /* floats from one row to the next */
    int item_count;
    const sps_background *background; /* NULL where the other cells are not needed */
    void *items;
    /* Of a matrix, which has no sites. If it has rows for fewer nodes than its type says, the others are zero. */
    int row_count;
    sps_nodes nodes;
    bool is_dense;                  /* a grid that has every cell */
    const struct sps_value *layout; /* of sparse voxels, which have a row count too */
} sps_value;

typedef struct {
    float score;
    int label;
    int anchor; /* cell * anchors per cell + anchor within the cell */
} sps_candidate;

typedef struct {
    float center[3], size[3], yaw, score;
    int label;
    float velocity[2];
} sps_scored_box;

SPS_SHARED float *sps_value_row(const sps_value *value, int64_t row) {
    return value->rows + row * value->width;
}

SPS_SHARED int sps_value_count(const sps_value *value) {
    return value->sites.count + value->row_count;
}

/* The same, also for the voxels of the node that is their layout. */
SPS_SHARED int sps_row_total(const sps_value *value) {
    return value->layout ? value->layout->item_count : sps_value_count(value);
}

SPS_SHARED const float *sps_background_row(const sps_background *background, int y, int x) {
    return background->rows + background->line[y] + background->column[x];
}

/* A grid's row at any of its cells. */
SPS_SHARED const float *sps_grid_row(const sps_value *grid, int y, int x) {
    if (grid->is_dense)
        return sps_value_row(grid, y * grid->sites.width + x);
    if (sps_sites_has(&grid->sites, y, x))
        return sps_value_row(grid, sps_sites_rank(&grid->sites, y, x));
    return sps_background_row(grid->background, y, x);
}

#endif
