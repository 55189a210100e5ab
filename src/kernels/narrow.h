/* Products in fewer bits. Layers pass floats to each other, and narrow them as they read them.
 *
 * Two or four neighbouring channels make a word, which takes the place of one float in a packed matrix. In whole
 * numbers, each input channel is first multiplied by its factor, and then each row and each column of weights gets a
 * unit of its own. So nothing is ever clipped, and no sum can overflow:
 *
 *   int16  rows have the length SPS_INT16_ROW, and columns at most SPS_INT16_COLUMN
 *   int8   rows must not be negative; the largest value of each row and column becomes 127. With only seven bits for
 *          the rows, AVX2's sums of two products cannot saturate, and all processors give the same result */
#ifndef SPS_KERNELS_NARROW_H
#define SPS_KERNELS_NARROW_H

#include "kernels/kernels.h"

/* Macros, since they also choose what is compiled. */
#define SPS_IN_FP32 0
#define SPS_IN_BF16 1
#define SPS_IN_INT16 2
#define SPS_IN_INT8 3

enum { SPS_FORMATS = 4, SPS_MAX_DEPTH = 4096, SPS_INT16_ROW = 32700, SPS_INT16_COLUMN = 65000 };

typedef struct {
    const char *name;
    int format;
    const sps_kernels *floats; /* whose panels it has */
    double gain;               /* its peak rate of multiply-adds, as a multiple of theirs */
    bool skips_zeros;
    /* From floats with their factors, into zeroed memory of sps_narrow_size. */
    void (*pack)(const sps_packed *floats, float *words);
    sps_multiply_fn *multiply, *multiply_sparse;
    /* The two halves of multiply_sparse, for rows that many products read. The first writes them sps_narrow_width
     * apart. The second takes such rows, and the depth in words. */
    void (*narrow)(const sps_product *product, float *words);
    sps_multiply_fn *multiply_words;
} sps_narrow_kernels;

static inline int sps_channels_per_word(int format) {
    return format == SPS_IN_INT8 ? 4 : format == SPS_IN_FP32 ? 1 : 2;
}

static inline int sps_word_count(int format, int depth) {
    return SPS_CEIL_DIV(depth, sps_channels_per_word(format));
}

/* Where a narrow row keeps its unit: after the words of its padded channels. */
static inline int sps_unit_place(int format, int words) {
    return SPS_ROUND_UP(words, SPS_ROW_ALIGN / sps_channels_per_word(format));
}

static inline int sps_narrow_width(int format, int depth) {
    return sps_row_width(sps_unit_place(format, sps_word_count(format, depth)) + (format != SPS_IN_BF16));
}

/* The words of packed weights are followed by each column's unit. */
static inline ptrdiff_t sps_narrow_size(const sps_narrow_kernels *kernels, int depth, int width) {
    return sps_packed_size(kernels->floats, sps_word_count(kernels->format, depth), width) + width;
}

static inline const char *sps_format_name(int format) {
    static const char *const NAMES[SPS_FORMATS] = {"fp32", "bf16", "int16", "int8"};
    return NAMES[format];
}

#endif
