/* Every convolution and dense layer: a product whose input rows are gathered tap by tap. Only rows that are stored make
 * tiles, and a tile passes over the taps that none of its rows has. */
#include "cuda/kernels/maps.h"

enum {
    QUADS = SPS_TILE_WORDS / 4,
    PITCH = SPS_TILE_WORDS + 4, /* so that the eight rows which a warp reads at once lie in different banks */
    PATCH = 32,                 /* each of the four warps has a square of this side */
};

typedef union __attribute__((aligned(16))) {
    float floats[4];
    uint32_t words[4];
} quad;

typedef struct {
    quad in[SPS_TILE][PITCH / 4], weights[SPS_TILE][PITCH / 4];
    const float *sources[SPS_TILE];
} stage;

/* Both precisions spread the sums as tensor cores do: sums[i][j][k] belongs to the row `row + 16 i + 8 (k / 2)` and
 * the column `column + 8 j + k % 2` of the tile. */
typedef struct {
    float sums[2][4][4];
    int row, column;
} share;

DEVICE quad load_input(const float *source, int word, int width, bool in_bf16) {
    const int first = in_bf16 ? 2 * word : word;
    quad loaded = {{0, 0, 0, 0}};
    if (!source || first >= width)
        return loaded;
    loaded = *(const quad *)(source + first);
    if (!in_bf16)
        return loaded;
    const quad both[2] = {loaded, *(const quad *)(source + first + 4)};
    UNROLLED
    for (ptrdiff_t i = 0; i < 4; i++)
        loaded.words[i] = pack_bf16(both[i / 2].floats[i % 2 * 2], both[i / 2].floats[i % 2 * 2 + 1]);
    return loaded;
}

DEVICE void add_floats(const stage *staged, int words, share *own) {
    for (int q = 0; q < words / 4; q++) {
        quad in[4];
        UNROLLED
        for (int i = 0; i < 4; i++)
            in[i] = staged->in[own->row + 8 * i][q];
        UNROLLED
        for (int j = 0; j < 8; j++) {
            const quad weights = staged->weights[own->column + j / 2 * 8 + j % 2][q];
            UNROLLED
            for (int step = 0; step < 16; step++) {
                const int i = step % 4, depth = step / 4;
                float *sum = &own->sums[i / 2][j / 2][i % 2 * 2 + j % 2];
                *sum = fmaf(in[i].floats[depth], weights.floats[depth], *sum);
            }
        }
    }
}

DEVICE void add_bf16(const stage *staged, int words, share *own) {
    const int word = THREAD % 4, column = own->column / PATCH * PATCH + THREAD % SPS_WARP / 4;
    for (int q = 0; q < words / 4; q += 2) {
        UNROLLED
        for (int step = 0; step < 8; step++) {
            const int i = step / 4, j = step % 4;
            const quad *upper = staged->in[own->row + 16 * i] + q, *lower = staged->in[own->row + 16 * i + 8] + q;
            const quad *weights = staged->weights[column + 8 * j] + q;
            const uint32_t a[4] = {upper[0].words[word], lower[0].words[word], upper[1].words[word],
                                   lower[1].words[word]};
            const uint32_t b[2] = {weights[0].words[word], weights[1].words[word]};
            multiply_in_warp(a, b, own->sums[i][j]);
        }
    }
}

DEVICE void add_tap(const sps_job *job, stage *staged, const uint32_t *weights, bool in_bf16, share *own) {
    const int width = input(job, 0)->width, words = in_bf16 ? width / 2 : width;
    for (int first = 0; first < words; first += SPS_TILE_WORDS) {
        for (int at = THREAD; at < SPS_TILE * QUADS; at += SPS_TILE_THREADS) {
            const int line = at / QUADS, q = at % QUADS, word = first + 4 * q;
            staged->in[line][q] = load_input(staged->sources[line], word, width, in_bf16);
            staged->weights[line][q] = *(const quad *)(weights + (ptrdiff_t)line * job->layer.words + word);
        }
        __syncthreads();
        if (in_bf16)
            add_bf16(staged, SPS_MIN(words - first, SPS_TILE_WORDS), own);
        else
            add_floats(staged, SPS_MIN(words - first, SPS_TILE_WORDS), own);
        __syncthreads();
    }
}

DEVICE void multiply(const sps_job *job, bool in_bf16) {
    __shared__ stage staged;
    const sps_value *out = output(job);
    const int rows = sps_row_total(out), across = job->layer.columns / SPS_TILE;
    const int warp = THREAD / SPS_WARP, lane = THREAD % SPS_WARP;
    for (int tile = (int)blockIdx.x; tile < SPS_CEIL_DIV(rows, SPS_TILE) * across; tile += (int)gridDim.x) {
        const int top = tile / across * SPS_TILE, left = tile % across * SPS_TILE;
        share own = {{{{0}}}, warp / 2 * PATCH + lane / 4, warp % 2 * PATCH + lane % 4 * 2};
        for (int tap = 0; tap < job->taps; tap++) {
            float unused = 0;
            const float *source =
                THREAD < SPS_TILE && top + THREAD < rows ? source_of(job, top + THREAD, tap, &unused) : NULL;
            if (THREAD < SPS_TILE)
                staged.sources[THREAD] = source;
            if (__syncthreads_or(source != NULL))
                add_tap(job, &staged,
                        (const uint32_t *)job->layer.weights +
                            ((ptrdiff_t)tap * job->layer.columns + left) * job->layer.words,
                        in_bf16, &own);
        }
        UNROLLED
        for (int at = 0; at < 32; at++) {
            const int i = at / 16, j = at / 4 % 4, k = at % 4;
            const int row = top + own.row + 16 * i + k / 2 * 8, column = left + own.column + 8 * j + k % 2;
            if (row < rows && column < out->width)
                sps_value_row(out, row)[column] = finish_sum(job, row, column, own.sums[i][j][k]);
        }
    }
}

KERNEL(multiply_floats) {
    multiply(&job, false);
}

KERNEL(multiply_bf16) {
    multiply(&job, true);
}
