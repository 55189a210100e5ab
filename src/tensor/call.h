/* One call of an operator on a caller's tensors: checking and converting its inputs, and making its results. */
#ifndef SPS_TENSOR_CALL_H
#define SPS_TENSOR_CALL_H

#include "base/arena.h"
#include "base/arith.h"
#include "base/parallel.h"
#include "sparsight/arrays.h"

typedef struct {
    int threads;
    sps_arrays *results;
    sps_error *err;
    sps_arena arena; /* freed when the call ends */
    sps_dims dims;
} sps_call;

/* The body of a public function: evaluates `work`, which may use `call`, and cleans up. `results` may be NULL. */
#define SPS_CALL(threads, results, err, work)                  \
    sps_call *const call = &(sps_call){threads, results, err}; \
    const sps_status begun = sps_call_begin(call);             \
    return sps_call_end(call, begun == SPS_OK ? (work) : begun)

sps_status sps_call_begin(sps_call *call);
sps_status sps_call_end(sps_call *call, sps_status status);

#define SPS_SCRATCH(call, pointer, count) SPS_RESERVE(&(call)->arena, pointer, count, (call)->err)

static inline bool sps_is_given(const sps_tensor *tensor) {
    return tensor && tensor->shape.rank != 0;
}

/* Sets the pointer at `values` to the tensor's contiguous elements of that type. */
sps_status sps_take(sps_call *call, const char *what, const sps_tensor *tensor, const char *pattern, sps_dtype dtype,
                    void *values);
/* The same for floats, or NULL if the tensor is absent. */
sps_status sps_take_optional(sps_call *call, const char *what, const sps_tensor *tensor, const char *pattern,
                             const float **values);
/* Refuses coordinates that float32 would blur. */
sps_status sps_take_coordinates(sps_call *call, const char *what, const sps_tensor *tensor, const char *pattern,
                                const float **values);
sps_status sps_require_finite(const sps_call *call, const char *what, const float *values, int64_t rows,
                              int64_t columns);
/* Each must lie in [lowest, end). */
sps_status sps_take_indices(sps_call *call, const char *what, const sps_tensor *tensor, const char *pattern, int lowest,
                            int64_t end, const int32_t **indices);

typedef struct {
    const int64_t *at;
    int count; /* of items */
} sps_splits;

/* After the values have been taken. `pattern` is for the splits' own shape. */
sps_status sps_take_splits(sps_call *call, const char *what, const sps_ragged *ragged, const char *pattern,
                           sps_splits *splits);
/* The item that owns a row. */
int sps_item_of(sps_splits splits, int64_t row);

/* Adds a result, and sets the pointer at `values` to its elements. */
sps_status sps_give(sps_call *call, sps_dtype dtype, sps_shape shape, void *values);

#endif
