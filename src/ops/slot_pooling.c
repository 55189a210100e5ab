#include "ops/slot_pooling.h"

#include <math.h>
#include <string.h>

sps_status sps_read_slot_pooling(sps_slot_pooling *pooling, const sps_linear *before, sps_node_source source,
                                 sps_error *err) {
    sps_linear *linear = &pooling->linear;
    source.weight_names = json_object_get(source.settings, "weights");
    *linear = (sps_linear){.groups = 1, .in = before->out, .tap_stride = 1};
    SPS_TRY(sps_json_only_keys(source.settings, "channels taps step weights", err));
    SPS_TRY(sps_json_only_keys(source.weight_names, "weight bias", err));
    SPS_TRY(sps_json_int(source.settings, "channels", 1, SPS_MAX_CHANNELS, &linear->out, err));
    SPS_TRY(sps_json_int(source.settings, "taps", 1, 1024, &linear->taps, err));
    SPS_TRY(sps_json_int(source.settings, "step", 1, 1024, &pooling->step, err));
    sps_dims dims = SPS_DIMS({"out", linear->out}, {"in", linear->in}, {"taps", linear->taps});
    SPS_TRY(sps_node_weight(&source, "weight", &dims, "out, in, 1, taps", &linear->weights, err));
    SPS_TRY(sps_linear_read_bias(linear, &source, err));
    linear->in_stride = linear->taps;
    linear->out_stride = linear->in_stride * linear->in;

    SPS_TRY(SPS_NEW(source.arena, pooling->empty, linear->in, err));
    for (int c = 0; c < linear->in; c++)
        pooling->empty[c] = fmaxf(before->affine.shift[c], 0);
    for (int out = 0; out < linear->out; out++) {
        double sum = linear->affine.shift[out];
        for (ptrdiff_t i = 0; i < linear->out_stride; i++)
            sum += (double)linear->weights[out * linear->out_stride + i] * pooling->empty[i / linear->taps];
        linear->affine.shift[out] = (float)sum;
    }
    return SPS_OK;
}

void sps_pool_slots(const sps_slot_pooling *pooling, const sps_packed_linear *packed, const sps_kernels *kernels,
                    float *const *rows, const int *starts, int count, float *out, float **lists) {
    const ptrdiff_t width = sps_row_width(pooling->linear.out);
    for (int i = 0; i < count; i++)
        memcpy(out + i * width, packed->bias, (size_t)width * sizeof *out);
    for (int tap = 0, listed = 1; tap < packed->taps && listed > 0; tap++) {
        listed = 0;
        for (int i = 0; i < count; i++) {
            if (starts[i] + tap * pooling->step >= starts[i + 1])
                continue;
            float *row = rows[starts[i] + tap * pooling->step];
            for (int c = 0; c < pooling->linear.in; c++)
                row[c] -= pooling->empty[c];
            lists[listed] = row;
            lists[count + listed++] = out + i * width;
        }
        sps_product product = sps_layer_product(packed, tap, (const float *const *)lists, lists + count, listed);
        product.accumulate = true;
        kernels->multiply(&product);
    }
}
