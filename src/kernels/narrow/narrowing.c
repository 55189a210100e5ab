/* From floats to words: weights once, and rows at each product. */
#include <math.h>

#include "kernels/isa/product.h"
#include "kernels/narrow/rounding.h"

#ifdef ROW_PAIRS
#include "kernels/narrow/row_pairs.h"
#endif

enum { BUFFER_WORDS = 16384, MOST_ROWS = 192, INT8_PEAK = 127 };

/* Stands in for the size of an empty row or column, so that its scale is finite and no product of units is subnormal.
 */
#define TINY 1e-14F

/* Part of a line of weights, with its channel's factor undone. */
INLINE vec load_weights(const float *panel, const float *divisors, ptrdiff_t line) {
    const vec weights = vec_load(panel + line * PANEL);
    return IS_WHOLE ? vec_mul(weights, vec_splat(divisors[line])) : weights;
}

static vec column_scales(const sps_packed *floats, const float *panel, const float *divisors) {
    vec peaks = vec_splat(TINY), squares = vec_splat(0), scales;
    for (int line = 0; line < floats->depth; line++) {
        const vec weights = load_weights(panel, divisors, line);
        peaks = vec_max(peaks, vec_max(weights, -weights));
        squares = vec_fma(weights, weights, squares);
    }
    for (int lane = 0; lane < LANES; lane++)
        scales[lane] = SPS_FORMAT == SPS_IN_INT8
                           ? INT8_PEAK / peaks[lane]
                           : SPS_MIN(SPS_INT16_ROW / peaks[lane], SPS_INT16_COLUMN / (sqrtf(squares[lane]) + TINY));
    return scales;
}

static void pack(const sps_packed *floats, float *words) {
    const ptrdiff_t lines = sps_row_width(floats->depth),
                    word_lines = sps_row_width(SPS_CEIL_DIV(floats->depth, PER_WORD));
    float *units = words + word_lines * SPS_ROUND_UP((ptrdiff_t)floats->width, PANEL), divisors[SPS_MAX_DEPTH] = {0};
    for (int line = 0; line < lines && IS_WHOLE; line++)
        divisors[line] = floats->factors[line] > 0 ? 1 / floats->factors[line] : 0;
    for (ptrdiff_t column = 0; column < floats->width; column += LANES) {
        const ptrdiff_t within = column % PANEL;
        const float *from = floats->data + (column - within) * lines + within;
        float *to = words + (column - within) * word_lines + within;
        const vec scales = IS_WHOLE ? column_scales(floats, from, divisors) : vec_splat(1);
        vec_store(units + column, 1 / scales);
        for (ptrdiff_t line = 0; line < lines; line += PER_WORD) {
            vec_bits word = {0};
            UNROLL
            for (int i = 0; i < PER_WORD; i++)
                word |= round_narrow(vec_mul(load_weights(from, divisors, line + i), scales)) << i * BITS;
            vec_store(to + line / PER_WORD * PANEL, (vec)word);
        }
#ifdef ROW_PAIRS
        for (ptrdiff_t line = 0; line < word_lines; line += 2)
            pair_lines(to + line * PANEL, to + (line + 1) * PANEL);
#endif
    }
}

/* The largest value, or for int16 the squared length. */
INLINE float row_size(const float *row, const float *factors, ptrdiff_t width) {
    vec sizes[ALIGN_VECS] = {0};
    for (ptrdiff_t k = 0; k < width; k += SPS_ROW_ALIGN) {
        UNROLL
        for (ptrdiff_t v = 0; v < ALIGN_VECS; v++) {
            const vec value = vec_mul(vec_load(row + k + v * LANES), vec_load(factors + k + v * LANES));
            sizes[v] = SPS_FORMAT == SPS_IN_INT8 ? vec_max(sizes[v], value) : vec_fma(value, value, sizes[v]);
        }
    }
    UNROLL
    for (int v = 1; v < ALIGN_VECS; v++)
        sizes[0] = SPS_FORMAT == SPS_IN_INT8 ? vec_max(sizes[0], sizes[v]) : vec_add(sizes[0], sizes[v]);
    return SPS_FORMAT == SPS_IN_INT8 ? vec_peak(sizes[0]) : vec_total(sizes[0]);
}

INLINE void narrow_row(const float *row, const float *factors, float scale, ptrdiff_t width, float *words) {
    for (ptrdiff_t k = 0; k < width; k += SPS_ROW_ALIGN, words += SPS_ROW_ALIGN / PER_WORD) {
        vec values[ALIGN_VECS];
        UNROLL
        for (ptrdiff_t v = 0; v < ALIGN_VECS; v++) {
            values[v] = vec_load(row + k + v * LANES);
            if (IS_WHOLE)
                values[v] = vec_mul(vec_mul(values[v], vec_load(factors + k + v * LANES)), vec_splat(scale));
        }
        store_narrow(words, values);
    }
}

/* A few rows at a time, so that they stay in cache and share a root and a division. */
static void narrow(const sps_product *shared, float *words) {
    const sps_product product = *shared; /* a copy that no store can alias */
    const ptrdiff_t width = sps_row_width(product.weights.depth),
                    step = sps_narrow_width(SPS_FORMAT, product.weights.depth);
    const float *factors = product.weights.factors;
    for (int first = 0; first < product.rows; first += LANES) {
        const int rows = SPS_MIN(product.rows - first, LANES);
        float units[LANES] = {0}, scales[LANES] = {0};
        for (int r = 0; r < rows && IS_WHOLE; r++)
            units[r] = row_size(product.in[first + r] + product.in_offset, factors, width);
        for (int r = 0; r < LANES && IS_WHOLE; r++) {
            units[r] = SPS_FORMAT == SPS_IN_INT8 ? (units[r] + TINY) * (1.0F / INT8_PEAK)
                                                 : (sqrtf(units[r]) + TINY) * (1.0F / SPS_INT16_ROW);
            scales[r] = 1 / units[r];
        }
        for (int r = 0; r < rows; r++, words += step) {
            prefetch_inputs(&product, first + r + LANES, 1);
            narrow_row(product.in[first + r] + product.in_offset, factors, scales[r], width, words);
            if (IS_WHOLE)
                words[width / PER_WORD] = units[r];
        }
    }
}

static void multiply_narrowed(const sps_product *product, sps_multiply_fn *multiply_words) {
    _Alignas(64) float buffer[BUFFER_WORDS];
    const float *words[MOST_ROWS];
    const int width = sps_narrow_width(SPS_FORMAT, product->weights.depth),
              most = SPS_MIN(BUFFER_WORDS / width, MOST_ROWS);
    for (ptrdiff_t r = 0; r < SPS_MIN(product->rows, most); r++)
        words[r] = buffer + r * width;
    for (int first = 0, left = SPS_CEIL_DIV(product->rows, most); left > 0; left--) {
        sps_product part = *product;
        part.rows = SPS_CEIL_DIV(product->rows - first, left);
        part.in += first;
        part.out += first;
        narrow(&part, buffer);
        part.in = words;
        part.in_offset = 0;
        part.weights.depth = sps_word_count(SPS_FORMAT, part.weights.depth);
        multiply_words(&part);
        first += part.rows;
    }
}

static void multiply(const sps_product *product) {
    multiply_narrowed(product, KERNEL(multiply));
}

#ifdef ROW_PAIRS
#define SKIPS_ZEROS false
#define MULTIPLY_WORDS KERNEL(multiply)
#else
#define SKIPS_ZEROS true
#define MULTIPLY_WORDS KERNEL(multiply_sparse)
#endif

static void multiply_sparse(const sps_product *product) {
    multiply_narrowed(product, MULTIPLY_WORDS);
}

#define PREFIXED_(name) sps_##name
#define PREFIXED(name) PREFIXED_(name)

extern const sps_kernels PASTE(kernels, ISA);
const sps_narrow_kernels PREFIXED(SPS_VARIANT) = {
    QUOTE(SPS_VARIANT), SPS_FORMAT, &PASTE(kernels, ISA), GAIN, SKIPS_ZEROS, pack, multiply,
    multiply_sparse,    narrow,     MULTIPLY_WORDS};
