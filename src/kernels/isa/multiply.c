/* The dense product: a register tile of rows times one panel of weights. */
#include "kernels/isa/product.h"

#ifdef ROW_PAIRS
#include "kernels/narrow/row_pairs.h"
#else
INLINE void add_products(vec_sum sums[][TILE_VECS], const float *const *in, const float *panel, ptrdiff_t depth,
                         const char *ahead, ptrdiff_t ahead_step, int rows, int vecs) {
    for (ptrdiff_t k = 0; k < depth; k++, panel += PANEL, ahead += ahead_step) {
        vec weights[TILE_VECS];
        __builtin_prefetch(ahead, 0, 2);
        UNROLL
        for (ptrdiff_t v = 0; v < vecs; v++)
            weights[v] = vec_load(panel + v * LANES);
        UNROLL
        for (int r = 0; r < rows; r++) {
            const vec value = vec_splat(in[r][k]);
            UNROLL
            for (int v = 0; v < vecs; v++)
                sums[r][v] = vec_dot(value, weights[v], sums[r][v]);
        }
    }
}
#endif

/* `rows` and `vecs` are constants at each call, so the sums live in registers. */
INLINE void multiply_tile(const sps_product *product, int first, int column, const float *panel, const char *ahead,
                          ptrdiff_t ahead_step, int rows, int vecs) {
    const float *in[PRODUCT_ROWS];
    vec_sum sums[PRODUCT_ROWS][TILE_VECS];
    UNROLL
    for (int r = 0; r < rows; r++) {
        in[r] = product->in[first + r] + product->in_offset;
        begin_sums(sums[r], vecs, product, product->out[first + r] + product->out_offset + column, column, false);
    }
    add_products(sums, in, panel, product->weights.depth, ahead, ahead_step, rows, vecs);
    UNROLL
    for (int r = 0; r < rows; r++)
        end_sums(sums[r], vecs, product, in[r], product->out[first + r] + product->out_offset + column, column,
                 product->relu);
}

INLINE void multiply_panel(const sps_product *product, int column, int vecs) {
    const ptrdiff_t depth = sps_row_width(product->weights.depth);
    const float *panel = product->weights.data + column * depth;
    /* Weights come from far caches or memory. The tiles share out the prefetching of the panel that follows. */
    const int tiles = SPS_CEIL_DIV(product->rows, PRODUCT_ROWS);
    const ptrdiff_t step = SPS_MIN(SPS_CEIL_DIV(PANEL * (int)sizeof(float), tiles), 64);
    const char *ahead = (const char *)(panel + PANEL * depth);
    int first = 0;
    for (int left = tiles; left > 0; left--, ahead += step * depth) {
        /* Tiles of near-equal height: a last tile of one or two rows would wait on its own sums. */
        const int rows = product->rows - first > (PRODUCT_ROWS - 1) * left ? PRODUCT_ROWS
                                                                           : SPS_CEIL_DIV(product->rows - first, left);
        if (column == 0)
            prefetch_inputs(product, first + rows, PRODUCT_ROWS);
        switch (rows) {
        case 1: multiply_tile(product, first, column, panel, ahead, step, 1, vecs); break;
        case 2: multiply_tile(product, first, column, panel, ahead, step, 2, vecs); break;
        case 3: multiply_tile(product, first, column, panel, ahead, step, 3, vecs); break;
        case 4: multiply_tile(product, first, column, panel, ahead, step, SPS_MIN(4, PRODUCT_ROWS), vecs); break;
        case 5: multiply_tile(product, first, column, panel, ahead, step, SPS_MIN(5, PRODUCT_ROWS), vecs); break;
        default: multiply_tile(product, first, column, panel, ahead, step, PRODUCT_ROWS, vecs); break;
        }
        first += rows;
    }
}

void KERNEL(multiply)(const sps_product *shared) {
    const sps_product product = *shared; /* a copy that no store can alias */
    for (int column = 0; product.rows > 0 && column < product.weights.width; column += PANEL) {
        const int vecs = (product.weights.width - column) / LANES;
        if (vecs >= TILE_VECS || (int)PANEL <= SPS_ROW_ALIGN)
            multiply_panel(&product, column, TILE_VECS);
        else if (vecs == 3)
            multiply_panel(&product, column, SPS_MIN(3, TILE_VECS));
        else if (vecs == 2)
            multiply_panel(&product, column, 2);
        else
            multiply_panel(&product, column, 1);
    }
}
