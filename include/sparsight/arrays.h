/* What operators on points take and give.
 *
 * They take tensors of any type and strides, and copy only those that are not contiguous float32, int32 indices or
 * int64 splits. A tensor of rank 0 is absent. `threads` = 0 takes all cores, and never changes a result. */
#ifndef SPARSIGHT_ARRAYS_H
#define SPARSIGHT_ARRAYS_H

#include "sparsight/tensor.h"

SPS_BEGIN_DECLS

/* The most rows of an input, and the most neighbours in a result. */
enum { SPS_MAX_ROWS = 1 << 30 };

/* Item i owns the rows [splits[i], splits[i + 1]). Without splits, one item owns them all. */
typedef struct {
    sps_tensor values, splits;
} sps_ragged;

/* Contiguous results, each in a block that is the caller's to free(). After a failure there are none. */
typedef struct {
    int count;
    sps_tensor tensors[4];
} sps_arrays;

SPS_API void sps_arrays_free(sps_arrays *arrays);

SPS_END_DECLS

#endif
