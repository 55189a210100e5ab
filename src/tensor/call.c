#include "tensor/call.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/matrix.h"

enum { SMALL_CAST = 1 << 16 };

void sps_arrays_free(sps_arrays *arrays) {
    for (int i = 0; arrays && i < arrays->count; i++)
        free(arrays->tensors[i].data);
    if (arrays)
        arrays->count = 0;
}

sps_status sps_call_begin(sps_call *call) {
    if (call->results)
        call->results->count = 0;
    return sps_resolve_threads(&call->threads, call->err);
}

sps_status sps_call_end(sps_call *call, sps_status status) {
    sps_arena_free(&call->arena);
    if (status != SPS_OK)
        sps_arrays_free(call->results);
    return status;
}

sps_status sps_take(sps_call *call, const char *what, const sps_tensor *tensor, const char *pattern, sps_dtype dtype,
                    void *values) {
    SPS_TRY(sps_check_tensor(&call->dims, what, tensor, pattern, call->err));
    const int64_t count = sps_shape_count(tensor->shape);
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->shape.dims[axis] > SPS_MAX_ROWS)
            return sps_unsupported(call->err, "%s: has %" PRId64 " rows; the limit is %d", what,
                                   tensor->shape.dims[axis], SPS_MAX_ROWS);
    if (sps_dtype_is_integer(dtype) && !sps_dtype_is_integer(tensor->dtype) && count > 0)
        return sps_fail(call->err, SPS_WRONG_TYPE, "%s: got %s, expected whole numbers", what,
                        sps_dtype_name(tensor->dtype));
    void *data = tensor->data;
    if (tensor->dtype != dtype || !sps_tensor_is_contiguous(tensor) || (uintptr_t)data % sps_dtype_size(dtype) ||
        !data) {
        SPS_TRY(SPS_ALLOCATED(data = sps_arena_reserve(&call->arena, (size_t)count, sps_dtype_size(dtype)), call->err));
        const sps_tensor copy = sps_tensor_view(data, dtype, tensor->shape);
        SPS_TRY(sps_tensor_cast(&copy, tensor, count < SMALL_CAST ? 1 : call->threads, call->err));
    }
    memcpy(values, &data, sizeof data);
    return SPS_OK;
}

sps_status sps_take_optional(sps_call *call, const char *what, const sps_tensor *tensor, const char *pattern,
                             const float **values) {
    *values = NULL;
    return sps_is_given(tensor) ? sps_take(call, what, tensor, pattern, SPS_F32, values) : SPS_OK;
}

/* Survey coordinates are the usual case: millions of metres from the origin, and close to each other. */
sps_status sps_take_coordinates(sps_call *call, const char *what, const sps_tensor *tensor, const char *pattern,
                                const float **values) {
    enum { SAMPLED = 256 };
    SPS_TRY(sps_take(call, what, tensor, pattern, SPS_F32, values));
    if (tensor->dtype == SPS_F32 || tensor->shape.rank != 2)
        return SPS_OK;
    const int64_t rows = tensor->shape.dims[0], columns = tensor->shape.dims[1];
    for (int64_t column = 0; column < SPS_MIN(columns, 3); column++) {
        double low = INFINITY, high = -INFINITY, error = 0;
        for (int64_t row = 0; row < rows; row += rows / SAMPLED + 1) {
            sps_tensor one =
                sps_tensor_view(sps_tensor_at(tensor, (int64_t[]){row, column}), tensor->dtype, SPS_SHAPE(1));
            double exact = 0;
            sps_cast_rows(&one, 0, 1, SPS_F64, &exact);
            low = SPS_MIN(exact, low);
            high = SPS_MAX(exact, high);
            const double moved = fabs(exact - (*values)[row * columns + column]);
            error = moved > error && isfinite(moved) ? moved : error;
        }
        if (error > 1e-3 && error > 1e-6 * (high - low))
            return sps_invalid(call->err,
                               "%s: float32 would move coordinates near %.0f by %.2g; subtract an origin first", what,
                               low, error);
    }
    return SPS_OK;
}

SPS_WIDE_VECTORS sps_status sps_require_finite(const sps_call *call, const char *what, const float *values,
                                               int64_t rows, int64_t columns) {
    int is_finite = 1;
    for (int64_t i = 0; i < rows * columns; i++)
        is_finite &= fabsf(values[i]) <= FLT_MAX;
    for (int64_t i = 0; !is_finite; i++)
        if (!isfinite(values[i]))
            return sps_invalid(call->err, "%s: row %" PRId64 " is not finite", what, i / columns);
    return SPS_OK;
}

SPS_WIDE_VECTORS sps_status sps_take_indices(sps_call *call, const char *what, const sps_tensor *tensor,
                                             const char *pattern, int lowest, int64_t end, const int32_t **indices) {
    SPS_TRY(sps_take(call, what, tensor, pattern, SPS_I32, indices));
    const int32_t *values = *indices, last = (int32_t)(end - 1);
    int is_outside = 0;
    for (int64_t i = 0, count = sps_shape_count(tensor->shape); i < count; i++)
        is_outside |= (values[i] < lowest) | (values[i] > last);
    for (; is_outside; values++)
        if (*values < lowest || *values > last)
            return sps_invalid(call->err, "%s: got the index %d, but there are %" PRId64 " rows", what, *values, end);
    return SPS_OK;
}

SPS_WIDE_VECTORS sps_status sps_take_splits(sps_call *call, const char *what, const sps_ragged *ragged,
                                            const char *pattern, sps_splits *splits) {
    const int64_t rows = ragged->values.shape.dims[0];
    sps_tensor given = ragged->splits;
    if (!sps_is_given(&given)) {
        int64_t *whole = NULL;
        SPS_TRY(SPS_NEW(&call->arena, whole, 2, call->err));
        whole[1] = rows;
        given = sps_tensor_view(whole, SPS_I64, SPS_SHAPE(2));
    }
    SPS_TRY(sps_take(call, what, &given, pattern, SPS_I64, &splits->at));
    splits->count = (int)given.shape.dims[0] - 1;
    const uint64_t *at = (const uint64_t *)splits->at;
    uint64_t signs = 0;
    for (int i = 0; i < splits->count; i++)
        signs |= at[i + 1] | (at[i + 1] - at[i]);
    if (signs >> 63 || splits->count < 0 || splits->at[0] != 0 || splits->at[splits->count] != rows)
        return sps_invalid(call->err, "%s: must rise from 0 to %" PRId64 ", the number of rows", what, rows);
    return SPS_OK;
}

int sps_item_of(sps_splits splits, int64_t row) {
    int low = 0;
    for (int high = splits.count - 1; low < high;) {
        const int middle = low + (high - low) / 2;
        if (splits.at[middle + 1] <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sps_status sps_give(sps_call *call, sps_dtype dtype, sps_shape shape, void *values) {
    const int64_t count = sps_shape_count(shape), most = INT64_C(1) << 36;
    if (count < 0 || count > most / (int64_t)sps_dtype_size(dtype))
        return sps_unsupported(call->err, "the result would pass the limit of %d GiB", (int)(most >> 30));
    void *data = sps_allocate((size_t)count, sps_dtype_size(dtype));
    SPS_TRY(SPS_ALLOCATED(data, call->err));
    call->results->tensors[call->results->count++] = sps_tensor_view(data, dtype, shape);
    memcpy(values, &data, sizeof data);
    return SPS_OK;
}
