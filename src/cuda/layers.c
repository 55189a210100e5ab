#include "cuda/layers.h"

static void fill_weights(const sps_linear *linear, const sps_device_layer *layer, float *weights, ptrdiff_t depth) {
    const ptrdiff_t in = linear->in / linear->groups, out = linear->out / linear->groups;
    for (ptrdiff_t tap = 0; tap < linear->taps; tap++) {
        for (int c = 0; c < linear->out; c++) {
            const float *from = linear->weights + c / out * linear->group_stride + tap * linear->tap_stride +
                                c % out * linear->out_stride;
            float *to = weights + (tap * layer->columns + c) * depth + c / out * in;
            for (ptrdiff_t i = 0; i < in; i++)
                to[i] = from[i * linear->in_stride] * linear->affine.scale[c];
        }
    }
}

static sps_status upload_weights(sps_lowering *at, const sps_linear *linear, bool in_bf16, sps_arena *temporary) {
    sps_device_layer *layer = &at->job.layer;
    const ptrdiff_t words = (ptrdiff_t)linear->taps * layer->columns * layer->words, per_word = 1 + in_bf16;
    float *weights = NULL;
    void *stored = NULL;
    SPS_TRY(SPS_NEW(temporary, weights, words * per_word, at->err));
    fill_weights(linear, layer, weights, layer->words * per_word);
    if (in_bf16) {
        SPS_TRY(SPS_ALLOCATED(stored = sps_arena_reserve(temporary, (size_t)words, sizeof(uint32_t)), at->err));
        const sps_tensor from = sps_tensor_view(weights, SPS_F32, SPS_SHAPE(2 * words)),
                         to = sps_tensor_view(stored, SPS_BF16, from.shape);
        SPS_TRY(sps_tensor_cast(&to, &from, 1, at->err));
    }
    return sps_upload(at, in_bf16 ? stored : weights, (size_t)words * sizeof(uint32_t), &layer->weights);
}

static sps_status upload_bias(sps_lowering *at, const sps_linear *linear) {
    at->job.layer = (sps_device_layer){.in = linear->in, .out = linear->out, .relu = linear->relu};
    at->job.taps = linear->taps;
    return sps_upload(at, linear->affine.shift, (size_t)sps_row_width(linear->out) * sizeof(float),
                      &at->job.layer.bias);
}

sps_status sps_upload_linear(sps_lowering *at, const sps_linear *linear, bool in_bf16) {
    SPS_TRY(upload_bias(at, linear));
    at->job.layer.columns = SPS_ROUND_UP(linear->out, SPS_TILE);
    at->job.layer.words = SPS_ROUND_UP(sps_row_width(linear->in) / (1 + in_bf16), SPS_TILE_WORDS);
    sps_arena temporary = {0};
    const sps_status status = upload_weights(at, linear, in_bf16, &temporary);
    sps_arena_free(&temporary);
    return status;
}

sps_status sps_upload_depthwise(sps_lowering *at, const sps_linear *linear) {
    const float *weights = NULL;
    SPS_TRY(upload_bias(at, linear));
    SPS_TRY(sps_linear_pack_depthwise(linear, &(sps_planner){.arena = &at->program->arena}, &weights, at->err));
    return sps_upload(at, weights, (size_t)linear->taps * (size_t)sps_row_width(linear->out) * sizeof *weights,
                      &at->job.layer.weights);
}

sps_status sps_upload_affine(sps_lowering *at, sps_affine affine) {
    const size_t bytes = (size_t)at->job.channels * sizeof(float);
    SPS_TRY(sps_upload(at, affine.scale, bytes, &at->job.layer.scale));
    return sps_upload(at, affine.shift, bytes, &at->job.layer.bias);
}
