/* The register tile for Arm's matrix instructions. Each multiplies two words of two rows by two words of two columns,
 * and adds to the sums (row 0, column 0), (0, 1), (1, 0) and (1, 1). */
#ifndef SPS_KERNELS_NARROW_ROW_PAIRS_H
#define SPS_KERNELS_NARROW_ROW_PAIRS_H

#include "kernels/isa/product.h"

/* From two rows of four sums to two such squares, and back. */
INLINE void swap_halves(vec_sum *a, vec_sum *b) {
    const vec_sum low = __builtin_shufflevector(*a, *b, 0, 1, 4, 5);
    *b = __builtin_shufflevector(*a, *b, 2, 3, 6, 7);
    *a = low;
}

INLINE void add_products(vec_sum sums[][TILE_VECS], const float *const *in, const float *panel, ptrdiff_t depth,
                         const char *ahead, ptrdiff_t ahead_step, int rows, int vecs) {
    UNROLL
    for (int r = 0; r < rows; r += 2) {
        UNROLL
        for (int v = 0; v < vecs; v++) {
            sums[r + 1][v] = r + 1 < rows ? sums[r + 1][v] : sums[r][v];
            swap_halves(&sums[r][v], &sums[r + 1][v]);
        }
    }
    for (ptrdiff_t k = 0; k < depth; k += 2, panel += 2L * PANEL, ahead += 2 * ahead_step) {
        vec values[PRODUCT_ROWS / 2];
        __builtin_prefetch(ahead, 0, 2);
        UNROLL
        for (int r = 0; r < rows; r += 2)
            values[r / 2] = vcombine_f32(vld1_f32(in[r] + k), vld1_f32(in[SPS_MIN(r + 1, rows - 1)] + k));
        UNROLL
        for (ptrdiff_t half = 0; half < 2L * vecs; half++) {
            const vec weights = vec_load(panel + half % 2 * PANEL + half / 2 * LANES);
            UNROLL
            for (int r = 0; r < rows; r += 2)
                sums[r + half % 2][half / 2] = vec_mmla(values[r / 2], weights, sums[r + half % 2][half / 2]);
        }
    }
    UNROLL
    for (int r = 0; r < rows; r += 2) {
        UNROLL
        for (int v = 0; v < vecs; v++)
            swap_halves(&sums[r][v], &sums[r + 1][v]);
    }
}

/* Two lines of weights at four columns become the first two columns' words, and then the other two's. */
INLINE void pair_lines(float *upper, float *lower) {
    const vec a = vec_load(upper), b = vec_load(lower);
    vec_store(upper, __builtin_shufflevector(a, b, 0, 4, 1, 5));
    vec_store(lower, __builtin_shufflevector(a, b, 2, 6, 3, 7));
}

#endif
