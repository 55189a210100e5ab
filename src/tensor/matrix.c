#include "tensor/matrix.h"

#include "tensor/dtype.h"

void sps_cast_rows(const sps_tensor *tensor, int64_t first, int count, sps_dtype dtype, void *to) {
    const ptrdiff_t size = (ptrdiff_t)sps_dtype_size(dtype),
                    columns = tensor->shape.rank > 1 ? tensor->shape.dims[1] : 1;
    const char *from = (const char *)tensor->data + first * tensor->strides[0];
    if (columns > 1 && tensor->strides[0] == columns * tensor->strides[1]) {
        sps_cast_row(to, dtype, size, from, tensor->dtype, tensor->strides[1], count * columns);
        return;
    }
    for (ptrdiff_t column = 0; column < columns; column++)
        sps_cast_row((char *)to + column * size, dtype, columns * size, from + column * tensor->strides[1],
                     tensor->dtype, tensor->strides[0], count);
}

sps_status sps_check_tensor(sps_dims *dims, const char *what, const sps_tensor *tensor, const char *pattern,
                            sps_error *err) {
    SPS_TRY(sps_check_shape(dims, what, tensor->shape, pattern, err));
    const int64_t count = sps_shape_count(tensor->shape);
    if (!sps_dtype_size(tensor->dtype) || count < 0 || (!tensor->data && count > 0))
        return sps_invalid(err, "%s: lacks a valid type, shape or data", what);
    return SPS_OK;
}
