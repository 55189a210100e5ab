/* Outer products, added to what is there. */
#include "kernels/isa/vec.h"

enum { STEP = 4 };

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

void KERNEL(spread)(const float *row, const float *weights, const int32_t *offsets, int count, float *out, int width) {
    int c = 0;
    for (; c + LANES <= width; c += LANES) {
        const vec values = vec_load(row + c);
        for (int i = 0; i < count; i++)
            vec_store(out + offsets[i] + c, vec_fma(values, vec_splat(weights[i]), vec_load(out + offsets[i] + c)));
    }
    for (; c < width; c += STEP) {
        const quad values = *(const quad *)(row + c);
        for (int i = 0; i < count; i++)
            *(quad *)(out + offsets[i] + c) += values * weights[i];
    }
}

INLINE void add_tile(const float *const *a, const float *const *b, int count, const int *lines, ptrdiff_t column,
                     float *sums, ptrdiff_t width, int vecs) {
    vec tile[STEP][TILE_VECS] = {0};
    for (int i = 0; i < count; i++) {
        UNROLL
        for (int k = 0; k < STEP; k++) {
            UNROLL
            for (ptrdiff_t v = 0; v < vecs; v++)
                tile[k][v] = vec_fma(vec_splat(a[i][lines[k]]), vec_load(b[i] + column + v * LANES), tile[k][v]);
        }
    }
    UNROLL
    for (int k = 0; k < STEP; k++) {
        UNROLL
        for (ptrdiff_t v = 0; v < vecs; v++) {
            float *to = sums + k * width + column + v * LANES;
            vec_store(to, vec_load(to) + tile[k][v]);
        }
    }
}

void KERNEL(outer_products)(const float *const *a, const float *const *b, int count, int depth, float *sums,
                            int width) {
    for (int column = 0, vecs = 0; column < width; column += vecs * LANES) {
        vecs = width - column >= PANEL ? TILE_VECS : width - column >= 2 * LANES ? 2 : 1;
        for (int k = 0; k < depth; k += STEP) {
            const int lines[STEP] = {k, SPS_MIN(k + 1, depth - 1), SPS_MIN(k + 2, depth - 1),
                                     SPS_MIN(k + 3, depth - 1)};
            float *first = sums + (ptrdiff_t)k * width;
            if (vecs == 1)
                add_tile(a, b, count, lines, column, first, width, 1);
            else if (vecs < TILE_VECS)
                add_tile(a, b, count, lines, column, first, width, 2);
            else
                add_tile(a, b, count, lines, column, first, width, TILE_VECS);
        }
    }
}
