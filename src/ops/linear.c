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

sps_status sps_linear_read_survey(sps_linear *linear, const json_t *calibration, const sps_weights *weights,
                                  sps_error *err) {
    sps_input_survey *survey = &linear->survey;
    SPS_TRY(sps_json_only_keys(calibration, "range density int8", err));
    SPS_TRY(sps_json_number(calibration, "density", 0, 1, &survey->density, err));
    SPS_TRY(sps_json_bool(calibration, "int8", &survey->allows_int8, err));
    SPS_TRY(sps_node_weight(&(sps_node_source){NULL, calibration, weights}, "range", &SPS_DIMS({"in", linear->in}),
                            "in", &survey->range, err));
    for (int c = 0; c < linear->in; c++)
        if (survey->range[c] < 0)
            return sps_invalid(err, "channel %d has the range %g, expected none below zero", c, survey->range[c]);
    return SPS_OK;
}

void sps_linear_fold(sps_linear *linear, sps_affine next) {
    for (int c = 0; c < linear->out; c++) {
        linear->affine.scale[c] *= next.scale[c];
        linear->affine.shift[c] = fmaf(linear->affine.shift[c], next.scale[c], next.shift[c]);
    }
}

sps_status sps_linear_move_depthwise(sps_linear *linear, const int *places, sps_arena *arena, sps_error *err) {
    const sps_linear old = *linear;
    float *weights = NULL;
    SPS_TRY(SPS_NEW(arena, weights, old.taps * old.out, err));
    SPS_TRY(new_affine(&linear->affine, old.out, arena, err));
    for (int c = 0; c < old.out; c++) {
        linear->affine.scale[places[c]] = old.affine.scale[c];
        linear->affine.shift[places[c]] = old.affine.shift[c];
        for (int tap = 0; tap < old.taps; tap++)
            weights[tap * old.tap_stride + places[c] * old.out_stride] =
                old.weights[tap * old.tap_stride + c * old.out_stride];
    }
    linear->weights = weights;
    return SPS_OK;
}

typedef struct {
    const sps_linear *linear;
    const sps_kernels *kernels;
    const sps_packed_linear *part;
    float *data;
    int first_group, end_group;
} pack_job;

static void pack_tap(void *context, int64_t tap, int worker) {
    (void)worker;
    const pack_job *job = context;
    const sps_linear *linear = job->linear;
    const int in = linear->in / linear->groups, out = linear->out / linear->groups;
    float *packed = memset(job->data + tap * job->part->tap_size, 0, (size_t)job->part->tap_size * sizeof *packed);
    for (int group = job->first_group; group < job->end_group; group++) {
        const sps_matrix matrix = {linear->weights + group * linear->group_stride + tap * linear->tap_stride,
                                   linear->affine.scale + (ptrdiff_t)group * out,
                                   linear->in_stride,
                                   linear->out_stride,
                                   in,
                                   out};
        sps_pack(job->kernels, packed, job->part->first.depth, group * in - job->part->in_offset,
                 group * out - job->part->out_offset, &matrix);
    }
}

/* Kernels work on aligned spans, so narrow groups share a part, with zeros between them. */
sps_status sps_linear_pack(const sps_linear *linear, const sps_planner *planner, sps_packed_linear *packed,
                           sps_error *err) {
    const int in = linear->in / linear->groups, out = linear->out / linear->groups;
    for (int first = 0, end = 1;; first = end++) {
        while (end < linear->groups && end * out % SPS_ROW_ALIGN != 0)
            end++;
        const int in_offset = first * in - first * in % SPS_ROW_ALIGN;
        const int depth = end * in - in_offset, width = sps_row_width((end - first) * out);
        const ptrdiff_t tap_size = sps_packed_size(planner->kernels, depth, width);
        pack_job job = {linear, planner->kernels, packed, NULL, first, end};
        SPS_TRY(SPS_RESERVE(planner->arena, job.data, linear->taps * tap_size, err));
        *packed = (sps_packed_linear){{job.data, depth, width},
                                      tap_size,
                                      linear->taps,
                                      linear->affine.shift,
                                      linear->relu,
                                      in_offset,
                                      first * out};
        sps_parallel_for(planner->threads, linear->taps, pack_tap, &job);
        if (end == linear->groups)
            return SPS_OK;
        sps_packed_linear *next = NULL;
        SPS_TRY(SPS_NEW(planner->arena, next, 1, err));
        packed->next = next;
        packed = next;
    }
}

sps_status sps_linear_pack_depthwise(const sps_linear *linear, const sps_planner *planner, const float **weights,
                                     sps_error *err) {
    const ptrdiff_t width = sps_row_width(linear->out);
    float *rows = NULL;
    SPS_TRY(SPS_NEW(planner->arena, rows, linear->taps * width, err));
    for (ptrdiff_t tap = 0; tap < linear->taps; tap++)
        for (int c = 0; c < linear->out; c++)
            rows[tap * width + c] =
                linear->weights[tap * linear->tap_stride + c * linear->out_stride] * linear->affine.scale[c];
    *weights = rows;
    return SPS_OK;
}
