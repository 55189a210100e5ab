/* Surveys a model in fp32, tries it in int8, and takes layers out of int8 until few enough results change. */
#include "sparsight/calibrate.h"

#include <stdlib.h>

#include "ops/linear.h"
#include "task/calibration/changes.h"
#include "task/calibration/survey.h"

enum { RANKING_INPUTS = 3 };

static const double BOX_BUDGET = 0.02, ROW_BUDGET = 0.01;

typedef struct {
    int origin;
    double error; /* when it alone runs in int8 */
} candidate;

typedef struct {
    sps_calibration_feed *feed;
    void *context;
    sps_model *model;
    sps_plan_options options; /* of the trials */
    sps_survey survey;
    sps_baseline baseline;
    sps_changes changes; /* in the last trial */
    int runs, count;
    candidate layers[SPS_MAX_NODES];
} calibration;

static sps_status watch_floats(void *context, const sps_runner *runner, const sps_node *node, sps_error *err) {
    calibration *job = context;
    SPS_TRY(sps_survey_node(&job->survey, runner, node, err));
    if (node != sps_graph_output(&runner->plan->graph))
        return SPS_OK;
    job->runs++;
    return sps_baseline_keep(&job->baseline, runner, err);
}

static sps_status watch_trial(void *context, const sps_runner *runner, const sps_node *node, sps_error *err) {
    calibration *job = context;
    return node == sps_graph_output(&runner->plan->graph)
               ? sps_baseline_compare(&job->baseline, runner, &job->changes, err)
               : SPS_OK;
}

static sps_status run_inputs(calibration *job, sps_plan_options options, bool narrows_all, sps_node_watcher *watch,
                             int limit, sps_error *err) {
    sps_plan *plan = NULL;
    sps_runner *runner = NULL;
    job->changes = (sps_changes){0};
    job->baseline.next = 0;
    sps_status status = sps_plan_build(job->model, options, narrows_all, &plan, err);
    if (status == SPS_OK)
        status = sps_runner_create(plan, options.threads, &runner, err);
    if (status == SPS_OK) {
        runner->watch = watch;
        runner->watcher = job;
        status = job->feed(job->context, runner, limit, err);
    }
    sps_runner_free(runner);
    sps_plan_free(plan);
    return status;
}

static void allow_only(calibration *job, int first, int end) {
    for (int i = 0; i < job->count; i++)
        sps_allow_int8(job->model, job->layers[i].origin, i >= first && i < end);
}

/* Takes the worst case, in which each allowed layer runs in int8, so that the model suits any processor. */
static sps_status try_layers(calibration *job, int first, int end, int limit, sps_error *err) {
    allow_only(job, first, end);
    return run_inputs(job, job->options, true, watch_trial, limit, err);
}

static sps_status find_candidates(calibration *job, sps_error *err) {
    const sps_isa *isa = NULL;
    sps_plan *plan = NULL;
    SPS_TRY(sps_isa_choose(NULL, &isa, err));
    job->options.isa = isa->narrow[SPS_IN_INT8] ? isa->name : SPS_REFERENCE_ISA;
    SPS_TRY(sps_plan_build(job->model, job->options, true, &plan, err));
    for (int i = 0; i < plan->graph.count; i++)
        if (plan->steps[i].format == SPS_IN_INT8)
            job->layers[job->count++].origin = ((const sps_linear *)plan->steps[i].node->params)->origin;
    sps_plan_free(plan);
    return SPS_OK;
}

static bool is_within_budget(const calibration *job) {
    const double budget = job->model->task == SPS_TASK_DETECT ? BOX_BUDGET : ROW_BUDGET;
    return (double)job->changes.changed <= budget * (double)job->changes.results;
}

static int by_falling_error(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->error != b->error ? (a->error < b->error) - (a->error > b->error) : a->origin - b->origin;
}

/* Gives how many of the layers, the most harmful first, must leave int8. */
static sps_status promote(calibration *job, int *promoted, sps_error *err) {
    *promoted = 0;
    SPS_TRY(try_layers(job, 0, job->count, SPS_MAX_CALIBRATION_INPUTS, err));
    if (job->model->task == SPS_TASK_DETECT && job->changes.results == 0)
        return sps_invalid(err, "the model finds no box in these scans, so they cannot show what int8 changes");
    if (is_within_budget(job))
        return SPS_OK;
    for (int i = 0; i < job->count; i++) {
        SPS_TRY(try_layers(job, i, i + 1, RANKING_INPUTS, err));
        job->layers[i].error = job->changes.error;
    }
    qsort(job->layers, (size_t)job->count, sizeof *job->layers, by_falling_error);
    *promoted = job->count;
    for (int too_few = 0; *promoted - too_few > 1;) {
        const int middle = (too_few + *promoted) / 2;
        SPS_TRY(try_layers(job, middle, job->count, SPS_MAX_CALIBRATION_INPUTS, err));
        *(is_within_budget(job) ? promoted : &too_few) = middle;
    }
    allow_only(job, *promoted, job->count);
    return SPS_OK;
}

static sps_status calibrate(calibration *job, const sps_model *model, sps_calibration_report *report, sps_error *err) {
    const int threads = job->options.threads;
    int promoted = 0;
    SPS_TRY(sps_copy_unsurveyed(model, &job->model, err));
    SPS_TRY(run_inputs(job, (sps_plan_options){.threads = threads, .keep_stages = true}, false, watch_floats,
                       SPS_MAX_CALIBRATION_INPUTS, err));
    if (job->runs == 0)
        return sps_invalid(err, "there is no input to calibrate on");
    SPS_TRY(sps_survey_store(&job->survey, job->runs, job->model, err));
    SPS_TRY(find_candidates(job, err));
    SPS_TRY(promote(job, &promoted, err));
    SPS_TRY(run_inputs(job, job->options, false, watch_trial, SPS_MAX_CALIBRATION_INPUTS, err));
    /* Boxes were counted from both sides. */
    const int sides = job->model->task == SPS_TASK_DETECT ? 2 : 1;
    *report = (sps_calibration_report){job->runs, job->count, promoted, SPS_CEIL_DIV(job->changes.results, sides),
                                       SPS_CEIL_DIV(job->changes.changed, sides)};
    return SPS_OK;
}

sps_status sps_model_calibrate(const sps_model *model, sps_calibration_feed *feed, void *context, int threads,
                               sps_model **calibrated, sps_calibration_report *report, sps_error *err) {
    calibration *job = calloc(1, sizeof *job);
    *calibrated = NULL;
    SPS_TRY(SPS_ALLOCATED(job, err));
    job->feed = feed;
    job->context = context;
    job->options = (sps_plan_options){.precision = sps_format_name(SPS_IN_INT8), .threads = threads};
    const sps_status status = calibrate(job, model, report, err);
    if (status == SPS_OK)
        *calibrated = job->model;
    else
        sps_model_free(job->model);
    sps_arena_free(&job->survey.arena);
    sps_baseline_free(&job->baseline);
    free(job);
    return status;
}
