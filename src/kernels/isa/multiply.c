/* The dense product: a register tile of rows times one panel of weights. */
#include "kernels/isa/vec.h"

/* `rows` and `vecs` are constants at each call, so the sums live in registers. */
INLINE void multiply_tile(const sps_product *product, int first, int column, const float *panel, const char *ahead,
                          ptrdiff_t ahead_step, int rows, int vecs) {
    const float *in[TILE_ROWS];
    vec sums[TILE_ROWS][TILE_VECS];
    UNROLL
    for (int r = 0; r < rows; r++) {
        in[r] = product->in[first + r] + product->in_offset;
        load_start(sums[r], vecs, product, product->out[first + r] + product->out_offset + column, column, false);
    }
    const ptrdiff_t depth = product->weights.depth;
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
                sums[r][v] = vec_fma(value, weights[v], sums[r][v]);
        }
    }
    UNROLL
    for (int r = 0; r < rows; r++)
        store_sums(product->out[first + r] + product->out_offset + column, sums[r], vecs, product->relu);
}

INLINE void multiply_panel(const sps_product *product, int column, int vecs) {
    const ptrdiff_t depth = sps_row_width(product->weights.depth);
    const float *panel = product->weights.data + column * depth;
    /* Weights come from far caches or memory. The tiles share out the prefetching of the panel that follows. */
    const int tiles = SPS_CEIL_DIV(product->rows, TILE_ROWS);
    const ptrdiff_t step = SPS_MIN(SPS_CEIL_DIV(PANEL * (int)sizeof(float), tiles), 64);
    const char *ahead = (const char *)(panel + PANEL * depth);
    int first = 0;
    for (int left = tiles; left > 0; left--, ahead += step * depth) {
        /* Tiles of near-equal height: a last tile of one or two rows would wait on its own sums. */
        const int rows =
            product->rows - first > (TILE_ROWS - 1) * left ? TILE_ROWS : SPS_CEIL_DIV(product->rows - first, left);
        if (column == 0)
            prefetch_inputs(product, first + rows, TILE_ROWS);
        switch (rows) {
        case 1: multiply_tile(product, first, column, panel, ahead, step, 1, vecs); break;
        case 2: multiply_tile(product, first, column, panel, ahead, step, 2, vecs); break;
        case 3: multiply_tile(product, first, column, panel, ahead, step, 3, vecs); break;
        case 4: multiply_tile(product, first, column, panel, ahead, step, SPS_MIN(4, TILE_ROWS), vecs); break;
        case 5: multiply_tile(product, first, column, panel, ahead, step, SPS_MIN(5, TILE_ROWS), vecs); break;
        default: multiply_tile(product, first, column, panel, ahead, step, TILE_ROWS, vecs); break;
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
