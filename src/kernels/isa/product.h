/* What the product kernels share. They multiply words: floats, or with SPS_FORMAT a few narrow channels each. Then
 * SPS_WORDS_HEADER names a header that defines for that format:
 *
 *   GAIN, PRODUCT_ROWS   as in sps_narrow_kernels; the rows of the register tile
 *   vec_dot              a sum plus each lane's products of its two words
 *   store_narrow         SPS_ROW_ALIGN floats, rounded to the nearest and on ties to even
 *   vec_total, vec_peak  the sum and the largest of the lanes
 *   vec_fused            a * b + c, rounded once
 *   ROW_PAIRS, vec_mmla  instead of vec_dot, if it multiplies 2 x 2 words at a time
 */
#ifndef SPS_KERNELS_ISA_PRODUCT_H
#define SPS_KERNELS_ISA_PRODUCT_H

#include "kernels/isa/vec.h"
#include "kernels/narrow.h"

enum { ALIGN_VECS = SPS_ROW_ALIGN / LANES };

#define IS_WHOLE (SPS_FORMAT >= SPS_IN_INT16)

#ifndef SPS_FORMAT
#define SPS_FORMAT SPS_IN_FP32
#define vec_dot vec_fma
#define PRODUCT_ROWS TILE_ROWS
#endif

/* A sum that changed its type within a loop would be copied from register to register. */
#if IS_WHOLE
typedef vec_int vec_sum;
#else
typedef vec vec_sum;
#endif

#ifdef SPS_WORDS_HEADER
#include SPS_WORDS_HEADER
#endif

/* Gathered rows follow no pattern that the processor would prefetch by itself. */
INLINE void prefetch_inputs(const sps_product *product, int first, int count) {
    for (int row = first; row < SPS_MIN(first + count, product->rows); row++)
        for (int k = 0; k < product->weights.depth; k += SPS_ROW_ALIGN)
            __builtin_prefetch(product->in[row] + product->in_offset + k);
}

INLINE const float *start_of(const sps_product *product, const float *out, int column) {
    if (!out)
        __builtin_unreachable(); /* for the analyser, which takes the callers' tests of the start for tests of this */
    return product->accumulate ? out : product->bias ? product->bias + column : NULL;
}

/* The `count` vectors from which a row's sums begin at `column`. Only floats can resume from `out`. */
INLINE void begin_sums(vec_sum *sums, int count, const sps_product *product, const float *out, int column,
                       bool resume) {
    const float *start = IS_WHOLE ? NULL : resume ? out : start_of(product, out, column);
    UNROLL
    for (ptrdiff_t v = 0; v < count; v++)
        sums[v] = (vec_sum)(start ? vec_load(start + v * LANES) : vec_splat(0));
}

#if IS_WHOLE
INLINE void end_sums(const vec_sum *sums, int count, const sps_product *product, const float *in, float *out,
                     int column, bool relu) {
    const sps_packed weights = product->weights;
    const float *start = start_of(product, out, column);
    const float *units =
        weights.data + sps_row_width(weights.depth) * SPS_ROUND_UP((ptrdiff_t)weights.width, PANEL) + column;
    const vec unit = vec_splat(in[sps_unit_place(SPS_FORMAT, weights.depth)]);
    UNROLL
    for (ptrdiff_t v = 0; v < count; v++) {
        const vec total = vec_fused(__builtin_convertvector(sums[v], vec), vec_mul(unit, vec_load(units + v * LANES)),
                                    start ? vec_load(start + v * LANES) : vec_splat(0));
        store_sums(out + v * LANES, &total, 1, relu);
    }
}
#else
#define end_sums(sums, count, product, in, out, column, relu) store_sums(out, sums, count, relu)
#endif

#endif
