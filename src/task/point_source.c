#include "task/point_source.h"

#include <float.h>
#include <math.h>
#include <strings.h>

#include "geometry/transform.h"
#include "task/cloud.h"
#include "task/intensity.h"

sps_status sps_point_source_open(sps_point_source *source, const sps_cloud *cloud, const sps_task_settings *task,
                                 const sps_detect_options *options, sps_error *err) {
    *source = (sps_point_source){.cloud = cloud, .task = task, .options = options, .intensity_index = -1};
    SPS_TRY(sps_cloud_check(cloud, err));
    if (cloud->count == 0) /* drivers send empty frames without fields */
        return SPS_OK;
    for (int f = 0; f < task->field_count; f++) {
        const char *name = task->fields[f];
        if (strcasecmp(name, "intensity") == 0) {
            SPS_TRY(sps_settle_intensity(cloud, task->intensity, &source->intensity, err));
            source->intensity_index = f;
            name = source->intensity.field ? source->intensity.field : name;
        }
        SPS_TRY(sps_cloud_require(cloud, name, &source->fields[f], err));
    }
    return SPS_OK;
}

static bool is_in_view(const sps_camera *camera, const double *point) {
    double seen[3], pixel[3];
    sps_transform_point(&camera->to_camera, point, seen);
    sps_transform_point(&camera->to_image, seen, pixel);
    const double depth = pixel[2];
    return pixel[0] >= 0 && pixel[0] < camera->width * depth && pixel[1] >= 0 && pixel[1] < camera->height * depth;
}

bool sps_point_source_read(void *context, sps_point_batch *batch) {
    sps_point_source *source = context;
    const int count = (int)SPS_MIN(source->cloud->count - source->next, SPS_POINT_BATCH);
    if (count == 0)
        return false;
    /* Doubles until after the mounting, so that survey coordinates keep their millimetres. */
    double xyz[3][SPS_POINT_BATCH], other[SPS_POINT_BATCH];
    bool finite[SPS_POINT_BATCH];
    for (int axis = 0; axis < 3; axis++)
        sps_cloud_read(source->cloud, source->fields[axis], source->next, count, xyz[axis]);
    for (int i = 0; i < count; i++)
        finite[i] = (fabs(xyz[0][i]) <= DBL_MAX) & (fabs(xyz[1][i]) <= DBL_MAX) & (fabs(xyz[2][i]) <= DBL_MAX);
    for (int f = 3; f < source->task->field_count; f++) {
        sps_cloud_read(source->cloud, source->fields[f], source->next, count, other);
        if (f == source->intensity_index)
            source->clamped += sps_convert_intensity(other, count, source->intensity, source->task->intensity);
        for (int i = 0; i < count; i++) {
            batch->features[f][i] = (float)other[i];
            finite[i] &= fabsf(batch->features[f][i]) <= FLT_MAX;
        }
    }
    source->next += count;

    const sps_detect_options options = *source->options;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        double point[3] = {xyz[0][i], xyz[1][i], xyz[2][i]};
        if (!finite[i]) {
            source->dropped.non_finite++;
        } else if (point[0] == 0 && point[1] == 0 && point[2] == 0) {
            source->dropped.no_return++;
        } else if (options.camera && !is_in_view(options.camera, point)) {
            source->dropped.out_of_view++;
        } else {
            if (options.mounting)
                sps_transform_point(options.mounting, point, point);
            point[2] += source->lift;
            for (int axis = 0; axis < 3; axis++)
                batch->features[axis][kept] = (float)point[axis];
            for (int f = 3; f < source->task->field_count; f++)
                batch->features[f][kept] = batch->features[f][i];
            kept++;
        }
    }
    batch->count = kept;
    return true;
}
