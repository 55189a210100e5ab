#include "geometry/voxels.h"

#include <string.h>

typedef struct sps_open_voxel {
    uint16_t x, y, z, points;
} open_voxel;

int sps_columns_number(sps_column *columns, int count) {
    int rows = 0;
    for (int i = 0; i < count; i++) {
        columns[i].first = rows;
        rows += sps_popcount(columns[i].bits);
    }
    return rows;
}

/* The table is at most half full. */
static int slot_bits(const sps_pillar_grid *grid) {
    return 33 - __builtin_clz((unsigned)grid->max_pillars);
}

size_t sps_voxels_scratch_size(const sps_pillar_grid *grid) {
    return (sizeof(int) << slot_bits(grid)) +
           (size_t)grid->max_pillars * (sizeof(open_voxel) + (size_t)grid->features * sizeof(float));
}

sps_voxel_builder sps_voxels_begin(const sps_pillar_grid *grid, void *scratch) {
    sps_voxel_builder builder = {.grid = grid, .slots = scratch};
    memset(scratch, 0, sizeof(int) << slot_bits(grid));
    builder.voxels = (void *)(builder.slots + (1 << slot_bits(grid)));
    builder.sums = (void *)(builder.voxels + grid->max_pillars);
    return builder;
}

static int *find_slot(const sps_voxel_builder *builder, open_voxel wanted) {
    const int bits = slot_bits(builder->grid);
    const uint64_t key = (uint64_t)wanted.y << 32 | (uint64_t)wanted.x << 16 | wanted.z;
    for (uint64_t at = key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits);; at++) {
        int *slot = &builder->slots[at & ((UINT64_C(1) << bits) - 1)];
        const open_voxel *found = *slot ? &builder->voxels[*slot - 1] : NULL;
        if (!found || (found->x == wanted.x && found->y == wanted.y && found->z == wanted.z))
            return slot;
    }
}

void sps_voxels_add(sps_voxel_builder *builder, const sps_point_batch *batch) {
    const sps_pillar_grid *grid = builder->grid;
    sps_batch_cells cells;
    sps_find_cells(grid, batch, &cells);
    for (int i = 0; i < batch->count; i++) {
        if ((cells.x[i] | cells.y[i] | cells.z[i]) < 0) {
            builder->out_of_range++;
            continue;
        }
        const open_voxel voxel = {(uint16_t)cells.x[i], (uint16_t)cells.y[i], (uint16_t)cells.z[i]};
        int *slot = find_slot(builder, voxel);
        if (!*slot && builder->count < grid->max_pillars) {
            builder->voxels[builder->count++] = voxel;
            *slot = builder->count;
        }
        if (!*slot || builder->voxels[*slot - 1].points == grid->max_points) {
            builder->over_capacity++;
            continue;
        }
        float *sums = builder->sums + (ptrdiff_t)(*slot - 1) * grid->features;
        const bool is_first = builder->voxels[*slot - 1].points++ == 0;
        for (int f = 0; f < grid->features; f++)
            sums[f] = (is_first ? 0 : sums[f]) + batch->features[f][i];
    }
}

void sps_voxels_finish(const sps_voxel_builder *builder, sps_sites *sites, sps_column *columns, float *means,
                       int width) {
    const open_voxel *voxels = builder->voxels;
    const int features = builder->grid->features;
    sps_sites_clear(sites);
    for (int i = 0; i < builder->count; i++)
        sps_sites_add(sites, voxels[i].y, voxels[i].x);
    sps_sites_number(sites);
    memset(columns, 0, (size_t)sites->count * sizeof *columns);
    for (int i = 0; i < builder->count; i++)
        columns[sps_sites_rank(sites, voxels[i].y, voxels[i].x)].bits |= UINT64_C(1) << voxels[i].z;
    sps_columns_number(columns, sites->count);
    memset(means, 0, (size_t)builder->count * (size_t)width * sizeof *means);
    for (ptrdiff_t i = 0; i < builder->count; i++) {
        const ptrdiff_t row = sps_voxel_row(&columns[sps_sites_rank(sites, voxels[i].y, voxels[i].x)], voxels[i].z);
        for (int f = 0; f < features; f++)
            means[row * width + f] = builder->sums[i * features + f] / (float)voxels[i].points;
    }
}
