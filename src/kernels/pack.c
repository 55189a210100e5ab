/* Laying weights out for the multiply kernels. */
#include <string.h>

#include "kernels/kernels.h"

void sps_pack(const sps_kernels *kernels, float *packed, const float *matrix, ptrdiff_t depth_stride,
              ptrdiff_t column_stride, int depth, int columns, const float *scale) {
    const int panel = kernels->panel;
    memset(packed, 0, (size_t)sps_packed_size(kernels, depth, sps_row_width(columns)) * sizeof *packed);
    for (int column = 0; column < columns; column++) {
        float *to = packed + (ptrdiff_t)(column - column % panel) * sps_row_width(depth) + column % panel;
        for (ptrdiff_t k = 0; k < depth; k++)
            to[k * panel] = matrix[k * depth_stride + column * column_stride] * scale[column];
    }
}
