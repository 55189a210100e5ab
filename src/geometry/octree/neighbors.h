/* Neighbourhoods. A level stores only which groups of siblings lie around each group; all else follows from that. */
#ifndef SPS_GEOMETRY_OCTREE_NEIGHBORS_H
#define SPS_GEOMETRY_OCTREE_NEIGHBORS_H

#include "geometry/octree/tree.h"

/* A group's block is the 4 x 4 x 4 cells that start one before it, with the cell (x, y, z) at 16x + 4y + z. */
enum { SPS_BLOCK_CELLS = 64 };

/* Where the neighbour 9dx + 3dy + dz + 13 of a group's sibling is in the block. */
SPS_SHARED int sps_block_cell(int slot, int neighbor) {
    return 16 * ((slot >> 2) + neighbor / 9) + 4 * ((slot >> 1 & 1) + neighbor / 3 % 3) + (slot & 1) + neighbor % 3;
}

/* The rows of a block's cells, or -1. */
void sps_octree_block(const sps_octree *tree, sps_nodes nodes, int group, int32_t *rows);

/* Derives a level's `around`. The level above must be indexed and linked. */
sps_status sps_octree_link_level(sps_octree *tree, int depth, int threads, sps_error *err);
sps_status sps_octree_link(sps_octree *tree, int threads, sps_error *err);

#endif
