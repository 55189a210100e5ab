/* What the convolutions on octrees share. */
#ifndef SPS_OPS_OCTREE_CONVOLUTION_H
#define SPS_OPS_OCTREE_CONVOLUTION_H

#include "ops/convolution.h"
#include "ops/octree/levels.h"

typedef struct {
    sps_convolution layer;
    sps_octree_stencil stencil;
    const float *withheld_bias; /* with stride 2, empty nodes do not get the bias; else NULL */
} sps_octree_convolution;

/* Completes the params, once their stencil and the layer's sizes are set. `pattern` describes the weights by the
 * names groups, taps, in and out. */
sps_status sps_octree_read_weights(sps_node *node, const sps_node_source *source, const char *pattern, sps_error *err);
/* The row that an empty node gets instead of the bias, or NULL. */
sps_status sps_octree_plan_empty_row(const sps_node *node, const sps_planner *planner, const float **row,
                                     sps_error *err);
void sps_octree_fill_empty(const float *row, const sps_octree *tree, const sps_value *out);

/* All of octree_conv and octree_deconv but their names. */
sps_status sps_octree_conv_validate(sps_node *node, const sps_node_source *source, bool transposed, sps_error *err);
sps_status sps_octree_conv_plan(sps_step *step, const sps_planner *planner, sps_error *err);
void sps_octree_conv_run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context);

#endif
