/* Convolution one output row at a time, for layers so thin that listing pairs would cost more than multiplying them. */
#ifndef SPS_OPS_DRIVERS_THIN_H
#define SPS_OPS_DRIVERS_THIN_H

#include "geometry/octree/taps.h"
#include "ops/linear.h"

bool sps_is_thin(const sps_linear *linear);
sps_status sps_thin_prepare(sps_thin_layer *layer, const sps_linear *linear, const sps_planner *planner,
                            sps_error *err);
void sps_thin_run(const sps_thin_layer *layer, const sps_octree_stencil *stencil, const sps_value *in,
                  const sps_value *out, const sps_run *run);

#endif
