/* Convolution of an image, whose few channels would leave most of a padded row's products idle. Each window is copied
 * into one row, and multiplied as a single tap. */
#ifndef SPS_OPS_DRIVERS_PATCHES_H
#define SPS_OPS_DRIVERS_PATCHES_H

#include "ops/convolution.h"

bool sps_suits_patches(const sps_node *node);
/* For a step whose input is narrow. Also sets its scratch size. */
sps_status sps_patches_prepare(sps_pair_plan *plan, sps_step *step, const sps_planner *planner, sps_error *err);
void sps_patches_run(const sps_pair_plan *plan, sps_stencil stencil, const sps_value *in, const sps_value *out,
                     const sps_run *run);

#endif
