/* Showing a stage's output as a dense tensor. docs/detect.md lists the layouts. */
#ifndef SPS_GRAPH_OBSERVE_H
#define SPS_GRAPH_OBSERVE_H

#include "ops/node.h"
#include "ops/value.h"
#include "sparsight/model.h"

sps_status sps_observe(const sps_node *node, const sps_value *value, sps_stage_observer *observer, void *context,
                       sps_error *err);

/* A matrix as users see it, in the value's own memory. */
sps_tensor sps_matrix_view(const sps_node *node, const sps_value *value);

#endif
