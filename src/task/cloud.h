/* Reading a caller's cloud. */
#ifndef SPS_TASK_CLOUD_H
#define SPS_TASK_CLOUD_H

#include "base/error.h"
#include "sparsight/cloud.h"

sps_status sps_cloud_check(const sps_cloud *cloud, sps_error *err);
/* Fails with a message that lists the fields which the cloud does have. */
sps_status sps_cloud_require(const sps_cloud *cloud, const char *name, const sps_field **field, sps_error *err);
/* One field of the points [first, first + count). */
void sps_cloud_read(const sps_cloud *cloud, const sps_field *field, int64_t first, int count, double *values);

#endif
