#include "geometry/octree/taps.h"

#include <string.h>

/* The cell that an output reads through the tap with these offsets, or -1. Upwards, the cells are the parent's 27
 * neighbours. */
static int cell_of(const sps_octree_stencil *stencil, int slot, const int offsets[3]) {
    int neighbor = 0;
    for (int axis = 0; axis < 3; axis++) {
        int step = stencil->transposed ? -offsets[axis] : offsets[axis];
        if (stencil->transposed && stencil->stride == 2) {
            step += slot >> (2 - axis) & 1;
            if (step % 2 != 0)
                return -1;
            step /= 2;
        }
        neighbor = 3 * neighbor + step + 1;
    }
    return stencil->transposed && stencil->stride == 2 ? neighbor : sps_block_cell(slot, neighbor);
}

sps_octree_stencil sps_octree_stencil_of(const int kernel[3], int stride, bool transposed) {
    sps_octree_stencil stencil = {kernel[0] * kernel[1] * kernel[2], stride, transposed};
    for (int tap = 0; tap < stencil.taps; tap++) {
        int offsets[3];
        for (int axis = 2, rest = tap; axis >= 0; rest /= kernel[axis--])
            offsets[axis] = rest % kernel[axis] - (kernel[axis] == 3);
        for (int slot = 0; slot < SPS_SIBLINGS; slot++) {
            const int cell = cell_of(&stencil, slot, offsets);
            if (cell >= 0) {
                stencil.reach[slot] |= UINT64_C(1) << cell;
                stencil.tap_of_cell[slot][cell] = (uint8_t)tap;
            }
        }
    }
    return stencil;
}

static void list_parents(sps_tap_walk *walk, int group) {
    const int32_t *ranks = walk->tree->levels[walk->out.depth].around + (ptrdiff_t)group * SPS_NEIGHBORS;
    const int32_t *node_of = walk->tree->levels[walk->in.depth].node_of;
    for (int i = 0; i < SPS_NEIGHBORS; i++)
        walk->cells[i] = walk->in.occupied || ranks[i] < 0 ? ranks[i] : node_of[ranks[i]];
}

void sps_tap_walk_enter(sps_tap_walk *walk, int group) {
    if (walk->out.depth <= walk->in.depth)
        sps_octree_block(walk->tree, walk->in, group, walk->cells);
    else
        list_parents(walk, group);
    uint8_t flags[SPS_BLOCK_CELLS];
    for (int cell = 0; cell < SPS_BLOCK_CELLS; cell++)
        flags[cell] = walk->cells[cell] >= 0;
    walk->group = group;
    walk->present = 0;
    for (int first = 0; first < SPS_BLOCK_CELLS; first += 8) {
        uint64_t eight = 0;
        memcpy(&eight, flags + first, sizeof eight);
        walk->present |= (eight * UINT64_C(0x0102040810204080)) >> 56 << first; /* eight bytes into eight bits */
    }
}
