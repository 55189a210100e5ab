/* Strided views of memory that the caller owns, and copies between them. */
#ifndef SPARSIGHT_TENSOR_H
#define SPARSIGHT_TENSOR_H

#include <stdbool.h>
#include <stddef.h>

#include "sparsight/shape.h"

SPS_BEGIN_DECLS

typedef enum {
    SPS_F32,
    SPS_F16,
    SPS_BF16,
    SPS_F64,
    SPS_I8,
    SPS_U8,
    SPS_I16,
    SPS_U16,
    SPS_I32,
    SPS_U32,
    SPS_I64,
    SPS_U64,
    SPS_DTYPE_COUNT,
} sps_dtype;

typedef enum { SPS_LAYOUT_NONE, SPS_NCHW, SPS_NHWC } sps_layout;
typedef enum { SPS_AXIS_BATCH, SPS_AXIS_CHANNEL, SPS_AXIS_HEIGHT, SPS_AXIS_WIDTH } sps_axis;

typedef struct {
    void *data; /* the element at the origin; it need not be aligned */
    sps_dtype dtype;
    sps_layout layout;
    sps_shape shape;
    ptrdiff_t strides[SPS_MAX_RANK]; /* in bytes; zero repeats and negative reverses */
} sps_tensor;

typedef struct {
    const char *name;
    sps_tensor tensor;
} sps_named_tensor;

/* Bytes per element, or 0 for a value that is no type. */
SPS_API size_t sps_dtype_size(sps_dtype dtype);
/* "F32", "BF16", "U8" and so on. */
SPS_API const char *sps_dtype_name(sps_dtype dtype);
SPS_API bool sps_dtype_is_integer(sps_dtype dtype);

/* A row-major view without gaps. */
SPS_API sps_tensor sps_tensor_view(void *data, sps_dtype dtype, sps_shape shape);
SPS_API bool sps_tensor_is_contiguous(const sps_tensor *tensor);
/* Where an axis stands in the tensor's layout, or -1 if it has no layout or not four axes. */
SPS_API int sps_tensor_axis(const sps_tensor *tensor, sps_axis axis);
/* The address of one element. Coordinates are not checked. */
SPS_API void *sps_tensor_at(const sps_tensor *tensor, const int64_t *coords);

/* Row-major index to coordinates and back. Outside the shape they give false and -1. */
SPS_API bool sps_index_to_coords(sps_shape shape, int64_t index, int64_t *coords);
SPS_API int64_t sps_coords_to_index(sps_shape shape, const int64_t *coords);

/* A view of every `step`th position in [start, end) along one axis. */
SPS_API sps_status sps_tensor_slice(const sps_tensor *tensor, int axis, int64_t start, int64_t end, int64_t step,
                                    sps_tensor *view, sps_error *err);
/* A view whose axis i is the tensor's axis order[i]. */
SPS_API sps_status sps_tensor_transpose(const sps_tensor *tensor, const int *order, sps_tensor *view, sps_error *err);

/* The three copies take tensors that do not overlap, and `threads` = 0 for all cores. If both tensors have a layout,
 * copy and cast match axes by meaning, which converts between NCHW and NHWC. */
SPS_API sps_status sps_tensor_copy(const sps_tensor *to, const sps_tensor *from, int threads, sps_error *err);
/* Floats round to nearest even. Integers truncate towards zero and saturate, and NaN becomes 0. */
SPS_API sps_status sps_tensor_cast(const sps_tensor *to, const sps_tensor *from, int threads, sps_error *err);
/* Copies so that axis i of `to` is axis order[i] of `from`. */
SPS_API sps_status sps_tensor_permute(const sps_tensor *to, const sps_tensor *from, const int *order, int threads,
                                      sps_error *err);

SPS_END_DECLS

#endif
