/* sparsight selftest */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "selftest/trials.h"

enum { BOX_VALUES = 9, SAMPLES = 2, SAMPLE_POINTS = 301, TRIAL_BEAMS = 4 };

/* A run's boxes, each as label, score, centre, size and yaw; or all the values of its tensors. */
typedef struct {
    float *values;
    int64_t count;
    sps_dropped dropped;
} outcome;

typedef struct {
    sps_plan_options options;
    int runs;
    sps_simulation *scan;
    sps_octree *tree;
    float image[IMAGE_CHANNELS * IMAGE_HEIGHT * IMAGE_WIDTH];
    float points[SAMPLES * SAMPLE_POINTS][4]; /* x, y, z and the sample, which is the feature too */
} selftest;

static float *extend(outcome *found, int64_t count) {
    float *values = realloc(found->values, (size_t)(found->count + count + 1) * sizeof *values);
    if (!values)
        return NULL;
    found->values = values;
    found->count += count;
    return values + found->count - count;
}

static sps_status find_boxes(const selftest *test, sps_runner *runner, outcome *found, sps_error *err) {
    sps_detections boxes;
    const sps_cloud cloud = newest_sweep(test->scan);
    if (sps_detect(runner, &cloud, NULL, &boxes, err) != SPS_OK)
        return SPS_INVALID;
    found->dropped = boxes.dropped;
    float *values = extend(found, (int64_t)boxes.count * BOX_VALUES);
    for (const sps_box *box = boxes.boxes; values && box < boxes.boxes + boxes.count; box++) {
        const double own[BOX_VALUES] = {box->class_index, box->score,   box->center[0], box->center[1], box->center[2],
                                        box->size[0],     box->size[1], box->size[2],   box->yaw};
        for (int i = 0; i < BOX_VALUES; i++)
            *values++ = (float)own[i];
    }
    return values ? SPS_OK : invalid(err, "out of memory");
}

static sps_status run_once(selftest *test, trial_input input, sps_runner *runner, outcome *found, sps_error *err) {
    const sps_tensor image =
        sps_tensor_view(test->image, SPS_F32, SPS_SHAPE(IMAGE_CHANNELS, IMAGE_HEIGHT, IMAGE_WIDTH));
    const sps_tensor queries = sps_tensor_view(test->points, SPS_F32, SPS_SHAPE((int64_t)SAMPLES * SAMPLE_POINTS, 4));
    sps_graph_outputs outputs = {0};
    found->count = 0;
    if (input == ON_SCANS)
        return find_boxes(test, runner, found, err);
    sps_status status = input == ON_IMAGES ? sps_graph_run(runner, &image, 1, &outputs, err)
                                           : sps_octree_run(runner, test->tree, &(sps_octree_feed){.queries = &queries},
                                                            outputs.tensors, err);
    if (status == SPS_OK && input == ON_OCTREES)
        outputs = sps_octree_outputs(runner);
    for (const sps_tensor *output = outputs.tensors; status == SPS_OK && output < outputs.tensors + outputs.count;
         output++) {
        const sps_tensor copy = sps_tensor_view(extend(found, sps_shape_count(output->shape)), SPS_F32, output->shape);
        status = copy.data ? sps_tensor_cast(&copy, output, 1, err) : invalid(err, "out of memory");
    }
    return status;
}

/* Fails unless every run gives the same. */
static sps_status run_model(selftest *test, const sps_model *model, trial_input input, sps_plan_options options,
                            int runs, outcome *first, sps_error *err) {
    engine opened = {0};
    outcome again = {0};
    sps_status status = sps_plan_create(model, &options, &opened.plan, err);
    if (status == SPS_OK)
        status = sps_runner_create(opened.plan, options.threads, &opened.runner, err);
    for (int run = 0; run < runs && status == SPS_OK; run++) {
        status = run_once(test, input, opened.runner, run ? &again : first, err);
        if (status == SPS_OK && run &&
            (again.count != first->count ||
             (again.count && memcmp(again.values, first->values, (size_t)again.count * sizeof(float)) != 0)))
            status = invalid(err, "run %d differs from the first", run + 1);
    }
    free(again.values);
    close_engine(&opened);
    return status;
}

static bool is_same_box(const float *got, const float *want, bool is_exact) {
    bool is_same = got[0] == want[0] && fabsf(got[1] - want[1]) <= (is_exact ? 1e-3F : 0.05F);
    for (int i = 2; i < BOX_VALUES; i++)
        is_same &= fabs(i + 1 < BOX_VALUES ? got[i] - want[i] : remainder(got[i] - want[i], 2 * M_PI)) <=
                   (is_exact ? 2e-3 : 0.2);
    return is_same;
}

/* The share of boxes without a match, or the largest difference as a share of the value or of 1. */
static double difference(trial_input input, const outcome *got, const outcome *want, bool is_exact) {
    double result = 0;
    if (memcmp(&got->dropped, &want->dropped, sizeof got->dropped) != 0 ||
        (input != ON_SCANS && got->count != want->count))
        return INFINITY;
    for (int64_t i = 0; input != ON_SCANS && i < want->count; i++) {
        const double own = fabsf(got->values[i] - want->values[i]) / fmaxf(fabsf(want->values[i]), 1);
        result = isnan(own) ? INFINITY : fmax(result, own);
    }
    if (input != ON_SCANS)
        return result;
    for (int64_t i = 0; i < want->count; i += BOX_VALUES) {
        bool has_match = false;
        for (int64_t j = 0; j < got->count && !has_match; j += BOX_VALUES)
            has_match = is_same_box(got->values + j, want->values + i, is_exact);
        result += has_match ? BOX_VALUES : 0;
    }
    return got->count + want->count == 0 ? 0 : 1 - result / fmax((double)got->count, (double)want->count);
}

static bool compare(selftest *test, const char *name, const sps_model *model, trial_input input) {
    const bool is_exact = !test->options.precision || strcmp(test->options.precision, "fp32") == 0;
    const double limit = input == ON_SCANS ? (is_exact ? 0 : 0.25) : (is_exact ? 1e-4 : 0.1);
    const sps_plan_options reference = {.threads = test->options.threads, .keep_stages = true};
    outcome got = {0}, want = {0};
    sps_error err;
    const bool has_run = run_model(test, model, input, test->options, test->runs, &got, &err) == SPS_OK &&
                         run_model(test, model, input, reference, 1, &want, &err) == SPS_OK;
    const double found = has_run ? difference(input, &got, &want, is_exact) : INFINITY;
    if (has_run)
        printf("%-6s %s: %lld %s, difference %.2g (limit %g)\n", found <= limit ? "ok" : "FAILED", name,
               (long long)want.count / (input == ON_SCANS ? BOX_VALUES : 1), input == ON_SCANS ? "boxes" : "values",
               found, limit);
    else
        printf("FAILED %s: %s\n", name, err.message);
    free(got.values);
    free(want.values);
    return found <= limit;
}

static sps_status make_inputs(selftest *test, sps_error *err) {
    uint32_t state = 2;
    sps_octree_points samples[SAMPLES];
    for (size_t i = 0; i < sizeof test->image / sizeof *test->image; i++)
        test->image[i] = next_random(&state);
    for (int i = 0; i < SAMPLES * SAMPLE_POINTS; i++) {
        const int sample = i / SAMPLE_POINTS;
        for (int axis = 0; axis < 4; axis++)
            test->points[i][axis] = axis < 3 ? next_random(&state) / (float)(1 + axis * axis) : (float)sample;
    }
    for (ptrdiff_t i = 0; i < SAMPLES; i++) {
        float *first = test->points[i * SAMPLE_POINTS];
        samples[i] = (sps_octree_points){sps_tensor_view(first, SPS_F32, SPS_SHAPE(SAMPLE_POINTS, 3)),
                                         .features = sps_tensor_view(first + 3, SPS_F32, SPS_SHAPE(SAMPLE_POINTS, 1))};
        samples[i].xyz.strides[0] = samples[i].features.strides[0] = sizeof *test->points;
    }
    const sps_status status = sps_simulate(&(sps_simulation_options){.beams = TRIAL_BEAMS}, &test->scan, err);
    return status != SPS_OK
               ? status
               : sps_octree_build(samples, SAMPLES, &(sps_octree_options){TREE_DEPTH, 2}, NULL, &test->tree, err);
}

static int compare_all(selftest *test, const sps_model *whole, int beams) {
    sps_error err;
    bool passes = true;
    if (make_inputs(test, &err) != SPS_OK)
        return failure(&err);
    for (const trial *next = TRIALS; next->name; next++) {
        sps_model *model = NULL;
        if (define_trial(next, &model, &err) != SPS_OK)
            return failure(&err);
        passes &= compare(test, next->name, model, next->input);
        sps_model_free(model);
    }
    sps_simulation_free(test->scan);
    if (sps_simulate(&(sps_simulation_options){.beams = beams}, &test->scan, &err) != SPS_OK)
        return failure(&err);
    return compare(test, "a whole detector", whole, ON_SCANS) && passes ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const arguments *args) {
    selftest test = {.runs = 3};
    sps_model *whole = NULL;
    int beams = 0;
    if (!plan_options(args, &test.options) || !count_option(args, OPT_RUNS, 1, 1000000, &test.runs) ||
        !count_option(args, OPT_BEAMS, 1, SPS_MAX_BEAMS, &beams))
        return EXIT_USAGE;
    if (args->input_count > 0)
        return usage_error(args, "takes no files");
    int status = open_model(args, &whole);
    if (status == EXIT_SUCCESS)
        status = compare_all(&test, whole, beams);
    sps_model_free(whole);
    sps_simulation_free(test.scan);
    sps_octree_free(test.tree);
    return status;
}

const command SELFTEST_COMMAND = {
    .name = "selftest",
    .usage = "[--device NAME] [--model FILE [--config FILE] [--preset NAME]] [OPTION]...",
    .summary = "Compare a device's operators, and a whole detector, with the CPU in fp32.",
    .example = "--device cuda --runs 100",
    .options = {MODEL_OPTIONS, RUN_OPTIONS, OPT_RUNS, OPT_BEAMS},
    .run = run,
};
