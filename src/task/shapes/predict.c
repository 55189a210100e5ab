/* The tasks of octree models: a class for a shape, or for each point. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "graph/runner.h"
#include "sparsight/octree_network.h"
#include "task/shapes/point_set.h"

enum { BLOCK = 2048 };

typedef struct {
    const sps_task_settings *task;
    sps_tensor output;
    const int32_t *origins; /* or NULL if each row keeps its place */
    int32_t *classes, *ids;
    float *scores, *logits;
} decision_job;

static sps_status turn_upright(sps_point_set *set, char up, const sps_preparation *preparation, sps_error *err) {
    if (!up)
        return SPS_OK;
    if (up < 'x' || up > 'z')
        return sps_invalid(err, "up: expected x, y or z");
    if (preparation->up == SPS_NO_AXIS)
        return sps_invalid(err, "the input's up axis is given, but the model's is not known; give it with --preset, or "
                                "as `up` in --config");
    sps_set_turn(set, up - 'x', preparation->up);
    return SPS_OK;
}

static sps_status supply_normals(sps_point_set *set, const sps_preparation *preparation, bool may_resample,
                                 sps_error *err) {
    if (set->count == 0 || preparation->orient_normal != SPS_NO_AXIS)
        return sps_set_estimate_normals(set, err);
    if (may_resample)
        return sps_set_scan_cloud(set, preparation->tree.depth, err);
    return sps_invalid(
        err,
        "the model needs normals that face outwards, but the points have neither faces nor the fields nx, ny and nz");
}

static sps_status prepare(sps_point_set *set, const sps_geometry *input, const sps_task_settings *task,
                          sps_error *err) {
    const sps_preparation *preparation = &task->preparation;
    const bool may_resample = task->type == SPS_TASK_CLASSIFY && task->field_count == 3;
    SPS_TRY(sps_set_read(set, input->cloud, preparation->needs_normals, false, err));
    SPS_TRY(sps_set_read_features(set, input->cloud, task->fields + 3, task->field_count - 3, task, err));
    SPS_TRY(turn_upright(set, input->up, preparation, err));
    if (input->triangle_count > 0 && may_resample)
        SPS_TRY(sps_set_sample_mesh(set, input, preparation->mesh_points, preparation->tree.depth, err));
    else if (input->triangle_count > 0 && preparation->needs_normals && !set->normals)
        SPS_TRY(sps_set_vertex_normals(set, input, err));
    if (set->origins)
        sps_set_drop_non_finite(set);
    if (!preparation->needs_normals) {
        set->normals = NULL;
        set->use.normals = NULL;
    } else if (!set->normals) {
        SPS_TRY(supply_normals(set, preparation, may_resample, err));
    }
    return sps_set_place(set, preparation, err);
}

static void decide_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const decision_job *job = context;
    const int classes = job->task->class_count;
    for (int64_t row = first; row < first + count; row++) {
        const float *logits = (const float *)((const char *)job->output.data + row * job->output.strides[0]);
        const int64_t place = job->origins ? job->origins[row] : row;
        int best = 0;
        float sum = 0;
        for (int c = 1; c < classes; c++)
            best = logits[c] > logits[best] ? c : best;
        for (int c = 0; c < classes; c++)
            sum += expf(logits[c] - logits[best]);
        memcpy(job->logits + place * classes, logits, (size_t)classes * sizeof *logits);
        job->classes[place] = best;
        job->ids[place] = job->task->label_ids[best];
        job->scores[place] = 1 / sum;
    }
}

/* `points` is NULL for a prediction for each sample. */
static sps_status predict(sps_runner *runner, const sps_octree *tree, const sps_point_set *points,
                          const sps_predict_options *options, sps_prediction *prediction, sps_error *err) {
    const sps_tensor queries =
        sps_tensor_view(points ? points->xyz : NULL, SPS_F64, SPS_SHAPE(points ? points->count : 0, 3));
    const sps_octree_feed feed = {.queries = points ? &queries : NULL,
                                  .observer = options ? options->observer : NULL,
                                  .observer_context = options ? options->observer_context : NULL};
    decision_job job = {&runner->plan->task, .origins = points ? points->origins : NULL};
    SPS_TRY(sps_octree_run(runner, tree, &feed, &job.output, err));
    const int64_t rows = job.output.shape.dims[0], count = points ? points->use.points : rows;
    sps_arena_free(&runner->results);
    SPS_TRY(SPS_RESERVE(&runner->results, job.classes, count, err));
    SPS_TRY(SPS_RESERVE(&runner->results, job.ids, count, err));
    SPS_TRY(SPS_NEW(&runner->results, job.scores, count, err));
    SPS_TRY(SPS_NEW(&runner->results, job.logits, count * job.task->class_count, err));
    for (int64_t i = 0; i < count; i++)
        job.classes[i] = job.ids[i] = -1;
    sps_parallel_blocks(runner->run.threads, rows, BLOCK, BLOCK, decide_block, &job);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(job.scores[i]))
            return sps_invalid(err, "the network's output is not finite; the input's features are too large for it");
    *prediction = (sps_prediction){count, job.classes, job.ids, job.scores, job.logits, job.task->class_count};
    return SPS_OK;
}

static sps_status run_task(sps_task wanted, sps_runner *runner, const sps_geometry *input,
                           const sps_predict_options *options, sps_prediction *prediction, sps_error *err) {
    const double start = sps_now_ms();
    const sps_task_settings *task = &runner->plan->task;
    *prediction = (sps_prediction){0};
    SPS_TRY(sps_require_task(task, wanted, err));
    sps_point_set set = {.threads = runner->run.threads};
    sps_octree *tree = NULL;
    sps_status status = prepare(&set, input, task, err);
    if (status == SPS_OK && wanted == SPS_TASK_CLASSIFY && set.count == 0)
        status = sps_invalid(err, "has no surface to classify");
    if (status == SPS_OK)
        status = sps_set_build(&set, task->preparation.tree, &tree, err);
    if (status == SPS_OK)
        status = predict(runner, tree, wanted == SPS_TASK_SEGMENT ? &set : NULL, options, prediction, err);
    sps_octree_free(tree);
    sps_arena_free(&set.arena);
    prediction->use = set.use;
    prediction->ms = sps_now_ms() - start;
    return status;
}

sps_status sps_classify(sps_runner *runner, const sps_geometry *input, const sps_predict_options *options,
                        sps_prediction *prediction, sps_error *err) {
    return run_task(SPS_TASK_CLASSIFY, runner, input, options, prediction, err);
}

sps_status sps_segment(sps_runner *runner, const sps_geometry *input, const sps_predict_options *options,
                       sps_prediction *prediction, sps_error *err) {
    return run_task(SPS_TASK_SEGMENT, runner, input, options, prediction, err);
}

sps_status sps_classify_octree(sps_runner *runner, const sps_octree *tree, const sps_predict_options *options,
                               sps_prediction *prediction, sps_error *err) {
    const double start = sps_now_ms();
    *prediction = (sps_prediction){0};
    SPS_TRY(sps_require_task(&runner->plan->task, SPS_TASK_CLASSIFY, err));
    const int64_t leaves = sps_octree_to_points(tree, NULL);
    if (leaves == 0)
        return sps_invalid(err, "has no surface to classify");
    SPS_TRY(predict(runner, tree, NULL, options, prediction, err));
    prediction->use.points = leaves;
    prediction->ms = sps_now_ms() - start;
    return SPS_OK;
}
