/* Changes to a graph that leave its results as they are and save work. */
#ifndef SPS_GRAPH_REWRITE_H
#define SPS_GRAPH_REWRITE_H

#include "graph/graph.h"

/* Moves batch norms, residual sums and ReLUs into the convolutions before them. The merged node takes the last one's
 * name. */
sps_status sps_fold_epilogues(sps_graph *graph, sps_error *err);

/* Computes box and direction channels only at the candidates, and class scores without joining the features. */
sps_status sps_make_head_lazy(sps_graph *graph, sps_error *err);

/* A 1x1 convolution runs inside the layer before it, if that reads one cell, so upsampled features are never stored.
 * Unless `widest_narrow` is 0, that layer must be one that may narrow, with at most as many channels. */
sps_status sps_fuse_projections(sps_graph *graph, int widest_narrow, sps_error *err);

/* Where empty octree nodes are zero and no reader needs them, they get no rows, and their taps are skipped. */
void sps_omit_empty_nodes(const sps_graph *graph);

/* Stores an image without padding if only a convolution reads it, which then copies its windows line by line. */
void sps_narrow_images(const sps_graph *graph);

/* Shuffles, joins and depthwise layers that only a 1x1 convolution reads run inside it, and are never stored. */
sps_status sps_fuse_feeders(sps_graph *graph, sps_error *err);

#endif
