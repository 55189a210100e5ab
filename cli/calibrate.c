#include "calibrate.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    batch *job;
    int frames; /* of the last pass, which takes all that count */
    bool has_more;
} passes;

/* A bad input ends it: a model that was calibrated on less than was asked for would look like any other. */
static sps_status run_pass(void *context, sps_runner *runner, int limit, sps_error *err) {
    passes *all = context;
    batch *job = all->job;
    sps_read_options options = read_options(job->args);
    options.threads = 1;
    feed source;
    sps_status status = feed_start(&source, &job->inputs, options, err);
    if (status != SPS_OK)
        return status;
    sps_runner *own = job->engine.runner;
    job->engine.runner = runner;
    job->input = SIZE_MAX;
    int frames = 0;
    all->has_more = false;
    for (feed_item item; status == SPS_OK && frames <= limit && feed_next(&source, &item); sps_frame_free(item.frame)) {
        sps_result result = {job->inputs.items[item.input].path, item.frame, .plan = job->engine.plan};
        if (frames++ == limit)
            all->has_more = true;
        else if (was_interrupted())
            status = invalid(err, "interrupted; no model is written");
        else
            status = item.frame ? infer_frame(job, item.input, &result, err) : invalid(err, "%s", item.err.message);
        progress_advance(&job->progress, item.progress);
    }
    all->frames = frames - all->has_more;
    job->engine.runner = own;
    feed_stop(&source);
    return status;
}

int calibrate_batch(batch *job) {
    passes all = {job};
    sps_model *calibrated = NULL;
    sps_calibration_report report;
    sps_error err;
    job->progress = progress_start();
    sps_status status =
        sps_model_calibrate(job->to_calibrate, run_pass, &all, job->engine.threads, &calibrated, &report, &err);
    progress_clear(&job->progress);
    if (status == SPS_OK)
        status = sps_model_save(calibrated, job->args->values[OPT_OUT], &err);
    sps_model_free(calibrated);
    if (status != SPS_OK)
        return failure(&err);
    printf("Calibrated on %s%d %s%s.\n", all.has_more ? "the first " : "", all.frames,
           job->task == SPS_TASK_CLASSIFY ? "shape" : "scan", all.frames == 1 ? "" : "s");
    printf("Layers that keep more bits than int8: %d of %d.\n", report.promoted, report.layers);
    printf("%s that change in int8: %" PRId64 " of %" PRId64 ".\n",
           job->task == SPS_TASK_DETECT ? "Confident boxes" : "Labels", report.changed, report.results);
    return finish_output(EXIT_SUCCESS);
}
