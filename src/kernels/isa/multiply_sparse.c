/* The product for inputs that a ReLU has left mostly zero: one row at a time, visiting only its nonzero values.
 * Adding zero times a finite weight changes nothing, so the result equals the dense kernel's. */
#include "kernels/isa/vec.h"

enum {
    GROUP_VECS = 8, /* enough independent sums to keep two multiply-add units busy */
    MASK_BITS = 64,
    CACHED_WEIGHTS = 8192, /* floats that stay in the first-level cache while rows stream past */
    SAMPLED_ROWS = 4,
    ROWS_AHEAD = 8,
};

/* One bit for each of `count` <= MASK_BITS values. */
INLINE uint64_t nonzero_bits(const float *values, int count) {
    uint64_t bits = 0;
    if (count == MASK_BITS) {
        UNROLL
        for (int k = 0; k < MASK_BITS; k += LANES)
            bits |= (uint64_t)vec_nonzero(vec_load(values + k)) << k;
    } else {
        for (int k = 0; k < count; k += LANES)
            bits |= (uint64_t)vec_nonzero(vec_load(values + k)) << k;
    }
    return bits;
}

/* Adds the inputs [begin, end) of every row to `vecs` vectors of columns. */
INLINE void multiply_span(const sps_product *product, int column, int begin, int end, int vecs) {
    const ptrdiff_t depth = sps_row_width(product->weights.depth);
    const float *group = product->weights.data + (column - column % PANEL) * depth + column % PANEL;
    for (int r = 0; r < product->rows; r++) {
        const float *in = product->in[r] + product->in_offset;
        float *out = product->out[r] + product->out_offset + column;
        if (column == 0 && begin == 0)
            prefetch_inputs(product, r + ROWS_AHEAD, 1);
        vec sums[GROUP_VECS];
        load_start(sums, vecs, product, out, column, begin > 0);
        for (ptrdiff_t base = begin; base < end; base += MASK_BITS) {
            const float *values = in + base, *lines = group + base * PANEL;
            for (uint64_t bits = nonzero_bits(values, (int)SPS_MIN(end - base, MASK_BITS)); bits; bits &= bits - 1) {
                const ptrdiff_t k = __builtin_ctzll(bits);
                const vec value = vec_splat(values[k]);
                const float *weights = lines + k * PANEL;
                UNROLL
                for (ptrdiff_t v = 0; v < vecs; v++) {
                    sums[v] = vec_fma(value, vec_load(weights + v % TILE_VECS * LANES), sums[v]);
                    weights += v % TILE_VECS == TILE_VECS - 1 ? depth * PANEL : 0;
                }
            }
        }
        store_sums(out, sums, vecs, product->relu && end == depth);
    }
}

INLINE void multiply_group(const sps_product *product, int column, float density, int vecs) {
    const int depth = sps_row_width(product->weights.depth);
    /* With hardly any nonzero input, resuming the sums costs more than fetching the few weights. */
    const int span = density < 0.1F ? depth : CACHED_WEIGHTS / (vecs * LANES);
    for (int begin = 0; begin < depth; begin += span)
        multiply_span(product, column, begin, SPS_MIN(begin + span, depth), vecs);
}

static float sampled_density(const sps_product *product) {
    const int depth = sps_row_width(product->weights.depth);
    int nonzero = 0;
    for (int sample = 0; sample < SAMPLED_ROWS; sample++) {
        const float *in = product->in[product->rows * (2 * sample + 1) / (2 * SAMPLED_ROWS)] + product->in_offset;
        for (int base = 0; base < depth; base += MASK_BITS)
            nonzero += sps_popcount(nonzero_bits(in + base, SPS_MIN(depth - base, MASK_BITS)));
    }
    return (float)nonzero / (float)(SAMPLED_ROWS * product->weights.depth);
}

void KERNEL(multiply_sparse)(const sps_product *shared) {
    const sps_product product = *shared; /* a copy that no store can alias */
    if (product.rows == 0)
        return;
    /* A visited value costs about as much for a narrow group as for a full one, and 1.6 times a dense one. */
    const int vecs = product.weights.width / LANES;
    const int groups = vecs / GROUP_VECS + sps_popcount((uint64_t)(vecs % GROUP_VECS));
    const float density = sampled_density(&product);
    if (1.6F * density * (float)(groups * GROUP_VECS) >= (float)vecs) {
        KERNEL(multiply)(shared);
        return;
    }
    int column = 0;
    for (; column + GROUP_VECS * LANES <= product.weights.width; column += GROUP_VECS * LANES)
        multiply_group(&product, column, density, GROUP_VECS);
    if (vecs & 4)
        multiply_group(&product, column, density, 4);
    if (vecs & 2)
        multiply_group(&product, (vecs & ~3) * LANES, density, 2);
    if (vecs & 1)
        multiply_group(&product, (vecs & ~1) * LANES, density, 1);
}
