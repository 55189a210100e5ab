/* Pools a pillar by a convolution over its slots, which reads every `step`th point in their order. All empty slots hold
 * one row, so their share goes into the bias, and only the points that are there cost a product. */
#ifndef SPS_OPS_SLOT_POOLING_H
#define SPS_OPS_SLOT_POOLING_H

#include "ops/linear.h"

typedef struct {
    sps_linear linear;
    int step;     /* 0 without such pooling */
    float *empty; /* the row of an empty slot */
} sps_slot_pooling;

/* `before` is the encoder's only layer. */
sps_status sps_read_slot_pooling(sps_slot_pooling *pooling, const sps_linear *before, sps_node_source source,
                                 sps_error *err);

/* Pillar i has the rows [starts[i], starts[i + 1]), which this changes, and gets row i of `out`. `lists`
 * has room for two pointers a pillar. */
void sps_pool_slots(const sps_slot_pooling *pooling, const sps_packed_linear *packed, const sps_kernels *kernels,
                    float *const *rows, const int *starts, int count, float *out, float **lists);

#endif
