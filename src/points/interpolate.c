/* Weighted sums of a few rows each. */
#include <string.h>

#include "sparsight/point_operators.h"
#include "tensor/call.h"

enum { BLOCK_VALUES = 1 << 16, AHEAD = 8 };

typedef struct {
    const float *features, *weights;
    const int32_t *indices;
    ptrdiff_t channels, k;
    float *out;
} blend_job;

static void blend_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const blend_job job = *(const blend_job *)context;
    for (int64_t row = first; row < first + count; row++) {
        float *restrict out = memset(job.out + row * job.channels, 0, (size_t)job.channels * sizeof *out);
        for (int64_t i = row * job.k; i < (row + 1) * job.k; i++) {
            if (row + AHEAD < first + count)
                __builtin_prefetch(job.features + SPS_MAX(job.indices[i + AHEAD * job.k], 0) * job.channels);
            if (job.indices[i] < 0)
                continue;
            const float *from = job.features + job.indices[i] * job.channels, weight = job.weights[i];
            for (ptrdiff_t c = 0; c < job.channels; c++)
                out[c] += weight * from[c];
        }
    }
}

static sps_status blend_all(sps_call *call, const sps_tensor *features, const sps_tensor *indices,
                            const sps_tensor *weights) {
    blend_job job;
    SPS_TRY(sps_take(call, "features", features, "points, channels", SPS_F32, &job.features));
    SPS_TRY(sps_take_indices(call, "indices", indices, "queries, k", -1, features->shape.dims[0], &job.indices));
    SPS_TRY(sps_take(call, "weights", weights, "queries, k", SPS_F32, &job.weights));
    job.channels = features->shape.dims[1];
    job.k = indices->shape.dims[1];
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(indices->shape.dims[0], job.channels), &job.out));
    const int block = (int)(BLOCK_VALUES / (job.channels * job.k + 1) + 1);
    sps_parallel_blocks(call->threads, indices->shape.dims[0], block, block, blend_block, &job);
    return SPS_OK;
}

sps_status sps_interpolate(const sps_tensor *features, const sps_tensor *indices, const sps_tensor *weights,
                           int threads, sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, blend_all(call, features, indices, weights));
}
