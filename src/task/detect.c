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

sps_status sps_detect(sps_runner *runner, const sps_cloud *cloud, const sps_detect_options *given,
                      sps_detections *detections, sps_error *err) {
    const double start = sps_now_ms();
    const sps_detect_options options = given ? *given : (sps_detect_options){0};
    const sps_plan *plan = runner->plan;
    sps_point_source source;
    *detections = (sps_detections){0};
    SPS_TRY(check_options(plan, &options, err));
    SPS_TRY(sps_point_source_open(&source, cloud, &plan->task, &options, err));
    const double height = settle_height(&source);
    source.lift = isnan(height) ? 0 : height - plan->task.sensor_height;

    runner->run.read_points = sps_point_source_read;
    runner->run.reader = &source;
    runner->run.min_score = options.min_score ? (float)*options.min_score : NAN;
    const sps_status status = sps_runner_execute(runner, options.observer, options.observer_context, err);
    runner->run.reader = NULL;
    SPS_TRY(status);

    const sps_value *output = &runner->values[plan->graph.count - 1];
    for (int i = 0; i < output->item_count; i++)
        runner->boxes[i] = public_box((const sps_scored_box *)output->items + i, &source);
    source.dropped.out_of_range = runner->run.out_of_range;
    source.dropped.over_capacity = runner->run.over_capacity;
    *detections = (sps_detections){runner->boxes,
                                   output->item_count,
                                   cloud->count,
                                   source.dropped,
                                   source.intensity,
                                   source.clamped,
                                   sps_now_ms() - start,
                                   sps_graph_output(&plan->graph)->type.channels > 0,
                                   height};
    return SPS_OK;
}
