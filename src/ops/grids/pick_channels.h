/* What graph rewrites may ask of a pick_channels node. */
#ifndef SPS_OPS_GRIDS_PICK_CHANNELS_H
#define SPS_OPS_GRIDS_PICK_CHANNELS_H

#include "ops/node.h"

/* Whether the node only reorders the channels of one input. If so, gives the source of each. */
bool sps_is_shuffle(const sps_node *node, int *sources);
/* Gives the input and the channel that each channel comes from. */
void sps_list_picks(const sps_node *node, int (*sources)[2]);

#endif
