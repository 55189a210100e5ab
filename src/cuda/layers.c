#include "cuda/layers.h"

#include <stdlib.h>
#include <string.h>

#include "tensor/dtype.h"

sps_status sps_upload_floats(const sps_lowering *at, const float *values, int64_t count, bool in_bf16, void *result) {
    if (!in_bf16)
        return sps_upload(at, values, (size_t)count * sizeof *values, result);
    uint16_t *halves = sps_allocate((size_t)count, sizeof *halves);
    SPS_TRY(SPS_ALLOCATED(halves, at->err));
    sps_cast_row(halves, SPS_BF16, sizeof *halves, values, SPS_F32, sizeof *values, count);
    const sps_status status = sps_upload(at, halves, (size_t)count * sizeof *halves, result);
    free(halves);
    return status;
}

/* With zeros up to whole tiles. */
static sps_status upload_channels(const sps_lowering *at, const float *values, int count, const float **result) {
    float padded[SPS_MAX_CHANNELS] = {0};
    memcpy(padded, values, (size_t)count * sizeof *values);
    return sps_upload_floats(at, padded, SPS_ROUND_UP((int64_t)count, SPS_MOST_TILE_COLUMNS), false, result);
}

static sps_status upload_bias(sps_lowering *at, const sps_linear *linear, int depth) {
    at->job.layer = (sps_device_layer){.in = linear->in, .out = linear->out, .depth = depth, .relu = linear->relu};
    at->job.taps = linear->taps;
    return upload_channels(at, linear->affine.shift, linear->out, &at->job.layer.bias);
}

typedef struct {
    ptrdiff_t tap, in, out, count;
} weight_layout;

static sps_status upload_weights(sps_lowering *at, const sps_linear *linear, weight_layout layout, bool in_bf16) {
    const ptrdiff_t in = linear->in / linear->groups, out = linear->out / linear->groups;
    float *weights = calloc((size_t)layout.count, sizeof *weights);
    SPS_TRY(SPS_ALLOCATED(weights, at->err));
    for (ptrdiff_t tap = 0; tap < linear->taps; tap++) {
        for (int c = 0; c < linear->out; c++) {
            const float *from = linear->weights + c / out * linear->group_stride + tap * linear->tap_stride +
                                c % out * linear->out_stride;
            float *to = weights + tap * layout.tap + c * layout.out + c / out * in * layout.in;
            for (ptrdiff_t i = 0; i < in; i++)
                to[i * layout.in] = from[i * linear->in_stride] * linear->affine.scale[c];
        }
    }
    const sps_status status = sps_upload_floats(at, weights, layout.count, in_bf16, &at->job.layer.weights);
    free(weights);
    return status;
}

sps_status sps_upload_lines(sps_lowering *at, const sps_linear *linear, bool in_bf16, int shortest) {
    const ptrdiff_t width = sps_row_width(linear->in), size = in_bf16 ? 2 : 4;
    const ptrdiff_t line = SPS_ROUND_UP(SPS_MAX(linear->taps * width, shortest), SPS_CHUNK_BYTES / size);
    SPS_TRY(upload_bias(at, linear, (int)(line * size / 16)));
    return upload_weights(
        at, linear, (weight_layout){width, 1, line, SPS_ROUND_UP((ptrdiff_t)linear->out, SPS_MOST_TILE_COLUMNS) * line},
        in_bf16);
}

sps_status sps_upload_encoding(sps_lowering *at, const sps_linear *linear) {
    const ptrdiff_t width = sps_row_width(linear->out), tap = SPS_ROUND_UP((ptrdiff_t)linear->in, 4) * width;
    SPS_TRY(upload_bias(at, linear, (int)width));
    return upload_weights(at, linear, (weight_layout){tap, width, 1, linear->taps * tap}, false);
}

sps_status sps_upload_depthwise(sps_lowering *at, const sps_linear *linear) {
    const float *weights = NULL;
    SPS_TRY(upload_bias(at, linear, 0));
    SPS_TRY(sps_linear_pack_depthwise(linear, &(sps_planner){.arena = &at->program->arena}, &weights, at->err));
    return sps_upload_floats(at, weights, (int64_t)linear->taps * sps_row_width(linear->out), false,
                             &at->job.layer.weights);
}

sps_status sps_upload_affine(sps_lowering *at, sps_affine affine) {
    SPS_TRY(upload_channels(at, affine.scale, at->job.channels, &at->job.layer.scale));
    return upload_channels(at, affine.shift, at->job.channels, &at->job.layer.bias);
}
