/* Which input rows the taps of an octree convolution or pooling read. */
#ifndef SPS_GEOMETRY_OCTREE_TAPS_H
#define SPS_GEOMETRY_OCTREE_TAPS_H

#include "geometry/octree/neighbors.h"

typedef struct {
    uint8_t tap, cell;
} sps_tap;

typedef struct {
    int taps, stride;
    bool transposed;
    /* For an output in each slot of its group, the cells that it reads, by rising tap. */
    int counts[SPS_SIBLINGS];
    sps_tap reads[SPS_SIBLINGS][SPS_NEIGHBORS];
} sps_octree_stencil;

/* Along an axis, a kernel of 1 covers the offset 0, one of 2 also +1, and one of 3 also -1. Taps count x slowest.
 * Stride 2 centres it on each group's first sibling. */
sps_octree_stencil sps_octree_stencil_of(const int kernel[3], int stride, bool transposed);

/* Goes through output rows in order, keeping the input rows around the current group. */
typedef struct {
    const sps_octree *tree;
    const sps_octree_stencil *stencil;
    sps_nodes in, out;
    int group;
    int32_t cells[SPS_BLOCK_CELLS];
} sps_tap_walk;

void sps_tap_walk_enter(sps_tap_walk *walk, int group);

/* Gives the taps of an output row, and their count. A tap's input row is walk->cells[tap.cell], or absent if -1. */
static inline const sps_tap *sps_tap_walk_to(sps_tap_walk *walk, int row, int *count) {
    const bool coarsens = walk->out.depth < walk->in.depth;
    const int node = sps_node_of_row(walk->tree, walk->out, row), slot = coarsens ? 0 : node % SPS_SIBLINGS;
    const int group = coarsens ? walk->tree->levels[walk->out.depth].children[node] : node / SPS_SIBLINGS;
    if (group >= 0 && group != walk->group)
        sps_tap_walk_enter(walk, group);
    *count = group < 0 ? 0 : walk->stencil->counts[slot];
    return walk->stencil->reads[slot];
}

#endif
