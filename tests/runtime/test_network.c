/* The sparse, fused and lazy network against a dense computation, on seeded random models. */
#include "graph/plan.h"
#include "support/detector.h"
#include "support/random_model.h"

static double tolerance(double value) {
    return 5e-4 * (1 + fabs(value));
}

typedef struct {
    const random_model *made;
    int compared;
} comparison;

static sps_status compare_stage(void *context, const char *name, const sps_tensor *got, sps_error *error) {
    comparison *progress = context;
    const dense_stage *want = find_stage(progress->made, name);
    if (!want)
        return SPS_OK;
    SPS_TRY(sps_check_shape(&SPS_DIMS({"c", want->channels}, {"h", want->height}, {"w", want->width}), name, got->shape,
                            "1, c, h, w", error));
    const double *next = want->values;
    for (int c = 0; c < want->channels; c++)
        for (int y = 0; y < want->height; y++)
            for (int x = 0; x < want->width; x++, next++)
                assert_near(*(float *)sps_tensor_at(got, (int64_t[]){0, c, y, x}), *next, tolerance(*next));
    progress->compared++;
    return SPS_OK;
}

static int by_falling_value(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static double dense_score(const dense_stage *scores, int anchor) {
    const int cells = scores->height * scores->width;
    double best = -INFINITY;
    for (int label = 0; label < CLASSES; label++)
        best = fmax(best, scores->values[(anchor % ANCHORS * CLASSES + label) * cells + anchor / ANCHORS]);
    return 1 / (1 + exp(-best));
}

static bool is_box_of(const sps_box *box, const dense_stage *residuals, int anchor) {
    const int cells = residuals->height * residuals->width, cell = anchor / ANCHORS, line = cell / residuals->width;
    double t[7];
    for (int k = 0; k < 7; k++)
        t[k] = residuals->values[(anchor % ANCHORS * 7 + k) * cells + cell];
    const double errors[] = {(box->center[0] - cell % residuals->width) / sqrt(2) - t[0],
                             (box->center[1] - line) / sqrt(2) - t[1],
                             box->center[2] - t[2],
                             log(box->size[0]) - t[3],
                             log(box->size[1]) - t[4],
                             log(box->size[2]) - t[5],
                             remainder(box->yaw - t[6], 2 * M_PI)};
    for (int k = 0; k < 7; k++)
        if (!(fabs(errors[k]) <= tolerance(t[k])))
            return false;
    return true;
}

/* Near-equal scores may come in either order, so the scores are compared by rank and each box with some anchor's. */
static void compare_boxes(const random_model *made, sps_detections found) {
    const dense_stage *scores = find_stage(made, "scores"), *residuals = find_stage(made, "residuals");
    const int anchors = scores->height * scores->width * ANCHORS;
    double *dense = scratch(anchors, sizeof *dense), *ranked = scratch(anchors, sizeof *ranked);
    for (int anchor = 0; anchor < anchors; anchor++)
        ranked[anchor] = dense[anchor] = dense_score(scores, anchor);
    qsort(ranked, (size_t)anchors, sizeof *ranked, by_falling_value);
    assert_int_equal(found.count, SPS_MIN(anchors, 300));
    for (int i = 0; i < found.count; i++) {
        assert_near(found.boxes[i].score, ranked[i], 2e-4);
        int anchor = 0;
        while (anchor < anchors &&
               !(fabs(dense[anchor] - found.boxes[i].score) < 2e-4 && is_box_of(&found.boxes[i], residuals, anchor)))
            anchor++;
        assert_true(anchor < anchors);
    }
}

static void check_model(random_model *made) {
    const sps_cloud cloud = sps_cloud_xyzi(made->points, made->point_count);
    for (int i = 0; float_isa(i); i++) {
        const char *isa = float_isa(i)->name;
        comparison progress = {made, 0};
        sps_detect_options options = {
            .min_score = &(double){0}, .observer = compare_stage, .observer_context = &progress};
        const detector full =
            open_detector(made->model, (sps_plan_options){.isa = isa, .threads = 1, .keep_stages = true});
        compare_boxes(made, detect(full, &cloud, &options));
        assert_true(progress.compared >= 6);
        options.observer = NULL;
        const detector lazy = open_detector(made->model, (sps_plan_options){.isa = isa, .threads = 1});
        const detector threaded = open_detector(made->model, (sps_plan_options){.isa = isa, .threads = 3 + i * 4});
        const sps_detections found = detect(lazy, &cloud, &options);
        compare_boxes(made, found);
        assert_same_boxes(detect(threaded, &cloud, &options), found, 0);
        close_detector(full);
        close_detector(lazy);
        close_detector(threaded);
    }
    sps_model_free(made->model);
}

TEST(random_models_equal_dense_ones) {
    for (int round = 0; round < 12; round++)
        check_model(make_random_model(round, 56, 1, 20));
}

TEST(grids_smaller_than_their_border_effects_too) {
    for (int round = 100; round < 120; round++)
        check_model(make_random_model(round, 2 + round % 10, 1, 70));
}

TEST(layers_wide_enough_to_be_shared_out_by_position_too) {
    check_model(make_random_model(205, 8, 256, 270));
}

TEST(empty_space_is_skipped_and_buffers_are_reused) {
    random_model *made = make_random_model(7, 100, 4, 8);
    const sps_cloud cloud = sps_cloud_xyzi(made->points, 1);
    const detector opened = open_detector(made->model, (sps_plan_options){0});
    detect(opened, &cloud, NULL);
    sps_stage stage;
    int convolutions = 0;
    for (int i = 0; sps_runner_stage(opened.runner, i, &stage); i++) {
        if (strcmp(stage.op, "conv2d") == 0 && stage.name[0] == 'n') {
            assert_in_range(stage.computed, 1, stage.capacity / 4);
            convolutions++;
        }
    }
    assert_true(convolutions >= 2);
    assert_true(opened.plan->memory.buffer_count <= 5);
    close_detector(opened);
    sps_model_free(made->model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(random_models_equal_dense_ones),
        CASE(grids_smaller_than_their_border_effects_too),
        CASE(layers_wide_enough_to_be_shared_out_by_position_too),
        CASE(empty_space_is_skipped_and_buffers_are_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
