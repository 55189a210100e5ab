/* From the input's intensities to those that the model was trained on. */
#ifndef SPS_TASK_INTENSITY_H
#define SPS_TASK_INTENSITY_H

#include "graph/task_settings.h"
#include "sparsight/cloud.h"

/* The cloud's own range if it states one, else the range that its values show. Unsettled means no conversion. */
sps_status sps_settle_intensity(const sps_cloud *cloud, sps_intensity_convention convention, int threads,
                                sps_intensity_range *range, sps_error *err);
/* Gives how many values were clamped to the range. Those that are not finite stay as they are. */
int sps_convert_intensity(double *values, int count, sps_intensity_range range, sps_intensity_convention convention);

#endif
