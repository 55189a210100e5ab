#include "cuda/products.h"

#include "cuda/layers.h"
#include "ops/octree/convolution.h"

#define LISTED(arithmetic, columns, blocks) {{SPS_##arithmetic, columns}, sps_cuda_multiply_##arithmetic##_##columns},
static const struct {
    sps_tile_kind kind;
    sps_kernel *kernel;
} PRODUCTS[] = {SPS_PRODUCTS(LISTED)};

sps_status sps_upload_product(sps_lowering *at) {
    const sps_linear *projection = ((const sps_convolution *)at->node->params)->projection;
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

/* Narrow tiles let few rows fill the device. Wide ones gather fewer times, which is dear in three dimensions. */
static int most_columns(const sps_lowering *at) {
    const int out = at->job.layer.out;
    if (at->job.projection.weights)
        return SPS_MOST_TILE_COLUMNS;
    if (at->node->at || out <= 32)
        return 32;
    return out <= 64 || at->node->type.kind == SPS_VALUE_GRID ? 64 : SPS_MOST_TILE_COLUMNS;
}

sps_status sps_launch_product(sps_lowering *at) {
    const sps_arithmetic arithmetic = sps_reads_twin(at->program, at->node)            ? SPS_TENSOR_BF16
                                      : at->program->schedule.precision == SPS_IN_BF16 ? SPS_TENSOR_FLOATS
                                                                                       : SPS_FLOATS;
    at->step->format = arithmetic == SPS_TENSOR_BF16 ? SPS_IN_BF16 : SPS_IN_FP32;
    at->job.tiling = tiling_of(at->node, at->job.map);
    sps_write_twin_too(at);
    int chosen = 0;
    for (int i = 0; i < SPS_COUNT(PRODUCTS); i++)
        if (PRODUCTS[i].kind.arithmetic == arithmetic && PRODUCTS[i].kind.columns <= most_columns(at))
            chosen = i;
    const sps_tile_kind kind = PRODUCTS[chosen].kind;
    SPS_TRY(SPS_CUDA(at->err, cudaFuncSetAttribute, (const void *)PRODUCTS[chosen].kernel,
                     cudaFuncAttributeMaxDynamicSharedMemorySize, sps_tile_bytes(kind, SPS_TAPS_AT_ONCE)));
    return sps_add_launch(at, PRODUCTS[chosen].kernel, SPS_IN_TILES,
                          sps_tile_bytes(kind, at->job.tiling == SPS_ALL_TAPS ? at->job.taps : 1));
}
