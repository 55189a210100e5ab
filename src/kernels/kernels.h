/* Arithmetic on rows of floats. Kernels know no geometry: callers hand them pointers to rows.
 *
 * A row holds its channels padded to a multiple of SPS_ROW_ALIGN, and `width` always counts the padding. Each output
 * element is summed in a fixed order, so it does not depend on which rows share a call. */
#ifndef SPS_KERNELS_KERNELS_H
#define SPS_KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arith.h"
#include "kernels/search.h"

enum { SPS_ROW_ALIGN = 16 };

static inline int sps_row_width(int channels) {
    return SPS_ROUND_UP(channels, SPS_ROW_ALIGN);
}

/* A [depth, width] matrix in panels of `sps_kernels.panel` columns. Each panel holds sps_row_width(depth) rows.
 * kernels/narrow.h describes those in fewer bits. */
typedef struct {
    const float *data;
    int depth, width;
    const float *factors; /* in whole numbers only: for each input channel */
} sps_packed;

/* out[i] = start + in[i] * weights, for each row i. An input row is zero beyond the weights' depth. */
typedef struct {
    const float *const *in;
    float *const *out;
    int rows;
    ptrdiff_t in_offset, out_offset; /* added to each pointer */
    sps_packed weights;
    const float *bias; /* the start; NULL for zero */
    bool accumulate;   /* start from what `out` holds instead */
    bool relu;

} sps_product;

typedef void sps_multiply_fn(const sps_product *product);

enum { SPS_THIN_STEP = 4, SPS_THIN_VECS = 8 };

/* A layer with few weights. They are [columns / panel, taps, depth, panel], with the depth 3 or a multiple of
 * SPS_THIN_STEP. */
typedef struct {
    const float *weights, *bias;
    int taps, depth, columns;
    int panel; /* 1, 2, 3, 4 or 8 vectors */
    bool relu;
    const float *in; /* the input's rows */
    ptrdiff_t in_width;
} sps_thin_layer;

/* One output row. Each bit of `present` picks an input row from the call's sources, and its tap from `taps`. */
typedef struct {
    uint64_t present;
    const uint8_t *taps;
    float *out;
} sps_thin_row;

/* The input rows under a window, and under the next `cells` - 1 windows, each `step` floats further on. */
typedef struct {
    const float *const *rows, *const *weights; /* a row of weights for each, if they are weighed */
    int count, cells;
    ptrdiff_t step;
} sps_windows;

/* Winograd's F(6x6, 3x3): a tile of 8x8 input cells gives 6x6 output cells from 64 products. */
enum { SPS_TILE_OUT = 6, SPS_TILE_IN = SPS_TILE_OUT + 2 };

/* Where the transformed cell (i, j) of a tile is: at `data + i * line + j * cell`. */
typedef struct {
    float *data;
    ptrdiff_t line, cell;
} sps_tile;

typedef struct {
    int lanes, panel;

    sps_multiply_fn *multiply;
    /* The same result, passing over zero inputs where they are common enough for that to pay. */
    sps_multiply_fn *multiply_sparse;
    void (*multiply_thin)(const sps_thin_layer *layer, const int32_t *sources, const sps_thin_row *rows, int count);

    /* From 9 taps, `size` floats apart, to SPS_TILE_IN^2 positions as far apart, for `count` floats of each. */
    void (*winograd_weights)(const float *taps, float *positions, ptrdiff_t size, ptrdiff_t count);
    void (*winograd_input)(const float *const *cells, sps_tile tile, int width);
    void (*winograd_output)(sps_tile tile, const float *bias, bool relu, float *const *cells, int width);

    /* The sum, or the largest, of `count` >= 1 rows. `out` may be one of them. */
    void (*sum)(const float *const *rows, int count, float *out, int width);
    void (*largest)(const float *const *rows, int count, float *out, int width);
    /* The sum of `count` rows, each times one weight. */
    void (*blend)(const float *const *rows, const float *weights, int count, float *out, int width);
    /* For each window, a row of `out`: `bias` plus its rows, each times its weights; or the largest of its rows. */
    void (*depthwise)(const sps_windows *windows, const float *bias, bool relu, float *out, int width);
    void (*pool_largest)(const sps_windows *windows, float *out, int width);
    /* out = e to the power of (row - shift), to within two units in the last place. Powers are held within +-87. */
    void (*exponential)(const float *row, float shift, float *out, int width);
    /* out = max(row, 0) for `width` floats, which may span many rows. */
    void (*relu)(const float *row, float *out, ptrdiff_t width);
    /* Whether any of the first `channels` values is at least `bound`. */
    bool (*reaches)(const float *row, int channels, float bound);
    /* In each of `cells` runs of `groups` * `size` elements, moves element k of group g to k * groups + g. */
    void (*interleave)(void *out, const void *in, ptrdiff_t cells, int groups, int size, size_t element);

    /* Adds a row times weights[i] at out + offsets[i], for `count` of those. Here `width` is any multiple of 4. */
    void (*spread)(const float *row, const float *weights, const int32_t *offsets, int count, float *out, int width);
    /* sums[k, c] += a[i][k] * b[i][c] for each pair i. The rows of `sums` are `depth`, rounded up to a multiple of 4.
     */
    void (*outer_products)(const float *const *a, const float *const *b, int count, int depth, float *sums, int width);

    void (*search)(const sps_point_tree *tree, sps_search *search);
    /* Takes in one more sample, and gives the index of the point that is then farthest from them all. */
    int32_t (*cover)(const sps_point_tree *tree, const sps_coverage *coverage, const float *sample);
} sps_kernels;

static inline ptrdiff_t sps_packed_size(const sps_kernels *kernels, int depth, int width) {
    return (ptrdiff_t)sps_row_width(depth) * SPS_ROUND_UP((ptrdiff_t)width, kernels->panel);
}

/* A [depth, columns] matrix, times `scale` per column. */
typedef struct {
    const float *data, *scale;
    ptrdiff_t depth_stride, column_stride;
    int depth, columns;
} sps_matrix;

/* Writes a matrix into a zeroed, packed one of `depth` lines, from a line and a column on. */
void sps_pack(const sps_kernels *kernels, float *packed, int depth, int line, int column, const sps_matrix *matrix);

#endif
