/* The detection task: a cloud into the graph, and its boxes back into the input's frame. */
#include "sparsight/detect.h"

#include <math.h>

#include "base/clock.h"
#include "geometry/boxes.h"
#include "geometry/transform.h"
#include "graph/runner.h"
#include "task/ground.h"

static sps_status check_options(const sps_plan *plan, const sps_detect_options *options, sps_error *err) {
    SPS_TRY(sps_require_task(&plan->task, SPS_TASK_DETECT, err));
    if (options->min_score && !(*options->min_score >= 0 && *options->min_score <= 1))
        return sps_invalid(err, "min_score: got %g, expected 0 to 1", *options->min_score);
    if (options->camera && (options->camera->width < 1 || options->camera->height < 1))
        return sps_invalid(err, "camera: got an image of %d x %d", options->camera->width, options->camera->height);
    if (options->sensor_height && isinf(*options->sensor_height))
        return sps_invalid(err, "sensor_height: got infinity");
    if (options->sensor_height && isnan(plan->task.sensor_height))
        return sps_invalid(err, "the model does not say how high its sensor was in training; set sensor_height in its "
                                "settings, or SENSOR_HEIGHT under DATA_CONFIG");
    return options->mounting ? sps_transform_check_rigid(options->mounting, err) : SPS_OK;
}

static double settle_height(const sps_point_source *source) {
    const double *given = source->options->sensor_height;
    if (given && !isnan(*given))
        return *given;
    return given || source->task->finds_ground ? sps_find_sensor_height(source) : NAN;
}

static sps_box public_box(const sps_scored_box *found, const sps_point_source *source) {
    const sps_transform *mounting = source->options->mounting;
    sps_box box = {
        .label = source->task->classes[found->label],
        .class_index = found->label,
        .score = found->score,
        .center = {found->center[0], found->center[1], found->center[2] - source->lift},
        .size = {found->size[0], found->size[1], found->size[2]},
        .yaw = sps_wrap_angle(found->yaw),
        .velocity = {found->velocity[0], found->velocity[1]},
    };
    if (mounting) {
        const sps_transform to_input = sps_transform_inverse(mounting);
        const sps_transform heading = sps_transform_from_pose(0, 0, 0, 0, 0, box.yaw);
        const sps_transform pose = sps_transform_chain(&heading, &to_input);
        sps_transform_point(&to_input, box.center, box.center);
        sps_transform_angles(&pose, &box.roll, &box.pitch, &box.yaw);
        for (int axis = 0; axis < 2; axis++)
            box.velocity[axis] =
                to_input.matrix[axis][0] * found->velocity[0] + to_input.matrix[axis][1] * found->velocity[1];
    }
    return box;
}

/* `start` is when the call began, and `height` the sensor's. */
static sps_status find_boxes(sps_runner *runner, sps_point_source *source, double start, double height,
                             sps_detections *detections, sps_error *err) {
    const sps_plan *plan = runner->plan;
    const sps_detect_options *options = source->options;
    sps_run *run = &runner->run;
    source->lift = isnan(height) ? 0 : height - plan->task.sensor_height;
    if (run->device_points)
        run->device_points->lift = source->lift;
    run->min_score = options->min_score ? (float)*options->min_score : NAN;
    SPS_TRY(sps_runner_execute(runner, options->observer, options->observer_context, err));

    const sps_value *output = &runner->values[plan->graph.count - 1];
    for (int i = 0; i < output->item_count; i++)
        runner->boxes[i] = public_box((const sps_scored_box *)output->items + i, source);
    source->dropped.out_of_range = run->out_of_range;
    source->dropped.over_capacity = run->over_capacity;
    *detections = (sps_detections){runner->boxes,
                                   output->item_count,
                                   run->point_count,
                                   source->dropped,
                                   source->intensity,
                                   source->clamped,
                                   sps_now_ms() - start,
                                   sps_graph_output(&plan->graph)->type.channels > 0,
                                   height};
    return SPS_OK;
}

sps_status sps_detect(sps_runner *runner, const sps_cloud *cloud, const sps_detect_options *given,
                      sps_detections *detections, sps_error *err) {
    const double start = sps_now_ms();
    const sps_detect_options options = given ? *given : (sps_detect_options){0};
    sps_point_source source;
    *detections = (sps_detections){0};
    SPS_TRY(check_options(runner->plan, &options, err));
    SPS_TRY(sps_point_source_open(&source, cloud, &runner->plan->task, &options, runner->run.threads, err));
    runner->run.read_points = sps_point_source_read;
    runner->run.reader = &source;
    runner->run.point_count = cloud->count;
    const sps_status status = find_boxes(runner, &source, start, settle_height(&source), detections, err);
    runner->run.reader = NULL;
    return status;
}

sps_status sps_detect_on_device(sps_runner *runner, const sps_device_points *points, const sps_detect_options *given,
                                sps_detections *detections, sps_error *err) {
    const double start = sps_now_ms();
    const sps_detect_options options = given ? *given : (sps_detect_options){0};
    const sps_task_settings *task = &runner->plan->task;
    const double height = options.sensor_height ? *options.sensor_height : NAN;
    *detections = (sps_detections){0};
    SPS_TRY(check_options(runner->plan, &options, err));
    if (!runner->session)
        return sps_invalid(err, "points on a device need a plan for that device");
    if (options.mounting || options.camera)
        return sps_unsupported(err, "mounting and camera are implemented only for points on the host");
    if (isnan(height) && (options.sensor_height || task->finds_ground))
        return sps_unsupported(err, "the ground is found only in points on the host; give sensor_height");
    if (points->count < 0 || points->stride < task->field_count || (uintptr_t)points->data % sizeof(float))
        return sps_invalid(err, "expected aligned rows of at least the model's %d fields", task->field_count);
    sps_resident_points resident = {points->data, points->stride, points->stream};
    runner->run.device_points = &resident;
    runner->run.point_count = points->count;
    const sps_status status =
        find_boxes(runner, &(sps_point_source){.task = task, .options = &options}, start, height, detections, err);
    runner->run.device_points = NULL;
    detections->dropped.non_finite = resident.non_finite;
    detections->dropped.no_return = resident.no_return;
    return status;
}
