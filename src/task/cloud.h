/* Reading a caller's cloud. */
#ifndef SPS_TASK_CLOUD_H
#define SPS_TASK_CLOUD_H

#include "base/error.h"
#include "sparsight/cloud.h"

sps_status sps_cloud_check(const sps_cloud *cloud, sps_error *err);
/* Fails with a message that lists the fields which the cloud does have. */
sps_status sps_cloud_require(const sps_cloud *cloud, const char *name, const sps_field **field, sps_error *err);
static inline const char *sps_axis_name(int axis) {
    return axis == 0 ? "x" : axis == 1 ? "y" : "z";
}

static inline const sps_field *sps_cloud_axis(const sps_cloud *cloud, int axis) {
    return sps_cloud_field(cloud, sps_axis_name(axis));
}

/* False unless the cloud has all three. */
bool sps_cloud_normals(const sps_cloud *cloud, const sps_field *normals[3]);

/* All points' values of a field, which must be whole numbers. NaN becomes -1. */
sps_status sps_cloud_labels(const sps_cloud *cloud, const sps_field *field, int32_t *labels, sps_error *err);

/* One field of the points [first, first + count). */
void sps_cloud_cast(const sps_cloud *cloud, const sps_field *field, int64_t first, int count, void *to, sps_dtype dtype,
                    ptrdiff_t stride);

static inline void sps_cloud_read(const sps_cloud *cloud, const sps_field *field, int64_t first, int count,
                                  double *values) {
    sps_cloud_cast(cloud, field, first, count, values, SPS_F64, sizeof *values);
}

#endif
