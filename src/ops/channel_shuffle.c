/* The public channel shuffle, on tensors. Within a graph a shuffle is part of pick_channels, or of a layer's weights.
 */
#include "base/parallel.h"
#include "kernels/dispatch.h"
#include "sparsight/operators.h"
#include "tensor/matrix.h"

enum { BLOCK_BYTES = 1 << 17 };

typedef struct {
    const sps_tensor *to, *from;
    const sps_kernels *kernels;
    int groups, channels;
} shuffle_job;

static void shuffle_cells(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const shuffle_job *job = context;
    const size_t element = sps_dtype_size(job->from->dtype), offset = (size_t)first * (size_t)job->channels * element;
    job->kernels->interleave((char *)job->to->data + offset, (const char *)job->from->data + offset, count, job->groups,
                             job->channels / job->groups, element);
}

/* The channel axis as two: the group, and the position within it. */
static sps_tensor split_channels(const sps_tensor *tensor, int axis, int groups, bool is_interleaved) {
    sps_tensor view = {tensor->data, tensor->dtype, .shape.rank = 5};
    for (int i = 0; i < view.shape.rank; i++) {
        view.shape.dims[i] = tensor->shape.dims[i - (i > axis)];
        view.strides[i] = tensor->strides[i - (i > axis)];
    }
    view.shape.dims[axis] = groups;
    view.shape.dims[axis + 1] /= groups;
    view.strides[axis + is_interleaved] *= is_interleaved ? groups : view.shape.dims[axis + 1];
    return view;
}

sps_status sps_channel_shuffle(const sps_tensor *to, const sps_tensor *from, int groups, int threads, sps_error *err) {
    sps_dims dims = {0};
    SPS_TRY(sps_check_tensor(&dims, "from", from, "a, b, c, d", err));
    SPS_TRY(sps_check_tensor(&dims, "to", to, "a, b, c, d", err));
    const int axis = sps_tensor_axis(from, SPS_AXIS_CHANNEL);
    if (axis < 0 || to->layout != from->layout || to->dtype != from->dtype)
        return sps_invalid(err, "expected both tensors in NCHW or both in NHWC, and of one type");
    const int64_t channels = from->shape.dims[axis], bytes = channels * (int64_t)sps_dtype_size(from->dtype);
    if (groups < 1 || groups > channels || channels % groups != 0 || channels > INT32_MAX)
        return sps_invalid(err, "groups: got %d, expected a divisor of the %lld channels", groups, (long long)channels);
    if (to->data == from->data && sps_shape_count(from->shape) > 0)
        return sps_invalid(err, "cannot shuffle a tensor onto itself");
    if (groups == 1 || groups == channels)
        return sps_tensor_copy(to, from, threads, err);
    if (from->layout == SPS_NHWC && sps_tensor_is_contiguous(from) && sps_tensor_is_contiguous(to)) {
        shuffle_job job = {to, from, NULL, groups, (int)channels};
        const int block = (int)SPS_CEIL_DIV(BLOCK_BYTES, bytes);
        SPS_TRY(sps_resolve_threads(&threads, err));
        const sps_isa *isa = NULL;
        SPS_TRY(sps_isa_choose(NULL, &isa, err));
        job.kernels = isa->floats;
        sps_parallel_blocks(threads, sps_shape_count(from->shape) / channels, block, block, shuffle_cells, &job);
        return SPS_OK;
    }
    const sps_tensor to_view = split_channels(to, axis, groups, true),
                     from_view = split_channels(from, axis, groups, false);
    return sps_tensor_copy(&to_view, &from_view, threads, err);
}
