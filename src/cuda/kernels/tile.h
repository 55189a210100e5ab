/* A tile's sums, and how a chunk in shared memory is added to them. */
#ifndef SPS_CUDA_KERNELS_TILE_H
#define SPS_CUDA_KERNELS_TILE_H

#include "cuda/kernels/quads.h"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "cuda/kernels/warp_groups.h"
#endif

enum { QUADS = SPS_CHUNK_BYTES / sizeof(quad) };

/* A stage has a line for each of the tile's rows, and then one of weights for each column. A line's quads are shuffled
 * by its number, so that eight lines' quads of one depth lie in different banks. */
typedef quad line[QUADS];

DEVICE quad *quad_in(line *stage, int number, int depth) {
    return &stage[number][depth ^ number % QUADS];
}

/* A thread has four channels of each of some rows and some groups of columns. */
DEVICE int own_rows(sps_tile_kind kind) {
    return kind.arithmetic == SPS_FLOATS ? 4 : 2;
}

DEVICE int group_width(sps_tile_kind kind) {
    return kind.arithmetic == SPS_FLOATS ? 32 : 16;
}

DEVICE int own_row(sps_tile_kind kind, int i) {
    return kind.arithmetic == SPS_FLOATS ? THREAD / 8 + 16 * i : THREAD / SPS_WARP * 16 + 8 * i + LANE / 4;
}

DEVICE int own_channel(sps_tile_kind kind, int group) {
    return group * group_width(kind) + THREAD % (group_width(kind) / 4) * 4;
}

/* Tensor cores give a thread two columns of each eight. */
DEVICE float *own_sum(sps_tile_kind kind, float *sums, int i, int group, int k) {
    return &sums[kind.arithmetic == SPS_FLOATS ? (i * kind.columns / 32 + group) * 4 + k
                                               : group * 8 + k / 2 * 4 + i * 2 + k % 2];
}

/* Weights are staged in the order that makes those columns four channels in a row. */
DEVICE int channel_of_line(sps_tile_kind kind, int number) {
    return kind.arithmetic == SPS_FLOATS ? number / 32 * 32 + number % 8 * 4 + number % 32 / 8
                                         : number / 16 * 16 + number % 8 / 2 * 4 + number % 16 / 8 * 2 + number % 2;
}

DEVICE void add_floats(sps_tile_kind kind, line *stage, float *sums) {
    UNROLLED_BY_2
    for (int depth = 0; depth < QUADS; depth++) {
        quad in[4];
        EACH_OF_FOUR (i)
            in[i] = *quad_in(stage, own_row(kind, i), depth);
        UNROLLED
        for (int column = 0; column < kind.columns / 8; column++) {
            const quad weights = *quad_in(stage, SPS_TILE_ROWS + 8 * column + THREAD % 8, depth);
            EACH_OF_FOUR (k) {
                EACH_OF_FOUR (i) {
                    float *sum = own_sum(kind, sums, i, column / 4, column % 4);
                    *sum = fmaf(in[i].floats[k], weights.floats[k], *sum);
                }
            }
        }
    }
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
DEVICE void start_on_tensor_cores(sps_tile_kind kind, line *stage, float *sums) {
    open_products();
    UNROLLED
    for (int depth = 0; depth < QUADS; depth += 2)
        start_product(kind.arithmetic == SPS_TENSOR_BF16, kind.columns, describe_lines(stage) + depth,
                      describe_lines(stage + SPS_TILE_ROWS) + depth, sums);
    close_products();
}
#else
#define show_copies() (void)0
#define await_products(sums, count) (void)(sums)

DEVICE void start_on_tensor_cores(sps_tile_kind kind, line *stage, float *sums) {
    UNROLLED
    for (int depth = 0; depth < QUADS; depth += 2) {
        uint32_t in[4], weights[4];
        load_in_warp(quad_in(stage, THREAD / SPS_WARP * 16 + LANE % 16, depth + LANE / 16), in);
        UNROLLED
        for (int group = 0; group < kind.columns / 16; group++) {
            load_in_warp(quad_in(stage, SPS_TILE_ROWS + 16 * group + LANE / 16 * 8 + LANE % 8, depth + LANE / 8 % 2),
                         weights);
            multiply_in_warp(kind.arithmetic == SPS_TENSOR_BF16, in, weights, own_sum(kind, sums, 0, group, 0));
            multiply_in_warp(kind.arithmetic == SPS_TENSOR_BF16, in, weights + 2, own_sum(kind, sums, 0, group, 2));
        }
    }
}
#endif

/* For all threads, once their own copies have arrived. The sums and the stage are in use until finish_chunk. */
DEVICE void start_chunk(sps_tile_kind kind, line *stage, float *sums) {
    if (kind.arithmetic != SPS_FLOATS)
        show_copies();
    __syncthreads();
    if (kind.arithmetic != SPS_FLOATS)
        start_on_tensor_cores(kind, stage, sums);
}

DEVICE void finish_chunk(sps_tile_kind kind, line *stage, float *sums) {
    if (kind.arithmetic == SPS_FLOATS)
        add_floats(kind, stage, sums);
    else
        await_products(sums, SPS_TILE_ROWS * kind.columns / SPS_TILE_THREADS);
}

#endif
