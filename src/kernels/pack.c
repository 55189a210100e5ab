/* Laying weights out for the multiply kernels. */
#include "kernels/kernels.h"

void sps_pack(const sps_kernels *kernels, float *packed, int depth, int line, int column, const sps_matrix *matrix) {
    const int panel = kernels->panel;
    for (int first = 0, count = 0; first < matrix->columns; first += count) {
        const int within = (column + first) % panel;
        float *restrict to =
            packed + (ptrdiff_t)(column + first - within) * sps_row_width(depth) + (ptrdiff_t)line * panel + within;
        const float *from = matrix->data + first * matrix->column_stride, *scale = matrix->scale + first;
        count = SPS_MIN(panel - within, matrix->columns - first);
        for (int k = 0; k < matrix->depth; k++, to += panel, from += matrix->depth_stride)
            for (int c = 0; c < count; c++)
                to[c] = from[c * matrix->column_stride] * scale[c];
    }
}
