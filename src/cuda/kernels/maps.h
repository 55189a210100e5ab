/* The input row that an output row reads through a tap, on grids, voxels and octrees alike. */
#ifndef SPS_CUDA_KERNELS_MAPS_H
#define SPS_CUDA_KERNELS_MAPS_H

#include "cuda/kernels/quads.h"

#include "geometry/octree/taps.h"
#include "ops/octree/corners.h"
#include "ops/voxels/window.h"

/* The first input, in the precision that the job reads. Only its rows and their places are valid. */
DEVICE const sps_value *source_value(const sps_job *job) {
    return &job->values[job->source].value;
}

DEVICE const float *from_grid(const sps_job *job, int row, int tap) {
    const sps_value *in = source_value(job);
    const sps_stencil stencil = job->stencil;
    const sps_cell cell = cell_of(output(job), row);
    int y = cell.y / stencil.upsample * stencil.stride - stencil.pad,
        x = cell.x / stencil.upsample * stencil.stride - stencil.pad;
    if (job->map == SPS_MAP_WINDOW) {
        y += tap / stencil.kernel;
        x += tap % stencil.kernel;
    } else if (job->map == SPS_MAP_LINE) {
        x = tap;
    }
    if (y < 0 || y >= in->sites.height || x < 0 || x >= in->sites.width)
        return NULL;
    return job->skips_absent && !sps_sites_has(&in->sites, y, x) ? NULL : sps_grid_row(in, y, x);
}

DEVICE int from_voxels(const sps_job *job, int row, int tap) {
    const sps_voxel_window *window = (const sps_voxel_window *)job->params;
    const sps_value *from = input(job, 0)->layout, *to = output(job)->layout;
    const sps_column *columns = (const sps_column *)to->items;
    const int site = sps_column_of_row(columns, to->sites.count, row), side = window->across.kernel;
    uint64_t heights = columns[site].bits;
    for (int lower = columns[site].first; lower < row; lower++)
        heights &= heights - 1;
    const sps_cell cell = cell_of(to, site);
    const int z = sps_voxel_source(window->up, window->is_inverse, sps_lowest_bit(heights), tap / (side * side));
    const sps_column *column =
        sps_column_at(&from->sites, (const sps_column *)from->items,
                      sps_voxel_source(window->across, window->is_inverse, cell.y, tap / side % side),
                      sps_voxel_source(window->across, window->is_inverse, cell.x, tap % side));
    return column && z >= 0 && z < SPS_MAX_GRID_DEPTH && column->bits >> z & 1 ? sps_voxel_row(column, z) : -1;
}

/* The row of a cell in the block of the group that has these groups around it. */
DEVICE int from_block(const sps_octree *tree, sps_nodes nodes, const int32_t *around, int cell) {
    int side = 0, slot = 0;
    for (int shift = 4; shift >= 0; shift -= 2) {
        const int place = (cell >> shift & 3) + 1; /* from the start of the group before */
        side = 3 * side + place / 2;
        slot = 2 * slot + place % 2;
    }
    return around[side] < 0 ? -1 : sps_row_of_node(tree, nodes, around[side] * SPS_SIBLINGS + slot);
}

/* The table has, for each slot and tap, the cell of the group's block or -1. */
DEVICE int from_neighbors(const sps_job *job, const sps_octree *tree, sps_nodes in, sps_nodes out, int row, int tap) {
    const int group = sps_group_read(tree, in, out, row);
    const int cell = ((const int(*)[SPS_NEIGHBORS])job->table)[sps_slot_read(tree, in, out, row)][tap];
    if (group < 0 || cell < 0)
        return -1;
    const int32_t *around = tree->levels[SPS_MAX(in.depth, out.depth)].around + (ptrdiff_t)group * SPS_NEIGHBORS;
    if (out.depth > in.depth)
        return in.occupied || around[cell] < 0 ? around[cell] : tree->levels[in.depth].node_of[around[cell]];
    return from_block(tree, in, around, cell);
}

DEVICE int from_children(const sps_octree *tree, sps_nodes in, sps_nodes out, int row, int tap) {
    const int group = sps_group_read(tree, in, out, row);
    return group < 0 ? -1 : sps_row_of_node(tree, in, SPS_SIBLINGS * group + tap);
}

DEVICE int from_volume(const sps_octree *tree, sps_nodes in, int row) {
    const int depth = in.depth, last = (1 << depth) - 1;
    return sps_octree_find(tree, in,
                           (uint64_t)(row >> 3 * depth) << SPS_KEY_SAMPLE_BIT |
                               sps_morton(row >> 2 * depth & last, row >> depth & last, row & last));
}

DEVICE int from_query(const sps_job *job, sps_nodes in, int row, int tap, float *weight) {
    const sps_sampling sampling = *(const sps_sampling *)job->params;
    const double *given = job->run->queries + (ptrdiff_t)row * job->run->query_width;
    const double query[4] = {given[0], given[1], given[2], job->run->query_width > 3 ? given[3] : 0};
    float place[3];
    return sps_place_of_query(tree_of(job), in.depth, sampling, query, place)
               ? sps_corner_row(tree_of(job), in, sampling, (int)query[3], place, tap, weight)
               : -1;
}

/* Gives the sample. */
DEVICE int locate_row(const sps_octree *tree, sps_nodes nodes, int row, int *cell) {
    int node = sps_node_of_row(tree, nodes, row);
    cell[0] = cell[1] = cell[2] = 0;
    for (int depth = nodes.depth; depth > 0; node = tree->levels[--depth].node_of[node / SPS_SIBLINGS])
        for (int axis = 0; axis < 3; axis++)
            cell[axis] |= (node >> (2 - axis) & 1) << (nodes.depth - depth);
    return node;
}

DEVICE int from_center(const sps_job *job, sps_nodes in, sps_nodes out, int row, int tap, float *weight) {
    int cell[3];
    float place[3];
    const int sample = locate_row(tree_of(job), out, row, cell);
    for (int axis = 0; axis < 3; axis++)
        place[axis] = ((float)cell[axis] + 0.5F) / (float)(1 << (out.depth - in.depth));
    return sps_corner_row(tree_of(job), in, *(const sps_sampling *)job->params, sample, place, tap, weight);
}

DEVICE int from_given_tree(const sps_job *job, sps_nodes in, sps_nodes out, int row) {
    int cell[3];
    const uint64_t sample = (uint64_t)locate_row(tree_of(job), out, row, cell);
    return sps_octree_find(&job->run->trees[0], in,
                           sample << SPS_KEY_SAMPLE_BIT | sps_morton(cell[0], cell[1], cell[2]));
}

DEVICE int taps_of(const sps_job *job, int row) {
    const sps_octree *tree = tree_of(job);
    const sps_nodes in = input(job, 0)->nodes;
    return job->map == SPS_MAP_SAMPLE ? sps_sample_start(tree, in, row + 1) - sps_sample_start(tree, in, row)
                                      : job->taps;
}

/* For the maps that layers with weights have. NULL if there is no such row. */
DEVICE const float *source_of(const sps_job *job, int row, int tap) {
    int source = -1;
    if (job->map == SPS_MAP_VOXELS)
        source = from_voxels(job, row, tap);
    else if (job->map == SPS_MAP_NEIGHBORS)
        source = from_neighbors(job, tree_of(job), input(job, 0)->nodes, output(job)->nodes, row, tap);
    else if (job->map == SPS_MAP_RUN)
        source = row * job->taps + tap;
    else
        return from_grid(job, row, tap);
    return source < 0 ? NULL : sps_value_row(source_value(job), source);
}

/* The same for any map. Only interpolation sets the weight. */
DEVICE const float *weighted_source_of(const sps_job *job, int row, int tap, float *weight) {
    const sps_octree *tree = tree_of(job);
    const sps_nodes in = input(job, 0)->nodes, out = output(job)->nodes;
    int source = -1;
    switch (job->map) {
    case SPS_MAP_CHILDREN: source = from_children(tree, in, out, row, tap); break;
    case SPS_MAP_SAME_NODE: source = sps_row_of_node(tree, in, sps_node_of_row(tree, out, row)); break;
    case SPS_MAP_GIVEN_TREE: source = from_given_tree(job, in, out, row); break;
    case SPS_MAP_VOLUME: source = from_volume(tree, in, row); break;
    case SPS_MAP_SAMPLE: source = sps_sample_start(tree, in, row) + tap; break;
    case SPS_MAP_QUERIES: source = from_query(job, in, row, tap, weight); break;
    case SPS_MAP_CENTERS: source = from_center(job, in, out, row, tap, weight); break;
    default: return source_of(job, row, tap);
    }
    return source < 0 ? NULL : sps_value_row(input(job, 0), source);
}

/* What comes between a layer's sums with their bias, and its ReLU. */
DEVICE quad complete_sums(const sps_job *job, int row, int channel, quad sums) {
    if (job->layer.empty_row && tree_of(job)->levels[output(job)->nodes.depth].children[row] < 0)
        return quad_at(job->layer.empty_row, channel);
    if (job->input_count > 1) {
        const quad addend = quad_at(sps_value_row(input(job, 1), row), channel);
        EACH_OF_FOUR (i)
            sums.floats[i] += addend.floats[i];
    }
    return sums;
}

#endif
