/* How high the sensor is, from one scan. */
#ifndef SPS_TASK_GROUND_H
#define SPS_TASK_GROUND_H

#include "task/point_source.h"

/* Reads its own copy of the source. NaN if no point is near enough. */
double sps_find_sensor_height(const sps_point_source *source);

#endif
