/* The vector type that the sources in this folder are written over. Each is compiled once per instruction set, with
 * SPS_VEC_HEADER naming that set's header, which defines:
 *
 *   ISA                  the set's name
 *   vec, LANES           the vector and its number of floats, which divides SPS_ROW_ALIGN
 *   TILE_ROWS, TILE_VECS the accumulators of the multiply kernel: at most 6 rows of at most 4 vectors
 *   vec_load, vec_store, vec_splat, vec_add, vec_sub, vec_mul, vec_max, vec_fma (a * b + c)
 *   vec_nonzero (in any of its bits), vec_at_least   one bit per lane
 *   vec_compress         optional, as a macro: the lanes of a bit mask, moved to the front
 */
#ifndef SPS_KERNELS_ISA_VEC_H
#define SPS_KERNELS_ISA_VEC_H

#include "kernels/kernels.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

#include SPS_VEC_HEADER

enum { PANEL = TILE_VECS * LANES };

/* The same lanes as whole numbers. A cast between the types keeps the bits. */
typedef int32_t vec_int __attribute__((vector_size(sizeof(vec))));
typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));

/* Adding it rounds a float below 2^22 to a whole number, which the sum's low bits then hold. */
#define ROUNDER 0x1.8p23F

#define PASTE_(name, isa) sps_##name##_##isa
#define PASTE(name, isa) PASTE_(name, isa)
#define KERNEL(name) PASTE(name, SPS_VARIANT)
#define QUOTE_(word) #word
#define QUOTE(word) QUOTE_(word)

sps_multiply_fn KERNEL(multiply), KERNEL(multiply_sparse);
void KERNEL(multiply_thin)(const sps_thin_layer *shared, const int32_t *sources, const sps_thin_row *rows, int count);
void KERNEL(winograd_weights)(const float *taps, float *positions, ptrdiff_t size, ptrdiff_t count);
void KERNEL(winograd_input)(const float *const *cells, sps_tile tile, int width);
void KERNEL(winograd_output)(sps_tile tile, const float *bias, bool relu, float *const *cells, int width);
void KERNEL(sum)(const float *const *rows, int count, float *out, int width);
void KERNEL(largest)(const float *const *rows, int count, float *out, int width);
void KERNEL(blend)(const float *const *rows, const float *weights, int count, float *out, int width);
void KERNEL(depthwise)(const sps_windows *windows, const float *bias, bool relu, float *out, int width);
void KERNEL(pool_largest)(const sps_windows *windows, float *out, int width);
void KERNEL(exponential)(const float *row, float shift, float *out, int width);
void KERNEL(relu)(const float *row, float *out, ptrdiff_t width);
bool KERNEL(reaches)(const float *row, int channels, float bound);
void KERNEL(interleave)(void *out, const void *in, ptrdiff_t cells, int groups, int size, size_t element);
void KERNEL(spread)(const float *row, const float *weights, const int32_t *offsets, int count, float *out, int width);
void KERNEL(outer_products)(const float *const *a, const float *const *b, int count, int depth, float *sums, int width);
void KERNEL(search)(const sps_point_tree *tree, sps_search *search);
int32_t KERNEL(cover)(const sps_point_tree *tree, const sps_coverage *coverage, const float *sample);

INLINE void store_sums(float *out, const vec *sums, int count, bool relu) {
    UNROLL
    for (ptrdiff_t v = 0; v < count; v++)
        vec_store(out + v * LANES, relu ? vec_max(sums[v], vec_splat(0)) : sums[v]);
}

#endif
