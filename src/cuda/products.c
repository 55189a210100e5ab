#include "cuda/products.h"

#include <stdlib.h>

#include "cuda/layers.h"
#include "ops/octree/convolution.h"

#define LISTED(arithmetic, rows, columns, blocks) \
    {{SPS_##arithmetic, rows, columns}, sps_cuda_multiply_##arithmetic##_##rows##_##columns},
static const struct {
    sps_tile_kind kind;
    sps_kernel *kernel;
} PRODUCTS[] = {SPS_PRODUCTS(LISTED)};

sps_status sps_upload_product(sps_lowering *at) {
    const sps_linear *projection =
        at->node->op->traits & SPS_LINEAR ? ((const sps_convolution *)at->node->params)->projection : NULL;
    if (projection) {
        SPS_TRY(sps_upload_lines(at, projection, false, SPS_MOST_TILE_COLUMNS));
        at->job.projection = at->job.layer;
    }
    return sps_upload_lines(at, at->node->params, sps_reads_twin(at->program, at->node), 1);
}

static sps_tiling tiling_of(const sps_node *node, sps_map map) {
    if (map == SPS_MAP_ENLARGED)
        return node->at ? SPS_OUTPUTS_BY_TAP : SPS_INPUTS_BY_TAP;
    bool reads_one = map == SPS_MAP_NEIGHBORS;
    for (int slot = 0; reads_one && slot < SPS_SIBLINGS; slot++) {
        const sps_octree_stencil *stencil = &((const sps_octree_convolution *)node->params)->stencil;
        reads_one = stencil->transposed && stencil->stride == 2 && sps_popcount(stencil->reach[slot]) == 1;
    }
    return reads_one ? SPS_OUTPUTS_BY_TAP : SPS_ALL_TAPS;
}

static int tune(const char *name, int value) {
    return getenv(name) ? atoi(getenv(name)) : value;
}

static sps_tile_kind largest_tile(const sps_lowering *at) {
    const sps_arithmetic arithmetic = sps_reads_twin(at->program, at->node)            ? SPS_TENSOR_BF16
                                      : at->program->schedule.precision == SPS_IN_BF16 ? SPS_TENSOR_FLOATS
                                                                                       : SPS_FLOATS;
    if (at->node->at) /* so that its few rows fill the device */
        return (sps_tile_kind){arithmetic, 64, 32};
    if (at->job.projection.weights)
        return (sps_tile_kind){arithmetic, tune("T_ROWS", 64), SPS_MOST_TILE_COLUMNS};
    const int out = at->job.layer.out;
    return (sps_tile_kind){arithmetic, tune("T_ROWS", 64), out <= 32 ? 32 : out <= 64 ? 64 : tune("T_COLS", 64)};
}

sps_status sps_launch_product(sps_lowering *at) {
    const sps_tile_kind largest = largest_tile(at);
    at->step->format = largest.arithmetic == SPS_TENSOR_BF16 ? SPS_IN_BF16 : SPS_IN_FP32;
    at->job.tiling = tiling_of(at->node, at->job.map);
    sps_write_twin_too(at);
    int chosen = 0;
    for (int i = 0; i < SPS_COUNT(PRODUCTS); i++)
        if (PRODUCTS[i].kind.arithmetic == largest.arithmetic && PRODUCTS[i].kind.rows <= largest.rows &&
            PRODUCTS[i].kind.columns <= largest.columns)
            chosen = i;
    SPS_TRY(SPS_CUDA(at->err, cudaFuncSetAttribute, (const void *)PRODUCTS[chosen].kernel,
                     cudaFuncAttributeMaxDynamicSharedMemorySize,
                     sps_tile_bytes(PRODUCTS[chosen].kind, SPS_TAPS_AT_ONCE)));
    return sps_add_launch(at, PRODUCTS[chosen].kernel, SPS_IN_TILES,
                          sps_tile_bytes(PRODUCTS[chosen].kind, at->job.tiling == SPS_ALL_TAPS ? at->job.taps : 1));
}
