/* Named tensors, as a checkpoint or a model file holds them. */
#ifndef SPS_OPS_WEIGHTS_H
#define SPS_OPS_WEIGHTS_H

#include "base/arena.h"
#include "sparsight/tensor.h"

#define SPS_MAX_WEIGHT_FILE ((size_t)4 << 30)
enum { SPS_MAX_TENSORS = 20000, SPS_MAX_TENSOR_ELEMENTS = 1 << 28 };

typedef struct {
    sps_named_tensor *items;
    size_t count, capacity;
    sps_arena arena; /* holds the names, and the data of those who put it there */
} sps_weights;

/* Copies the name, not the data. */
sps_status sps_weights_add(sps_weights *weights, const char *name, const sps_tensor *tensor, sps_error *err);
/* Adds a contiguous float32 copy, after checking that every value is finite. */
sps_status sps_weights_add_copy(sps_weights *weights, const char *name, const sps_tensor *tensor, sps_error *err);
const sps_tensor *sps_weights_find(const sps_weights *weights, const char *name);
void sps_weights_free(sps_weights *weights);

#endif
