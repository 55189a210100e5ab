/* A view of points where they already are, in any layout. */
#ifndef SPARSIGHT_CLOUD_H
#define SPARSIGHT_CLOUD_H

#include "sparsight/tensor.h"

SPS_BEGIN_DECLS

enum { SPS_MAX_FIELDS = 64 };

typedef struct {
    const char *name; /* "x", "y", "z", "intensity" and so on, in any letter case */
    sps_dtype dtype;  /* in the processor's byte order */
    const void *data; /* the first point's value; it need not be aligned */
    ptrdiff_t stride; /* bytes to the next point's; 0 for one value that all points share */
} sps_field;

/* The intensities that mean no reflection and full reflection. Equal values mean that the range is not settled. */
typedef struct {
    double min, max;
    const char *field; /* that has these values; NULL for "intensity" */
} sps_intensity_range;

typedef struct {
    int64_t count;
    int field_count;
    sps_field fields[SPS_MAX_FIELDS];
    /* For organised clouds with gaps between their rows: points per row, and bytes from row to row. Else 0. */
    int64_t row_length;
    ptrdiff_t row_stride;
    sps_intensity_range intensity;
} sps_cloud;

/* A view of `count` points that each are four floats: x, y, z and intensity. */
SPS_API sps_cloud sps_cloud_xyzi(const float *points, int64_t count);
/* NULL if there is no such field. */
SPS_API const sps_field *sps_cloud_field(const sps_cloud *cloud, const char *name);

/* One field of the points [first, first + count), as doubles. */
SPS_API sps_status sps_cloud_get(const sps_cloud *cloud, const char *name, int64_t first, int count, double *values,
                                 sps_error *err);

/* Decides from the values between 0-1 and 0-255. If they fit neither, a field "reflectivity" that does serves instead;
 * else it fails. Without a positive intensity the range stays unsettled. For a stream, settle it once and set it in
 * each frame. */
SPS_API sps_status sps_cloud_find_intensity(const sps_cloud *cloud, sps_intensity_range *range, sps_error *err);

SPS_END_DECLS

#endif
