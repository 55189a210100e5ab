/* The voxels that a sparse convolution reads. */
#ifndef SPS_OPS_VOXELS_WINDOW_H
#define SPS_OPS_VOXELS_WINDOW_H

#include "geometry/voxels.h"
#include "ops/node.h"
#include "ops/value.h"

enum { SPS_MAX_VOXEL_KERNEL = 7 };

/* Also the params of stride_voxels. */
typedef struct {
    sps_stencil up, across; /* along z, and along both y and x */
    int64_t max_voxels;
    bool is_inverse; /* a convolution goes back through it */
} sps_voxel_window;

static inline int64_t sps_max_voxels(const sps_node *layout) {
    return layout->op == &sps_op_stride_voxels ? ((const sps_voxel_window *)layout->params)->max_voxels
                                               : layout->type.max_rows;
}

/* The input position that an output position reads through a tap, or a negative number. */
SPS_SHARED int sps_voxel_source(sps_stencil stencil, bool is_inverse, int position, int tap) {
    if (!is_inverse)
        return position * stencil.stride - stencil.pad + tap;
    const int strided = position + stencil.pad - tap;
    return strided % stencil.stride == 0 ? strided / stencil.stride : -1;
}

/* The heights of an output column whose windows hold a voxel of the layout `in`. */
SPS_SHARED uint64_t sps_strided_column(const sps_voxel_window *window, const sps_value *in, sps_cell cell, int depth) {
    const sps_stencil across = window->across;
    const int top = cell.y * across.stride - across.pad, left = cell.x * across.stride - across.pad;
    uint64_t bits = 0;
    for (int y = top; y < top + across.kernel; y++) {
        for (int x = left; x < left + across.kernel; x++) {
            const sps_column *column = sps_column_at(&in->sites, (const sps_column *)in->items, y, x);
            bits |= column ? column->bits : 0;
        }
    }
    return sps_heights_reached(window->up, bits, depth);
}

#endif
