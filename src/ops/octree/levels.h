/* What the validation of octree operators shares. */
#ifndef SPS_OPS_OCTREE_LEVELS_H
#define SPS_OPS_OCTREE_LEVELS_H

#include "geometry/octree/taps.h"
#include "ops/backend.h"

/* For a source: reads the settings "depth", "occupied" and "channels" into the node's type. */
sps_status sps_read_nodes_type(sps_node *node, const json_t *settings, sps_error *err);
/* Gives the node the type of its first input, which is on octree nodes, but `step` levels finer. */
sps_status sps_follow_nodes(sps_node *node, int step, sps_error *err);
/* Reads the settings "kernel" and "stride", and sets the node's type by them. */
sps_status sps_read_octree_stencil(sps_node *node, const json_t *settings, bool transposed, sps_octree_stencil *stencil,
                                   sps_error *err);

#endif
