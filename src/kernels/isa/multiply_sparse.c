/* The product for inputs that a ReLU has left mostly zero: one row at a time, visiting only its nonzero values.
 * Adding zero times a finite weight changes nothing, so the result equals the dense kernel's. */
#include "kernels/isa/product.h"

#ifndef ROW_PAIRS

enum {
    BUSY_VECS = 8, /* enough independent sums to keep two multiply-add units busy */
    GROUP_VECS =
        LANES < 16 ? 12 : 8, /* a span of their weights stays in the first-level cache while rows stream past */
    MASK_BITS = 64,
    MOST_MASKS = 4096,
    SAMPLED_ROWS = 4,
    ROWS_AHEAD = 4,
};

/* Which inputs of some rows are not zero. Finding that first keeps it off the path to the weights' addresses. */
typedef struct {
    int first, rows;
    int spans, span; /* how many each row is cut into, and their length */
    int spans_at_once;
    uint64_t bits[MOST_MASKS]; /* [spans, rows] */
} masks;

/* One bit for each of `count` <= MASK_BITS values. */
INLINE uint64_t nonzero_bits(const float *values, int count) {
    uint64_t bits = 0;
    UNROLL
    for (int k = 0; k < MASK_BITS; k += LANES) {
        if (k % SPS_ROW_ALIGN == 0 && k >= count)
            break;
        bits |= (uint64_t)vec_nonzero(vec_load(values + k)) << k;
    }
    return count < MASK_BITS ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

static void find_masks(const sps_product *product, masks *found) {
    const int depth = product->weights.depth;
    for (int r = 0; r < found->rows; r++) {
        const float *in = product->in[found->first + r] + product->in_offset;
        prefetch_inputs(product, found->first + r + ROWS_AHEAD, 1);
        for (int s = 0, k = 0; s < found->spans; s++, k += found->span)
            found->bits[s * found->rows + r] = nonzero_bits(in + k, SPS_MIN(depth - k, found->span));
    }
}

/* Adds the spans [begin, end) of every row to `vecs` vectors of columns, which start a panel. */
INLINE void multiply_spans(const sps_product *product, const masks *found, int column, int begin, int end, int vecs) {
    const ptrdiff_t depth = sps_row_width(product->weights.depth), panel_size = depth * PANEL;
    const float *group = product->weights.data + column * depth;
    /* The rows share out the prefetching of the next span's weights, or of the next columns' first. */
    const float *ahead = end < found->spans ? group + (ptrdiff_t)end * found->span * PANEL
                                            : group + SPS_CEIL_DIV(vecs, TILE_VECS) * panel_size;
    const float *ahead_end = ahead + (end - begin == 1 ? found->span * PANEL : 0);
    const int lines_each = SPS_CEIL_DIV(found->span * PANEL / SPS_ROW_ALIGN, found->rows);
    for (int r = 0; r < found->rows; r++) {
        const float *in = product->in[found->first + r] + product->in_offset;
        float *out = product->out[found->first + r] + product->out_offset + column;
        for (int line = 0; line < lines_each && ahead < ahead_end; line++, ahead += SPS_ROW_ALIGN) {
            UNROLL
            for (ptrdiff_t p = 0; p < SPS_CEIL_DIV(vecs, TILE_VECS); p++)
                __builtin_prefetch(ahead + p * panel_size, 0, 2);
        }
        vec_sum sums[GROUP_VECS];
        begin_sums(sums, vecs, product, out, column, begin > 0);
        for (ptrdiff_t s = begin; s < end; s++) {
            const float *values = in + s * found->span, *lines = group + s * found->span * PANEL;
            __asm__("" : "+r"(values), "+r"(lines)); /* or the compiler rebuilds both from the stack for each value */
            for (uint64_t bits = found->bits[s * found->rows + r]; bits; bits &= bits - 1) {
                const ptrdiff_t k = __builtin_ctzll(bits);
                const vec value = vec_splat(values[k]);
                const float *weights = lines + k * PANEL;
                UNROLL
                for (ptrdiff_t v = 0; v < vecs; v++) {
                    sums[v] = vec_dot(value, vec_load(weights + v % TILE_VECS * LANES), sums[v]);
                    weights += v % TILE_VECS == TILE_VECS - 1 ? panel_size : 0;
                }
            }
        }
        end_sums(sums, vecs, product, in, out, column, product->relu && end == found->spans);
    }
}

INLINE void multiply_group(const sps_product *product, const masks *found, int column, int vecs) {
    for (int begin = 0; begin < found->spans; begin += found->spans_at_once)
        multiply_spans(product, found, column, begin, begin + found->spans_at_once, vecs);
}

/* The next group of the `left` vectors of a row: 12 or 8 where they fit, and smaller ones for the rest. */
static int group_size(int left) {
    if (left >= GROUP_VECS && left != 16)
        return GROUP_VECS;
    return left >= 8 ? 8 : left >= 4 ? 4 : left;
}

static void multiply_rows(const sps_product *product, const masks *found) {
    for (int column = 0, vecs = 0; column < product->weights.width; column += vecs * LANES) {
        switch (vecs = group_size((product->weights.width - column) / LANES)) {
        case 1: multiply_group(product, found, column, 1); break;
        case 2: multiply_group(product, found, column, 2); break;
        case 3: multiply_group(product, found, column, 3); break;
        case 4: multiply_group(product, found, column, 4); break;
        default:
            if (vecs == BUSY_VECS)
                multiply_group(product, found, column, BUSY_VECS);
            else
                multiply_group(product, found, column, GROUP_VECS);
        }
    }
}

static float sampled_density(const sps_product *product) {
    const int depth = product->weights.depth;
    int nonzero = 0;
    for (int sample = 0; sample < SAMPLED_ROWS; sample++) {
        const float *in = product->in[product->rows * (2 * sample + 1) / (2 * SAMPLED_ROWS)] + product->in_offset;
        for (int base = 0; base < depth; base += MASK_BITS)
            nonzero += sps_popcount(nonzero_bits(in + base, SPS_MIN(depth - base, MASK_BITS)));
    }
    return (float)nonzero / (float)(SAMPLED_ROWS * product->weights.depth);
}

/* A visited value costs about as much for a narrow group as for a busy one, and 1.5 times a dense one. */
static bool pays(const sps_product *product, float density) {
    const int vecs = product->weights.width / LANES;
    int cost = 0;
    for (int left = vecs; left > 0; left -= group_size(left))
        cost += SPS_MAX(group_size(left), BUSY_VECS);
    return 1.5F * density * (float)cost < (float)vecs;
}

void KERNEL(multiply_sparse)(const sps_product *shared) {
    const sps_product product = *shared; /* a copy that no store can alias */
    if (product.rows == 0)
        return;
    const float density = sampled_density(&product);
    if (!pays(&product, density)) {
        KERNEL(multiply)(shared);
        return;
    }
    const int depth = sps_row_width(product.weights.depth);
    masks found;
    found.spans = SPS_CEIL_DIV(depth, MASK_BITS);
    found.span = sps_row_width(SPS_CEIL_DIV(depth, found.spans));
    /* With hardly any nonzero input, resuming the sums costs more than fetching the few weights. */
    found.spans_at_once = density < 0.1F || IS_WHOLE ? found.spans : 1;
    for (found.first = 0; found.first < product.rows; found.first += found.rows) {
        found.rows = SPS_MIN(product.rows - found.first, MOST_MASKS / found.spans);
        find_masks(&product, &found);
        multiply_rows(&product, &found);
    }
}

#endif
