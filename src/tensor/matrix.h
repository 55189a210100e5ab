/* Reading a caller's tensor row by row. */
#ifndef SPS_TENSOR_MATRIX_H
#define SPS_TENSOR_MATRIX_H

#include "base/error.h"
#include "sparsight/tensor.h"

/* Checks its shape against a pattern, and that it has a type and data. */
sps_status sps_check_tensor(sps_dims *dims, const char *what, const sps_tensor *tensor, const char *pattern,
                            sps_error *err);
/* Rows [first, first + count) of a tensor of rank 1 or 2, without gaps. */
void sps_cast_rows(const sps_tensor *tensor, int64_t first, int count, sps_dtype dtype, void *to);

#endif
