#include "ops/weights.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

sps_status sps_weights_add(sps_weights *weights, const char *name, const sps_tensor *tensor, sps_error *err) {
    if (weights->count == SPS_MAX_TENSORS)
        return sps_unsupported(err, "has more than %d tensors", SPS_MAX_TENSORS);
    if (sps_weights_find(weights, name))
        return sps_invalid(err, "the tensor %s occurs twice", name);
    SPS_TRY(SPS_GROW(weights->items, weights->capacity, weights->count + 1, err));
    const char *copy = sps_arena_format(&weights->arena, "%s", name);
    SPS_TRY(SPS_ALLOCATED(copy, err));
    weights->items[weights->count++] = (sps_named_tensor){copy, *tensor};
    return SPS_OK;
}

sps_status sps_weights_add_copy(sps_weights *weights, const char *name, const sps_tensor *tensor, sps_error *err) {
    if (!name)
        return sps_invalid(err, "a tensor has no name");
    const int64_t count = sps_shape_count(tensor->shape);
    if (count < 0 || count > SPS_MAX_TENSOR_ELEMENTS)
        return sps_unsupported(err, "%s: has more than %d elements", name, SPS_MAX_TENSOR_ELEMENTS);
    if (sps_dtype_is_integer(tensor->dtype))
        return sps_unsupported(err, "%s: got %s, expected floating point", name, sps_dtype_name(tensor->dtype));
    float *values = NULL;
    SPS_TRY(SPS_RESERVE(&weights->arena, values, count, err));
    const sps_tensor copy = sps_tensor_view(values, SPS_F32, tensor->shape);
    SPS_TRY(sps_tensor_cast(&copy, tensor, 1, err));
    int non_finite = 0;
    for (int64_t i = 0; i < count; i++)
        non_finite += !(fabsf(values[i]) <= FLT_MAX);
    if (non_finite)
        return sps_invalid(err, "%s: %d of its values are NaN or infinite", name, non_finite);
    return sps_weights_add(weights, name, &copy, err);
}

const sps_tensor *sps_weights_find(const sps_weights *weights, const char *name) {
    for (size_t i = 0; i < weights->count; i++)
        if (strcmp(weights->items[i].name, name) == 0)
            return &weights->items[i].tensor;
    return NULL;
}

void sps_weights_free(sps_weights *weights) {
    free(weights->items);
    sps_arena_free(&weights->arena);
    *weights = (sps_weights){0};
}
