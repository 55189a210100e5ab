#include "task/cloud.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/arith.h"
#include "tensor/dtype.h"

sps_cloud sps_cloud_xyzi(const float *points, int64_t count) {
    static const char *const NAMES[] = {"x", "y", "z", "intensity"};
    sps_cloud cloud = {.count = count, .field_count = SPS_COUNT(NAMES)};
    for (int i = 0; i < cloud.field_count; i++)
        cloud.fields[i] = (sps_field){NAMES[i], SPS_F32, points ? points + i : NULL, sizeof(float[SPS_COUNT(NAMES)])};
    return cloud;
}

const sps_field *sps_cloud_field(const sps_cloud *cloud, const char *name) {
    for (int i = 0; i < SPS_MIN(cloud->field_count, SPS_MAX_FIELDS); i++)
        if (cloud->fields[i].name && strcasecmp(cloud->fields[i].name, name) == 0)
            return &cloud->fields[i];
    return NULL;
}

sps_status sps_cloud_check(const sps_cloud *cloud, sps_error *err) {
    if (cloud->count < 0 || cloud->row_length < 0)
        return sps_invalid(err, "cloud: got %" PRId64 " points in rows of %" PRId64 ", expected neither to be negative",
                           cloud->count, cloud->row_length);
    if (cloud->field_count < 0 || cloud->field_count > SPS_MAX_FIELDS)
        return sps_invalid(err, "cloud: got %d fields, expected at most %d", cloud->field_count, SPS_MAX_FIELDS);
    for (int i = 0; i < cloud->field_count; i++) {
        const sps_field *field = &cloud->fields[i];
        if (!field->name || !sps_dtype_size(field->dtype) || (!field->data && cloud->count > 0))
            return sps_invalid(err, "cloud: field %d lacks a name, a valid type or data", i);
    }
    return SPS_OK;
}

sps_status sps_cloud_require(const sps_cloud *cloud, const char *name, const sps_field **field, sps_error *err) {
    *field = sps_cloud_field(cloud, name);
    if (*field)
        return SPS_OK;
    char names[256] = "";
    for (int i = 0; i < cloud->field_count; i++)
        sps_append(names, sizeof names, "%s%s", i ? ", " : "", cloud->fields[i].name);
    return sps_invalid(err, "the field %s is needed, but the points have only [%s]", name, names);
}

bool sps_cloud_normals(const sps_cloud *cloud, const sps_field *normals[3]) {
    static const char *const NAMES[][3] = {
        {"nx", "ny", "nz"}, {"normal_x", "normal_y", "normal_z"}, {"normalx", "normaly", "normalz"}};
    for (int i = 0; i < SPS_COUNT(NAMES); i++) {
        for (int axis = 0; axis < 3; axis++)
            normals[axis] = sps_cloud_field(cloud, NAMES[i][axis]);
        if (normals[0] && normals[1] && normals[2])
            return true;
    }
    return false;
}

void sps_cloud_cast(const sps_cloud *cloud, const sps_field *field, int64_t first, int count, void *to, sps_dtype dtype,
                    ptrdiff_t stride) {
    const int64_t row_length = cloud->row_length ? cloud->row_length : INT64_MAX;
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const int64_t row = (first + done) / row_length, column = (first + done) % row_length;
        length = SPS_MIN(count - done, row_length - column);
        const char *from =
            (const char *)field->data + (field->stride ? row * cloud->row_stride : 0) + column * field->stride;
        sps_cast_row((char *)to + done * stride, dtype, stride, from, field->dtype, field->stride, length);
    }
}

sps_status sps_cloud_labels(const sps_cloud *cloud, const sps_field *field, int32_t *labels, sps_error *err) {
    enum { BATCH = 1024 };
    for (int64_t first = 0; first < cloud->count; first += BATCH) {
        const int count = (int)SPS_MIN(cloud->count - first, BATCH);
        double values[BATCH] = {0};
        sps_cloud_read(cloud, field, first, count, values);
        for (int i = 0; i < count; i++) {
            const double value = isnan(values[i]) ? -1 : values[i];
            if (!(fabs(value) <= INT32_MAX) || (labels[first + i] = (int32_t)value) != value)
                return sps_invalid(err, "point %" PRId64 " has the %s %.10g, expected a whole number below 2^31",
                                   first + i, field->name, value);
        }
    }
    return SPS_OK;
}

sps_status sps_cloud_get(const sps_cloud *cloud, const char *name, int64_t first, int count, double *values,
                         sps_error *err) {
    const sps_field *field = NULL;
    SPS_TRY(sps_cloud_check(cloud, err));
    SPS_TRY(sps_cloud_require(cloud, name, &field, err));
    if (first < 0 || count < 0 || first > cloud->count - count)
        return sps_invalid(err, "cloud: has %" PRId64 " points, so not %d from %" PRId64 " on", cloud->count, count,
                           first);
    sps_cloud_read(cloud, field, first, count, values);
    return SPS_OK;
}
