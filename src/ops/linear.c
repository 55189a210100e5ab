#include "ops/linear.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"

static sps_status new_affine(sps_affine *affine, int channels, sps_arena *arena, sps_error *err) {
    SPS_TRY(SPS_NEW(arena, affine->scale, sps_row_width(channels), err));
    return SPS_NEW(arena, affine->shift, sps_row_width(channels), err);
}

sps_status sps_read_norm(const sps_node_source *source, int channels, sps_affine *norm, sps_error *err) {
    sps_dims dims = SPS_DIMS({"channels", channels});
    const float *scale = NULL, *shift = NULL, *mean = NULL, *variance = NULL;
    double epsilon = 0;
    SPS_TRY(sps_json_number(source->settings, "epsilon", 0, 1, &epsilon, err));
    SPS_TRY(sps_node_weight(source, "norm_scale", &dims, "channels", &scale, err));
    SPS_TRY(sps_node_weight(source, "norm_shift", &dims, "channels", &shift, err));
    SPS_TRY(sps_node_weight(source, "norm_mean", &dims, "channels", &mean, err));
    SPS_TRY(sps_node_weight(source, "norm_variance", &dims, "channels", &variance, err));
    SPS_TRY(new_affine(norm, channels, source->arena, err));
    for (int c = 0; c < channels; c++) {
        if (variance[c] + epsilon <= 0)
            return sps_invalid(err, "channel %d has the variance %g, expected a positive one", c, variance[c]);
        const double factor = scale[c] / sqrt(variance[c] + epsilon);
        norm->scale[c] = (float)factor;
        norm->shift[c] = (float)(shift[c] - mean[c] * factor);
    }
    return SPS_OK;
}

sps_status sps_linear_read_bias(sps_linear *linear, const sps_node_source *source, sps_error *err) {
    const float *bias = NULL;
    if (json_object_get(source->weight_names, "bias"))
        SPS_TRY(sps_node_weight(source, "bias", &SPS_DIMS({"out", linear->out}), "out", &bias, err));
    SPS_TRY(new_affine(&linear->affine, linear->out, source->arena, err));
    for (int c = 0; c < linear->out; c++) {
        linear->affine.scale[c] = 1;
        linear->affine.shift[c] = bias ? bias[c] : 0;
    }
    return SPS_OK;
}

void sps_linear_fold(sps_linear *linear, sps_affine next) {
    for (int c = 0; c < linear->out; c++) {
        linear->affine.scale[c] *= next.scale[c];
        linear->affine.shift[c] = fmaf(linear->affine.shift[c], next.scale[c], next.shift[c]);
    }
}

typedef struct {
    const sps_linear *linear;
    const sps_kernels *kernels;
    float *data;
    ptrdiff_t tap_size;
} pack_job;

static void pack_tap(void *context, int64_t tap, int worker) {
    (void)worker;
    const pack_job *job = context;
    const sps_linear *linear = job->linear;
    sps_pack(job->kernels, job->data + tap * job->tap_size, linear->weights + tap, linear->in_stride,
             linear->out_stride, linear->in, linear->out, linear->affine.scale);
}

sps_status sps_linear_pack(const sps_linear *linear, const sps_planner *planner, sps_packed_linear *packed,
                           sps_error *err) {
    const int width = sps_row_width(linear->out);
    pack_job job = {linear, planner->kernels, NULL, sps_packed_size(planner->kernels, linear->in, width)};
    SPS_TRY(SPS_RESERVE(planner->arena, job.data, linear->taps * job.tap_size, err));
    sps_parallel_for(planner->threads, linear->taps, pack_tap, &job);
    *packed = (sps_packed_linear){
        {job.data, linear->in, width}, job.tap_size, linear->taps, linear->affine.shift, linear->relu};
    return SPS_OK;
}
