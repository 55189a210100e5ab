#include "batch.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "calibrate.h"
#include "paths.h"

static sps_status dump_stage(void *context, const char *name, const sps_tensor *output, sps_error *err) {
    const batch *job = context;
    path_buffer path;
    snprintf(path.text, sizeof path.text, "%s/%s.npy", job->args->values[OPT_DUMP], name);
    return sps_write_npy(path.text, output, err);
}

sps_stage_observer *stage_dumper(const batch *job) {
    return job->args->values[OPT_DUMP] ? dump_stage : NULL;
}

bool parse_result_format(batch *job) {
    const char *out = job->out ? job->out : "";
    job->format = ends_with(out, ".jsonl") || ends_with(out, ".json")      ? SPS_RESULTS_JSONL
                  : ends_with(out, ".csv") && job->task == SPS_TASK_DETECT ? SPS_RESULTS_CSV
                                                                           : SPS_RESULTS_TABLE;
    return choice_option(job->args, OPT_FORMAT, job->args->command->formats, &job->format);
}

sps_status infer_frame(batch *job, size_t input, sps_result *result, sps_error *err) {
    if (job->input != input) {
        job->input = input;
        job->intensity = (sps_intensity_range){0};
        if (job->enter && job->enter(job, result->source, err) != SPS_OK)
            return SPS_INVALID;
    }
    const sps_cloud cloud = sensor_cloud(&job->sensor, result->frame, job->intensity);
    sps_error cause;
    if (job->infer(job, &cloud, result, &cause) != SPS_OK)
        return invalid(err, "%s: %s", result->source, cause.message);
    const sps_intensity_range range = result->prediction ? result->prediction->use.intensity : result->found.intensity;
    const int64_t clamped =
        result->prediction ? result->prediction->use.intensity_clamped : result->found.intensity_clamped;
    if (clamped > 0 && !job->args->values[OPT_INTENSITY_RANGE])
        return invalid(
            err,
            "%s: frame %lld leaves the intensity range 0-%g that earlier frames showed; give it with --intensity-range",
            result->source, (long long)result->frame->index, job->intensity.max);
    if (range.max > 0)
        job->intensity = range;
    if (job->args->values[OPT_PROFILE] && !profile_add(&job->profile, job->engine.runner))
        return invalid(err, "out of memory");
    return job->keep ? job->keep(job, result, err) : SPS_OK;
}

static sps_status process(batch *job, feed *source, const feed_item *item, sps_error *err) {
    sps_result result = {job->inputs.items[item->input].path, item->frame, .plan = job->engine.plan};
    if (infer_frame(job, item->input, &result, err) != SPS_OK) {
        feed_skip(source, item->input); /* its other frames would fail alike */
        return SPS_INVALID;
    }
    if (!job->out && isatty(STDOUT_FILENO))
        progress_clear(&job->progress);
    const sps_status status = sps_results_write(job->results, &result, err);
    job->cannot_go_on = status != SPS_OK && status != SPS_INVALID;
    if (status != SPS_OK)
        return status;
    progress_advance(&job->progress, item->progress);
    if (job->args->values[OPT_DUMP])
        feed_skip(source, item->input);
    return job->show ? job->show(job, &result, item->progress, err) : SPS_OK;
}

static int process_all(batch *job) {
    sps_read_options options = read_options(job->args);
    /* A second team of threads would take cores from the network's, unless that has nothing to do yet. */
    options.threads = job->inputs.count == 1 ? job->engine.threads : 1;
    feed source;
    sps_error err;
    if (feed_start(&source, &job->inputs, options, &err) != SPS_OK)
        return failure(&err);
    int status = EXIT_SUCCESS;
    job->input = SIZE_MAX;
    job->progress = progress_start();
    for (feed_item item; !job->cannot_go_on && !was_interrupted() && feed_next(&source, &item);
         sps_frame_free(item.frame)) {
        if (!item.frame || process(job, &source, &item, &item.err) != SPS_OK) {
            progress_clear(&job->progress);
            status = failure(&item.err);
        }
    }
    progress_clear(&job->progress);
    feed_stop(&source);
    profile_finish(&job->profile, job->engine.plan);
    return status;
}

static int write_all(batch *job) {
    const char *dump = job->args->values[OPT_DUMP];
    sps_error err;
    if ((dump && make_folder(dump, &err) != SPS_OK) || (job->out && make_parents(job->out, &err) != SPS_OK) ||
        sps_results_open((sps_result_format)job->format, job->out, STDOUT_FILENO, &job->results, &err) != SPS_OK)
        return failure(&err);
    int status = process_all(job), others = 0;
    /* A run with bad inputs must not replace a file that may hold their results. In a folder, those files stay. */
    struct stat old;
    const bool spares_old = status != EXIT_SUCCESS && job->out && stat(job->out, &old) == 0 && S_ISREG(old.st_mode);
    job->has_finished =
        !job->cannot_go_on && !was_interrupted() && !spares_old && (status == EXIT_SUCCESS || job->progress.frames > 0);
    if (spares_old && job->progress.frames > 0)
        fprintf(stderr, "sparsight: %s is left as it was; this run's results are beside it, with .partial added\n",
                job->out);
    if (sps_results_close(job->results, job->has_finished, &others, &err) != SPS_OK)
        status = failure(&err);
    if (others > 0)
        fprintf(stderr, "sparsight: %s also holds %d .txt files that are not from this run\n", job->out, others);
    return status;
}

static int check_and_run(batch *job) {
    const arguments *args = job->args;
    if (args->values[OPT_DUMP] && job->inputs.count > 1)
        return usage_error(args, "--dump takes one scan, but %zu are given", job->inputs.count);
    if (overwrites_input(args, &job->inputs, args->values[OPT_OUT]))
        return EXIT_USAGE;
    if (job->out && sps_is_point_file(job->out) && !ends_with(job->out, ".csv") && !ends_with(job->out, ".txt"))
        return usage_error(args, "%s holds points, and would be overwritten", job->out);
    int status = job->check ? job->check(job) : EXIT_SUCCESS;
    if (status == EXIT_SUCCESS)
        status = open_engine(args, job->task, job->to_calibrate, &job->engine);
    if (status == EXIT_SUCCESS && job->begin)
        status = job->begin(job);
    if (status != EXIT_SUCCESS)
        return status;
    return job->to_calibrate ? calibrate_batch(job) : write_all(job);
}

int run_batch(batch *job) {
    if (job->args->input_count == 0)
        return usage_error(job->args, job->task == SPS_TASK_CLASSIFY ? "no shape is given" : "no scan is given");
    const int listed = list_inputs(job->args->inputs, job->args->input_count, &job->inputs);
    const int status = job->inputs.count > 0 && !(job->to_calibrate && listed) ? check_and_run(job) : listed;
    return status == EXIT_SUCCESS ? listed : status;
}

void finish_batch(batch *job) {
    close_engine(&job->engine);
    sps_inputs_free(&job->inputs);
    honour_interrupt();
}
