/* Which input rows the taps of an octree convolution or pooling read. */
#ifndef SPS_GEOMETRY_OCTREE_TAPS_H
#define SPS_GEOMETRY_OCTREE_TAPS_H

#include "geometry/octree/neighbors.h"

/* The cells that an output reads, a bit each, and the tap through which it reads each. */
typedef struct {
    uint64_t present;
    const uint8_t *of_cell;
} sps_taps;

typedef struct {
    int taps, stride;
    bool transposed;
    /* For an output in each slot of its group. */
    uint64_t reach[SPS_SIBLINGS];
    uint8_t tap_of_cell[SPS_SIBLINGS][SPS_BLOCK_CELLS];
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
    uint64_t present;
    int32_t cells[SPS_BLOCK_CELLS];
} sps_tap_walk;

void sps_tap_walk_enter(sps_tap_walk *walk, int group);

/* The group whose cells an output row reads, or -1 if it reads none. */
SPS_SHARED int sps_group_read(const sps_octree *tree, sps_nodes in, sps_nodes out, int row) {
    const int node = sps_node_of_row(tree, out, row);
    return out.depth < in.depth ? tree->levels[out.depth].children[node] : (int)((unsigned)node / SPS_SIBLINGS);
}

/* The slot whose taps it reads them through. */
SPS_SHARED unsigned sps_slot_read(const sps_octree *tree, sps_nodes in, sps_nodes out, int row) {
    return out.depth < in.depth ? 0 : (unsigned)sps_node_of_row(tree, out, row) % SPS_SIBLINGS;
}

/* Gives the taps of an output row that have an input. Their input rows are in walk->cells. */
static inline sps_taps sps_tap_walk_to(sps_tap_walk *walk, int row) {
    const int group = sps_group_read(walk->tree, walk->in, walk->out, row);
    const unsigned slot = sps_slot_read(walk->tree, walk->in, walk->out, row);
    if (group >= 0 && group != walk->group)
        sps_tap_walk_enter(walk, group);
    return (sps_taps){group < 0 ? 0 : walk->present & walk->stencil->reach[slot], walk->stencil->tap_of_cell[slot]};
}

#endif
