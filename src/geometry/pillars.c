#include "geometry/pillars.h"

#include <string.h>

static int pillars_taken(const sps_pillar_grid *grid) {
    return grid->overflow == SPS_KEEP_LOWEST_CELLS ? grid->height * grid->width : grid->max_pillars;
}

static size_t point_capacity(const sps_pillar_grid *grid) {
    return (size_t)SPS_MIN((int64_t)pillars_taken(grid) * grid->max_points, SPS_MAX_KEPT_POINTS);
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

void sps_pillars_add(sps_pillar_builder *builder, const sps_point_batch *batch) {
    const sps_pillar_grid grid = *builder->grid;
    const int most_pillars = pillars_taken(&grid), most_points = (int)point_capacity(&grid);
    sps_batch_cells cells;
    sps_find_cells(&grid, batch, &cells);
    const int *x = cells.x, *y = cells.y;
    for (int i = 0; i < batch->count; i++) {
        if ((x[i] | y[i] | cells.z[i]) < 0) {
            builder->out_of_range++;
            continue;
        }
        uint16_t *held = &builder->held[y[i] * grid.width + x[i]];
        const bool is_surplus = *held == 0 && builder->pillars == most_pillars;
        builder->has_stopped |= (is_surplus && grid.overflow == SPS_END_SCAN) || builder->kept == most_points;
        if (is_surplus || *held == grid.max_points || builder->has_stopped) {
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

static void keep_lowest_cells(sps_pillar_builder *builder) {
    const size_t features = (size_t)builder->grid->features;
    sps_cell last;
    sps_sites_list(builder->sites, builder->grid->max_pillars - 1, 1, &last);
    sps_sites_clear(builder->sites);
    int kept = 0;
    for (int i = 0; i < builder->kept; i++) {
        const sps_cell cell = builder->cells[i];
        if (cell.y > last.y || (cell.y == last.y && cell.x > last.x))
            continue;
        sps_sites_add(builder->sites, cell.y, cell.x);
        memmove(builder->points + (size_t)kept * features, builder->points + (size_t)i * features,
                features * sizeof(float));
        builder->cells[kept++] = cell;
    }
    sps_sites_number(builder->sites);
    builder->over_capacity += builder->kept - kept;
    builder->kept = kept;
    builder->pillars = builder->sites->count;
}

void sps_pillars_finish(sps_pillar_builder *builder, int *starts, float *points) {
    sps_sites *sites = builder->sites;
    const ptrdiff_t features = builder->grid->features;
    sps_sites_number(sites);
    if (sites->count > builder->grid->max_pillars)
        keep_lowest_cells(builder);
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
