/* Whole networks in bf16 and int8, and their calibration. */
#include <stdio.h>

#include "graph/plan.h"
#include "support/detector.h"
#include "support/forest.h"
#include "support/random_model.h"

static const char *const PRECISIONS[] = {"bf16", "int8"};
static const double ALLOWED[] = {0.02, 0.06}; /* the error's length, as a share of the result's */

static sps_status feed_scan(void *context, sps_runner *runner, int limit, sps_error *error) {
    (void)limit;
    const random_model *made = context;
    const sps_cloud cloud = sps_cloud_xyzi(made->points, made->point_count);
    return sps_detect(runner, &cloud, NULL, &(sps_detections){0}, error);
}

static int count_format(const sps_runner *runner, const char *format) {
    sps_stage stage;
    int count = 0;
    for (int i = 0; sps_runner_stage(runner, i, &stage); i++)
        count += stage.format && strcmp(stage.format, format) == 0;
    return count;
}

typedef struct {
    const random_model *made;
    double worst;
} comparison;

static sps_status compare_stage(void *context, const char *name, const sps_tensor *got, sps_error *error) {
    (void)error;
    comparison *progress = context;
    const dense_stage *want = find_stage(progress->made, name);
    double errors = 0, squares = 1e-9;
    for (int i = 0; want && i < want->channels * want->height * want->width; i++) {
        const int64_t at[] = {0, i / want->width / want->height, i / want->width % want->height, i % want->width};
        errors += pow(*(float *)sps_tensor_at(got, at) - want->values[i], 2);
        squares += pow(want->values[i], 2);
    }
    progress->worst = fmax(progress->worst, sqrt(errors / squares));
    return SPS_OK;
}

static void check_detector(const random_model *made, const sps_model *model, int precision, const sps_isa *isa) {
    const sps_cloud cloud = sps_cloud_xyzi(made->points, made->point_count);
    comparison progress = {made};
    const detector full = open_detector(
        model,
        (sps_plan_options){.precision = PRECISIONS[precision], .isa = isa->name, .threads = 1, .keep_stages = true});
    detect(full, &cloud, &(sps_detect_options){.observer = compare_stage, .observer_context = &progress});
    assert_near(progress.worst, 0, ALLOWED[precision]);
    close_detector(full);
    sps_detections found[2];
    for (int i = 0; i < 2; i++) {
        const detector lazy = open_detector(
            model, (sps_plan_options){.precision = PRECISIONS[precision], .isa = isa->name, .threads = 1 + 2 * i});
        found[i] = detect(lazy, &cloud, &(sps_detect_options){.min_score = &(double){0}});
        if (isa == sps_isa_available(0))
            assert_true(count_format(lazy.runner, PRECISIONS[precision]) + count_format(lazy.runner, "int16") > 0);
        close_detector(lazy);
    }
    assert_same_boxes(found[0], found[1], 0);
}

TEST(detectors_stay_near_dense_ones_for_any_thread_count) {
    for (int round = 0; round < 3; round++) {
        random_model *made = make_random_model(round, round == 2 ? 8 : 20, 1 + 40 * round, 20 + 50 * round);
        sps_model *model = NULL;
        sps_calibration_report report;
        assert_ok(sps_model_calibrate(made->model, feed_scan, made, 2, &model, &report, &err));
        assert_int_equal(report.runs, 1);
        assert_true(report.layers > 0 && report.results > 0);
        for (int i = 0; sps_isa_available(i); i++)
            for (int precision = 0; precision < 2; precision++)
                check_detector(made, model, precision, sps_isa_available(i));
        sps_model_free(model);
        sps_model_free(made->model);
    }
}

enum { DEPTH = 4, WIDE = 70, LAYERS = 4 };

/* Convolutions with 27 taps, which narrow their input once, with groups, with 8 taps, and the result's. */
static sps_model *octree_model(bool cancels) {
    static const char *const SETTINGS[LAYERS] = {"[3, 3, 3]", "[3, 3, 3], \"groups\": 2", "[2, 2, 2], \"stride\": 2",
                                                 "[1, 1, 1]"};
    static const char *const NAMES[LAYERS] = {"w0", "w1", "w2", "w3"};
    const sps_shape shapes[LAYERS] = {SPS_SHAPE(27, WIDE, WIDE), SPS_SHAPE(2, 27, WIDE / 2, WIDE / 2),
                                      SPS_SHAPE(8, WIDE, WIDE), SPS_SHAPE(1, WIDE, WIDE)};
    sps_named_tensor weights[LAYERS];
    char text[2048] = "";
    sps_append(text, sizeof text,
               "{\"version\": 1, \"nodes\": [{\"name\": \"c0\", \"op\": \"octree_input\", \"settings\": "
               "{\"depth\": %d, \"occupied\": true, \"channels\": %d}}",
               DEPTH, WIDE);
    for (int i = 0; i < LAYERS; i++) {
        float *values = random_floats(27L * WIDE * WIDE, -0.1, 0.1);
        /* The third layer's channels come in near-equal pairs, and the last takes their differences, with no ReLU
         * between. */
        for (int at = 0; cancels && i == 2 && at < 8 * WIDE * WIDE; at += 2)
            values[at + 1] = values[at] + values[at + 1] / 50;
        for (int at = 0; cancels && i == 3 && at < WIDE * WIDE; at++)
            values[at] = at / WIDE % 2 ? -values[at - WIDE] : values[at];
        weights[i] = (sps_named_tensor){NAMES[i], sps_tensor_view(values, SPS_F32, shapes[i])};
        sps_append(text, sizeof text,
                   ", {\"name\": \"r%d\", \"op\": \"%s\", \"inputs\": [\"c%d\"]}, {\"name\": \"c%d\", \"op\": "
                   "\"octree_conv\", \"inputs\": [\"r%d\"], \"weights\": {\"weight\": \"w%d\"}, \"settings\": "
                   "{\"channels\": %d, \"kernel\": %s}}",
                   i, cancels && i == 3 ? "maximum" : "relu", i, i + 1, i, i, WIDE, SETTINGS[i]);
    }
    sps_append(text, sizeof text, "]}");
    sps_model *model = NULL;
    assert_ok(sps_model_define(text, weights, LAYERS, &model, &err));
    return model;
}

typedef struct {
    sps_octree *tree;
    sps_tensor rows, out;
} octree_input;

static octree_input random_octree_input(void) {
    const sps_octree_points sample = random_sample(150);
    octree_input input = {build_tree(&sample, 1, (sps_octree_options){DEPTH, 1})};
    const int count = sps_octree_count(input.tree, (sps_nodes){DEPTH, true});
    input.rows = sps_tensor_view(random_floats((int64_t)count * WIDE, -1, 1), SPS_F32, SPS_SHAPE(count, WIDE));
    return input;
}

static sps_status feed_tree(void *context, sps_runner *runner, int limit, sps_error *error) {
    (void)limit;
    octree_input *input = context;
    return sps_octree_run(runner, input->tree, &(sps_octree_feed){&input->rows, 1}, &input->out, error);
}

/* The error's length as a share of the result's. `narrowed` counts the layers that ran in the second's precision. */
static double difference(const sps_model *model, octree_input *input, sps_plan_options first, sps_plan_options second,
                         int *narrowed) {
    detector opened[] = {open_detector(model, first), open_detector(model, second)};
    sps_tensor out[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(feed_tree(input, opened[i].runner, 1, &err));
        out[i] = input->out;
    }
    double errors = 0, squares = 0;
    for (int i = 0; i < out[0].shape.dims[0] * WIDE; i++) {
        const int64_t at[] = {i / WIDE, i % WIDE};
        const double want = *(float *)sps_tensor_at(&out[0], at);
        errors += pow(*(float *)sps_tensor_at(&out[1], at) - want, 2);
        squares += want * want;
    }
    *narrowed = count_format(opened[1].runner, second.precision);
    close_detector(opened[0]);
    close_detector(opened[1]);
    return sqrt(errors / squares);
}

TEST(octree_networks_stay_near_fp32_for_any_thread_count) {
    seed(1);
    octree_input input = random_octree_input();
    sps_model *floats = octree_model(false), *model = NULL;
    sps_calibration_report report;
    assert_ok(sps_model_calibrate(floats, feed_tree, &input, 2, &model, &report, &err));
    assert_int_equal(report.layers, LAYERS - 1);
    assert_int_equal(report.promoted, 0);
    for (int i = 0, narrowed = 0; sps_isa_available(i); i++) {
        for (int precision = 0; precision < 2; precision++) {
            sps_plan_options one = {.precision = PRECISIONS[precision],
                                    .isa = sps_isa_available(i)->name,
                                    .threads = 1},
                             three = one;
            three.threads = 3;
            assert_near(difference(model, &input, (sps_plan_options){0}, one, &narrowed), 0, ALLOWED[precision]);
            assert_near(difference(model, &input, one, three, &narrowed), 0, 0);
            assert_in_range(narrowed, i == 0 ? LAYERS - 1 : 0, LAYERS - 1);
        }
    }
    sps_model_free(floats);
    sps_model_free(model);
    sps_octree_free(input.tree);
}

TEST(calibration_takes_only_the_fragile_layer_out_of_int8_and_can_be_repeated) {
    seed(2);
    octree_input input = random_octree_input();
    sps_model *models[3] = {octree_model(true)};
    const sps_plan_options int8 = {.precision = "int8", .isa = SPS_REFERENCE_ISA};
    for (int i = 0, narrowed = 0; i < 2; i++) {
        sps_calibration_report report;
        assert_ok(sps_model_calibrate(models[i], feed_tree, &input, 2, &models[i + 1], &report, &err));
        assert_int_equal(report.promoted, 1);
        assert_near(difference(models[i + 1], &input, (sps_plan_options){0}, int8, &narrowed), 0, ALLOWED[1]);
        assert_int_equal(narrowed, LAYERS - 2);
    }
    assert_int_equal(models[2]->weights.count, models[1]->weights.count);
    for (int i = 0; i < 3; i++)
        sps_model_free(models[i]);
    sps_octree_free(input.tree);
}

static sps_status feed_nothing(void *context, sps_runner *runner, int limit, sps_error *error) {
    (void)runner, (void)limit;
    return context ? sps_invalid(error, "%s", (const char *)context) : SPS_OK;
}

TEST(int8_needs_a_calibration_on_something) {
    random_model *made = make_random_model(4, 10, 8, 20);
    sps_plan *plan = NULL;
    sps_model *model = NULL;
    sps_calibration_report report;
    assert_refused(sps_plan_create(made->model, &(sps_plan_options){.precision = "int8"}, &plan, &err), "--calibrate");
    assert_refused(sps_model_calibrate(made->model, feed_nothing, NULL, 1, &model, &report, &err), "no input");
    assert_refused(sps_model_calibrate(made->model, feed_nothing, "unreadable", 1, &model, &report, &err),
                   "unreadable");
    made->point_count = 0;
    assert_refused(sps_model_calibrate(made->model, feed_scan, made, 1, &model, &report, &err), "no box");
    assert_null(model);
    assert_ok(sps_plan_create(made->model, &(sps_plan_options){.precision = "bf16", .isa = "plain"}, &plan, &err));
    assert_non_null(strstr(sps_plan_note(plan), "cannot speed up bf16"));
    sps_plan_free(plan);
    sps_model_free(made->model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(detectors_stay_near_dense_ones_for_any_thread_count),
        CASE(octree_networks_stay_near_fp32_for_any_thread_count),
        CASE(calibration_takes_only_the_fragile_layer_out_of_int8_and_can_be_repeated),
        CASE(int8_needs_a_calibration_on_something),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
