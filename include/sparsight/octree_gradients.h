/* Backward passes on octrees. The others are forward operators: the input's gradient of octree_conv is octree_deconv
 * with the same weights and the other way round, and that of octree_max_pool is octree_unpool. */
#ifndef SPARSIGHT_OCTREE_GRADIENTS_H
#define SPARSIGHT_OCTREE_GRADIENTS_H

#include "sparsight/arrays.h"
#include "sparsight/octree.h"

SPS_BEGIN_DECLS

typedef struct {
    sps_nodes nodes; /* of the input */
    int kernel[3], stride;
} sps_octree_window;

/* Gives [taps, in, out] for octree_conv, from its input and its output's gradient. For octree_deconv, give its output's
 * gradient as the input, and its input as the gradient. */
SPS_API sps_status sps_octree_weight_gradient(const sps_octree *tree, const sps_octree_window *window,
                                              const sps_tensor *input, const sps_tensor *gradient, int threads,
                                              sps_arrays *results, sps_error *err);

/* Gives the input's gradient for octree_avg_pool, or with a stride of 0 for octree_global_pool. */
SPS_API sps_status sps_octree_mean_gradient(const sps_octree *tree, const sps_octree_window *window,
                                            const sps_tensor *gradient, int threads, sps_arrays *results,
                                            sps_error *err);

SPS_END_DECLS

#endif
