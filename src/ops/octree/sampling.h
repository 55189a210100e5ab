/* A level's values at any place, for interpolation and upsampling. */
#ifndef SPS_OPS_OCTREE_SAMPLING_H
#define SPS_OPS_OCTREE_SAMPLING_H

#include "ops/drivers/gather.h"
#include "ops/octree/corners.h"
#include "ops/octree/levels.h"

/* Reads the settings "method" and "wrap". */
sps_status sps_read_sampling(const json_t *settings, sps_sampling *sampling, sps_error *err);
/* Lists the rows for a place that is given in the level's cells. Outside the tree's cube there are none. */
void sps_list_place(const sps_octree *tree, sps_sampling sampling, int sample, const float *place, sps_gathered *found);

#endif
