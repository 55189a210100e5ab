#include "task/point_source.h"

#include <float.h>
#include <math.h>
#include <strings.h>

#include "geometry/transform.h"
#include "task/cloud.h"
#include "task/intensity.h"

sps_status sps_point_source_open(sps_point_source *source, const sps_cloud *cloud, const sps_task_settings *task,
                                 const sps_detect_options *options, int threads, sps_error *err) {
    *source =
        (sps_point_source){.cloud = cloud, .task = task, .options = options, .intensity_index = -1, .threads = threads};
    SPS_TRY(sps_cloud_check(cloud, err));
    if (cloud->count == 0) /* drivers send empty frames without fields */
        return SPS_OK;
    for (int f = 0; f < task->field_count; f++) {
        const char *name = task->fields[f];
        if (strcasecmp(name, "intensity") == 0) {
            SPS_TRY(sps_settle_intensity(cloud, task->intensity, threads, &source->intensity, err));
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

static void add_to(int64_t *total, int64_t count) {
    if (count > 0)
        __atomic_fetch_add(total, count, __ATOMIC_RELAXED);
}

/* Doubles until after the mounting, so that survey coordinates keep their millimetres. */
typedef double coordinates[3][SPS_POINT_BATCH];

/* Keeps the batch's points that count, and mounts them. */
static void screen(sps_point_source *source, coordinates xyz, sps_point_batch *batch) {
    const sps_detect_options options = *source->options;
    sps_dropped dropped = {0};
    int kept = 0;
    for (int i = 0; i < batch->count; i++) {
        double point[3] = {xyz[0][i], xyz[1][i], xyz[2][i]};
        bool is_finite = (fabs(point[0]) <= DBL_MAX) & (fabs(point[1]) <= DBL_MAX) & (fabs(point[2]) <= DBL_MAX);
        for (int f = 3; f < source->task->field_count; f++)
            is_finite &= fabsf(batch->features[f][i]) <= FLT_MAX;
        if (!is_finite) {
            dropped.non_finite++;
        } else if (point[0] == 0 && point[1] == 0 && point[2] == 0) {
            dropped.no_return++;
        } else if (options.camera && !is_in_view(options.camera, point)) {
            dropped.out_of_view++;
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
    add_to(&source->dropped.non_finite, dropped.non_finite);
    add_to(&source->dropped.no_return, dropped.no_return);
    add_to(&source->dropped.out_of_view, dropped.out_of_view);
}

/* Most batches lose no point, and go through on vectors. False if this one may need screening. */
SPS_WIDE_VECTORS static bool take_whole(const sps_point_source *source, coordinates xyz, sps_point_batch *batch) {
    const int count = batch->count;
    int doubtful = 0;
    for (int i = 0; i < count; i++) {
        const float x = (float)xyz[0][i], y = (float)xyz[1][i], z = (float)xyz[2][i];
        const float size = fabsf(x) + fabsf(y) + fabsf(z);
        doubtful |= !(size > 0) | !(size <= FLT_MAX);
        batch->features[0][i] = x;
        batch->features[1][i] = y;
        batch->features[2][i] = (float)(xyz[2][i] + source->lift);
    }
    for (int f = 3; f < source->task->field_count; f++)
        for (int i = 0; i < count; i++)
            doubtful |= !(fabsf(batch->features[f][i]) <= FLT_MAX);
    return !doubtful;
}

void sps_point_source_read(void *context, int64_t first, sps_point_batch *batch) {
    sps_point_source *source = context;
    const int count = batch->count = (int)SPS_MIN(source->cloud->count - first, SPS_POINT_BATCH);
    coordinates xyz;
    double other[SPS_POINT_BATCH];
    for (int axis = 0; axis < 3; axis++)
        sps_cloud_read(source->cloud, source->fields[axis], first, count, xyz[axis]);
    for (int f = 3; f < source->task->field_count; f++) {
        sps_cloud_read(source->cloud, source->fields[f], first, count, other);
        if (f == source->intensity_index)
            add_to(&source->clamped, sps_convert_intensity(other, count, source->intensity, source->task->intensity));
        for (int i = 0; i < count; i++)
            batch->features[f][i] = (float)other[i];
    }
    if (source->options->camera || source->options->mounting || !take_whole(source, xyz, batch))
        screen(source, xyz, batch);
}
