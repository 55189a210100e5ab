/* Converting strided runs of elements between types. */
#ifndef SPS_TENSOR_DTYPE_H
#define SPS_TENSOR_DTYPE_H

#include "sparsight/tensor.h"

/* Elements need not be aligned. Rounding is that of sps_tensor_cast. */
void sps_cast_row(void *to, sps_dtype to_type, ptrdiff_t to_stride, const void *from, sps_dtype from_type,
                  ptrdiff_t from_stride, int64_t count);

#endif
