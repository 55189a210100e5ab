#include "history.h"

#include <stdlib.h>

int history_open(history *past, const batch *job) {
    const char *path = job->args->values[OPT_POSES];
    sps_error err;
    if (sps_plan_sweeps(job->engine.plan) == 0)
        return path || past->count > 1
                   ? usage_error(job->args,
                                 "the model was trained on single sweeps, and takes neither --poses nor --sweeps")
                   : EXIT_SUCCESS;
    if (past->count > 1 && !path)
        return usage_error(job->args, "--sweeps %d needs --poses", past->count);
    if (path && sps_read_poses(path, &past->poses, &err) != SPS_OK)
        return failure(&err);
    return sps_sweeps_create(job->engine.plan, past->count, &past->sweeps, &err) == SPS_OK ? EXIT_SUCCESS
                                                                                           : failure(&err);
}

/* A frame of a recording has its time. Files take the poses in order. */
static sps_status find_time(const history *past, const batch *job, const sps_frame *frame, double *seconds,
                            sps_error *err) {
    if (!frame->topic && (size_t)past->poses.count != job->inputs.count)
        return invalid(err, "files need one pose each, but there are %zu files and %lld poses", job->inputs.count,
                       (long long)past->poses.count);
    *seconds = frame->topic ? (double)frame->stamp_ns / 1e9 : past->poses.items[job->input].seconds;
    return SPS_OK;
}

sps_status history_add(history *past, const batch *job, const sps_frame *frame, sps_cloud *cloud, sps_error *err) {
    const int trained = sps_plan_sweeps(job->engine.plan);
    sps_transform pose = sps_transform_from_pose(0, 0, 0, 0, 0, 0);
    double seconds = 0;
    if (!past->sweeps || (!past->poses.count && sps_cloud_field(cloud, "age")))
        return SPS_OK;
    if (!past->poses.count && past->count != 1 && trained > 1)
        return invalid(err,
                       "the model was trained on %d joined sweeps; give --poses, or --sweeps 1 to run it on single "
                       "ones, which finds less",
                       trained);
    if (past->poses.count && (find_time(past, job, frame, &seconds, err) != SPS_OK ||
                              sps_pose_at(&past->poses, seconds, &pose, err) != SPS_OK))
        return SPS_INVALID;
    const sps_cloud newest = *cloud;
    return sps_sweeps_add(past->sweeps, &newest, &pose, seconds, cloud, err);
}

void history_close(history *past) {
    sps_sweeps_free(past->sweeps);
    free(past->poses.items);
}
