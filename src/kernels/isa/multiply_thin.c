/* Output rows of a layer whose weights all fit the first-level cache. A row's sums stay in registers over all taps. */
#include "kernels/isa/vec.h"

/* Few columns would wait on their own sums, so each is cut into `ways` interleaved ones. */
INLINE void sum_row(const sps_thin_layer *layer, const int32_t *sources, sps_thin_row row, int column, int depth,
                    int vecs, int ways) {
    const ptrdiff_t tap_size = (ptrdiff_t)depth * vecs * LANES, in_width = layer->in_width;
    const float *panel = layer->weights + (ptrdiff_t)column * layer->taps * depth, *rows = layer->in;
    vec sums[SPS_THIN_VECS];
    UNROLL
    for (ptrdiff_t i = 0; i < (ptrdiff_t)vecs * ways; i++)
        sums[i] = i < vecs ? vec_load(layer->bias + column + i * LANES) : vec_splat(0);
    for (; row.present; row.present &= row.present - 1) {
        const ptrdiff_t source = __builtin_ctzll(row.present);
        const float *in = rows + sources[source] * in_width, *weights = panel + row.taps[source] * tap_size;
        for (int step = 0; step < depth; step += SPS_THIN_STEP) {
            UNROLL
            for (int k = 0; k < SPS_THIN_STEP; k++) {
                if (k == depth)
                    break;
                const vec value = vec_splat(*in++);
                vec *own = sums + (ptrdiff_t)(k % ways) * vecs;
                UNROLL
                for (int i = 0; i < vecs; i++, weights += LANES)
                    own[i] = vec_fma(value, vec_load(weights), own[i]);
            }
        }
    }
    UNROLL
    for (int i = vecs; i < vecs * ways; i++)
        sums[i % vecs] = vec_add(sums[i % vecs], sums[i]);
    store_sums(row.out + column, sums, vecs, layer->relu);
}

INLINE void sum_rows(const sps_thin_layer *layer, const int32_t *sources, const sps_thin_row *rows, int count,
                     int vecs) {
    const int ways = SPS_MIN(SPS_THIN_VECS / vecs, SPS_THIN_STEP);
    for (int column = 0; column < layer->columns; column += vecs * LANES) {
        for (int r = 0; r < count && layer->depth == 3; r++)
            sum_row(layer, sources, rows[r], column, 3, vecs, ways);
        for (int r = 0; r < count && layer->depth == SPS_THIN_STEP; r++)
            sum_row(layer, sources, rows[r], column, SPS_THIN_STEP, vecs, ways);
        for (int r = 0; r < count && layer->depth > SPS_THIN_STEP; r++)
            sum_row(layer, sources, rows[r], column, layer->depth, vecs, ways);
    }
}

void KERNEL(multiply_thin)(const sps_thin_layer *shared, const int32_t *sources, const sps_thin_row *rows, int count) {
    const sps_thin_layer layer = *shared; /* a copy that no store can alias */
    switch (layer.panel / LANES) {
    case 1: sum_rows(&layer, sources, rows, count, 1); break;
    case 2: sum_rows(&layer, sources, rows, count, 2); break;
    case 3: sum_rows(&layer, sources, rows, count, 3); break;
    case 4: sum_rows(&layer, sources, rows, count, 4); break;
    default: sum_rows(&layer, sources, rows, count, SPS_THIN_VECS); break;
    }
    for (int column = layer.columns; column % SPS_ROW_ALIGN; column += LANES)
        for (int r = 0; r < count; r++)
            vec_store(rows[r].out + column, vec_splat(0));
}
