/* Views and coordinates. */
#include "sparsight/tensor.h"

#include <inttypes.h>

#include "base/error.h"

static bool has_valid_rank(sps_shape shape) {
    return shape.rank >= 0 && shape.rank <= SPS_MAX_RANK;
}

int64_t sps_shape_count(sps_shape shape) {
    if (!has_valid_rank(shape))
        return SPS_UNKNOWN;
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] < 0 || __builtin_mul_overflow(count, shape.dims[axis], &count))
            return SPS_UNKNOWN;
    return count;
}

sps_tensor sps_tensor_view(void *data, sps_dtype dtype, sps_shape shape) {
    sps_tensor tensor = {.data = data, .dtype = dtype, .shape = shape};
    size_t stride = sps_dtype_size(dtype);
    for (int axis = has_valid_rank(shape) ? shape.rank - 1 : -1; axis >= 0; axis--) {
        tensor.strides[axis] = (ptrdiff_t)stride;
        stride *= (size_t)shape.dims[axis];
    }
    return tensor;
}

bool sps_tensor_is_contiguous(const sps_tensor *tensor) {
    const int64_t count = sps_shape_count(tensor->shape);
    const sps_tensor dense = sps_tensor_view(NULL, tensor->dtype, tensor->shape);
    for (int axis = 0; count > 0 && axis < dense.shape.rank; axis++)
        if (dense.shape.dims[axis] > 1 && dense.strides[axis] != tensor->strides[axis])
            return false;
    return count != SPS_UNKNOWN;
}

int sps_tensor_axis(const sps_tensor *tensor, sps_axis axis) {
    static const int IN_NHWC[] = {
        [SPS_AXIS_BATCH] = 0, [SPS_AXIS_HEIGHT] = 1, [SPS_AXIS_WIDTH] = 2, [SPS_AXIS_CHANNEL] = 3};
    if (tensor->shape.rank != 4 || (unsigned)axis > SPS_AXIS_WIDTH)
        return -1;
    return tensor->layout == SPS_NCHW ? (int)axis : tensor->layout == SPS_NHWC ? IN_NHWC[axis] : -1;
}

void *sps_tensor_at(const sps_tensor *tensor, const int64_t *coords) {
    char *address = tensor->data;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        address += coords[axis] * tensor->strides[axis];
    return address;
}

bool sps_index_to_coords(sps_shape shape, int64_t index, int64_t *coords) {
    if (index < 0 || index >= sps_shape_count(shape))
        return false;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        coords[axis] = index % shape.dims[axis];
        index /= shape.dims[axis];
    }
    return true;
}

int64_t sps_coords_to_index(sps_shape shape, const int64_t *coords) {
    if (sps_shape_count(shape) <= 0)
        return -1;
    int64_t index = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (coords[axis] < 0 || coords[axis] >= shape.dims[axis])
            return -1;
        index = index * shape.dims[axis] + coords[axis];
    }
    return index;
}

sps_status sps_tensor_slice(const sps_tensor *tensor, int axis, int64_t start, int64_t end, int64_t step,
                            sps_tensor *view, sps_error *err) {
    if (!has_valid_rank(tensor->shape) || axis < 0 || axis >= tensor->shape.rank)
        return sps_invalid(err, "slice: no axis %d in a tensor of rank %d", axis, tensor->shape.rank);
    if (start < 0 || start > end || end > tensor->shape.dims[axis] || step < 1)
        return sps_invalid(err, "slice: %" PRId64 ":%" PRId64 ":%" PRId64 " does not fit an axis of %" PRId64, start,
                           end, step, tensor->shape.dims[axis]);
    *view = *tensor;
    view->shape.dims[axis] = start == end ? 0 : (end - start - 1) / step + 1;
    if (start < end)
        view->data = (char *)view->data + start * view->strides[axis];
    if (view->shape.dims[axis] > 1)
        view->strides[axis] *= step;
    return SPS_OK;
}

sps_status sps_tensor_transpose(const sps_tensor *tensor, const int *order, sps_tensor *view, sps_error *err) {
    SPS_TRY(sps_check_shape(NULL, "tensor", tensor->shape, "...", err));
    sps_tensor moved = {.data = tensor->data, .dtype = tensor->dtype, .shape = tensor->shape};
    unsigned seen = 0;
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        if (order[axis] < 0 || order[axis] >= tensor->shape.rank || seen >> order[axis] & 1)
            return sps_invalid(err, "order: got axis %d at position %d, expected each of 0 to %d once", order[axis],
                               axis, tensor->shape.rank - 1);
        seen |= 1U << order[axis];
        moved.shape.dims[axis] = tensor->shape.dims[order[axis]];
        moved.strides[axis] = tensor->strides[order[axis]];
    }
    *view = moved;
    return SPS_OK;
}
