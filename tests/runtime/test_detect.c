/* The detection interface: clouds in place, bad points, frames, state and threads. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/detector.h"
#include "support/random_model.h"

typedef struct {
    random_model *made;
    detector opened;
    sps_cloud cloud;
    sps_detections clean;
    float (*points)[4]; /* a copy to change, with room for more */
} fixture;

static fixture set_up(void) {
    fixture f = {.made = make_random_model(4, 40, 8, 20)};
    f.opened = open_detector(f.made->model, (sps_plan_options){.threads = 2});
    f.points = scratch(f.made->point_count + 5000, sizeof *f.points);
    memcpy(f.points, f.made->points, (size_t)f.made->point_count * sizeof *f.points);
    f.cloud = sps_cloud_xyzi((float *)f.points, f.made->point_count);
    f.clean = detect(f.opened, &f.cloud, NULL);
    return f;
}

static void tear_down(const fixture *f) {
    close_detector(f->opened);
    sps_model_free(f->made->model);
}

static void add_point(fixture *f, float x, float y, float z, float intensity) {
    memcpy(f->points[f->cloud.count++], (float[]){x, y, z, intensity}, sizeof *f->points);
}

TEST(fields_go_by_name_with_any_type_offset_and_row_padding) {
    enum { STEP = 23, ROW = 7, ROW_STEP = ROW * STEP + 5 };
    fixture f = set_up();
    uint8_t *message = scratch(f.cloud.count / ROW + 1, ROW_STEP);
    for (int64_t i = 0; i < f.cloud.count; i++) {
        uint8_t *point = message + i / ROW * ROW_STEP + i % ROW * STEP;
        point[0] = (uint8_t)(f.points[i][3] * 255);
        f.points[i][3] = (float)point[0] / 255;
        memcpy(point + 1, &f.points[i][2], sizeof(float));
        memcpy(point + 7, &(double){f.points[i][1]}, sizeof(double));
        memcpy(point + 19, &f.points[i][0], sizeof(float));
    }
    sps_cloud packed = {f.cloud.count,
                        5,
                        {{"Intensity", SPS_U8, message, STEP},
                         {"Z", SPS_F32, message + 1, STEP},
                         {"ring", SPS_U16, message + 5, STEP},
                         {"y", SPS_F64, message + 7, STEP},
                         {"x", SPS_F32, message + 19, STEP}},
                        ROW,
                        ROW_STEP};
    const sps_detections found = detect(f.opened, &packed, NULL);
    assert_near(found.intensity.max, 255, 0);
    assert_same_boxes(found, detect(f.opened, &f.cloud, NULL), 0);
    packed.fields[0].name = "rgb";
    assert_refused(sps_detect(f.opened.runner, &packed, NULL, &f.clean, &err),
                   "intensity is needed, but the points have only [rgb, Z, ring, y, x]");
    tear_down(&f);
}

TEST(bad_points_are_dropped_and_counted) {
    fixture f = set_up();
    add_point(&f, NAN, 0, 0, 1e9F);
    add_point(&f, 1, 1, 1, INFINITY);
    add_point(&f, 0, 0, -INFINITY, 0);
    add_point(&f, 0, -0.0F, 0, -1);
    add_point(&f, 1, 1, 2, 0);
    add_point(&f, 3e38F, 1, 0, 0);
    const sps_detections found = detect(f.opened, &f.cloud, NULL);
    assert_same_boxes(found, f.clean, 0);
    assert_int_equal(found.points, f.clean.points + 6);
    assert_int_equal(found.dropped.non_finite, 3);
    assert_int_equal(found.dropped.no_return, 1);
    assert_int_equal(found.dropped.out_of_range, f.clean.dropped.out_of_range + 2);
    tear_down(&f);
}

TEST(scans_without_pillars_have_no_boxes) {
    const fixture f = set_up();
    const sps_detect_options everything = {.min_score = &(double){0}};
    const sps_cloud none = {0}, outside = sps_cloud_xyzi((float[]){500, 0, 0, 1}, 1),
                    one = sps_cloud_xyzi((float[]){1, 1, 1, 1}, 1);
    assert_int_equal(detect(f.opened, &none, &everything).count, 0);
    assert_int_equal(detect(f.opened, &outside, &everything).count, 0);
    assert_int_equal(detect(f.opened, &one, &everything).count, 300);
    tear_down(&f);
}

TEST(nothing_stale_remains_after_an_overfull_scan) {
    fixture f = set_up();
    f.cloud.count = 0;
    for (int line = 0; line < 20; line++)
        for (int column = 0; column < 30; column++)
            add_point(&f, 0.5F * (float)column - 2.75F, 0.5F * (float)line - 4.75F, 1, 1);
    assert_int_equal(detect(f.opened, &f.cloud, NULL).dropped.over_capacity, 400);
    const sps_cloud original = sps_cloud_xyzi(f.made->points, f.made->point_count);
    assert_same_boxes(detect(f.opened, &original, NULL), f.clean, 0);
    tear_down(&f);
}

TEST(intensity_is_rescaled_or_asked_for) {
    fixture f = set_up();
    sps_detections found;
    f.points[1][3] = 1.2F;
    assert_refused(sps_detect(f.opened.runner, &f.cloud, NULL, &found, &err), "mostly below 1 but reaches 1.2");
    f.points[1][3] = -4;
    assert_refused(sps_detect(f.opened.runner, &f.cloud, NULL, &found, &err), "reaches -4");
    for (int i = 0; i < f.cloud.count; i++)
        f.points[i][3] = f.made->points[4 * i + 3] * 2048;
    assert_refused(sps_detect(f.opened.runner, &f.cloud, NULL, &found, &err), "--intensity-range");
    f.cloud.intensity = (sps_intensity_range){0, 2048};
    assert_same_boxes(detect(f.opened, &f.cloud, NULL), f.clean, 0);
    tear_down(&f);
}

TEST(boxes_come_back_in_the_frame_of_a_mounted_sensor) {
    const fixture f = set_up();
    /* Upside down, turned left by a quarter, and far from the origin, where floats would lose the millimetres. */
    const sps_transform mounting = {{{0, 1, 0, -5648349.895}, {1, 0, 0, -512000.125}, {0, 0, -1, 2}}};
    double(*seen)[3] = scratch(f.cloud.count, sizeof *seen);
    sps_cloud cloud = f.cloud;
    for (int i = 0; i < cloud.count; i++)
        memcpy(seen[i], (double[]){f.points[i][1] + 512000.125, f.points[i][0] + 5648349.895, 2.0 - f.points[i][2]},
               sizeof *seen);
    for (int axis = 0; axis < 3; axis++)
        cloud.fields[axis] = (sps_field){cloud.fields[axis].name, SPS_F64, &seen[0][axis], sizeof *seen};
    const sps_detections found = detect(f.opened, &cloud, &(sps_detect_options){.mounting = &mounting});
    sps_box *expected = (sps_box *)f.clean.boxes;
    for (int i = 0; i < f.clean.count; i++) {
        const sps_box box = expected[i];
        memcpy(expected[i].center,
               (double[]){box.center[1] + 512000.125, box.center[0] + 5648349.895, 2 - box.center[2]},
               sizeof box.center);
        expected[i].yaw = M_PI / 2 - box.yaw;
    }
    assert_same_boxes(found, f.clean, 1e-4);
    assert_near(fabs(found.boxes[0].roll), M_PI, 1e-9);
    tear_down(&f);
}

TEST(bad_options_are_refused) {
    fixture f = set_up();
    sps_plan *plan = NULL;
    assert_refused(
        sps_detect(f.opened.runner, &f.cloud, &(sps_detect_options){.min_score = &(double){NAN}}, &f.clean, &err),
        "min_score");
    assert_refused(sps_detect(f.opened.runner, &f.cloud, &(sps_detect_options){.mounting = &(sps_transform){{{0}}}},
                              &f.clean, &err),
                   "only turn and move");
    assert_refused(sps_plan_create(f.made->model, &(sps_plan_options){.device = "abacus"}, &plan, &err), "abacus");
    assert_refused(sps_plan_create(f.made->model, &(sps_plan_options){.precision = "int4"}, &plan, &err), "int4");
    assert_refused(sps_plan_create(f.made->model, &(sps_plan_options){.threads = -1}, &plan, &err), "threads: got -1");
    tear_down(&f);
}

TEST(a_saved_model_loads_whole_and_its_plan_outlives_it) {
    const fixture f = set_up();
    char path[] = "/tmp/sparsight-test-XXXXXX";
    close(mkstemp(path));
    sps_model *loaded = NULL;
    assert_ok(sps_model_save(f.made->model, path, &err));
    assert_ok(sps_model_load(path, &loaded, &err));
    const detector opened = open_detector(loaded, (sps_plan_options){0});
    sps_model_free(loaded);
    assert_same_boxes(detect(opened, &f.cloud, NULL), f.clean, 0);
    assert_string_equal(sps_plan_class(opened.plan, 2), "c");
    assert_null(sps_plan_class(opened.plan, 3));
    assert_int_equal(truncate(path, 20000), 0);
    assert_refused(sps_model_load(path, &loaded, &err), "cut off");
    unlink(path);
    close_detector(opened);
    tear_down(&f);
}

static bool repeats_clean_result(const fixture *f) {
    sps_runner *runner = NULL;
    sps_detections found = {0};
    bool same = sps_runner_create(f->opened.plan, 2, &runner, NULL) == SPS_OK;
    for (int round = 0; round < 3 && same; round++)
        same = sps_detect(runner, &f->cloud, NULL, &found, NULL) == SPS_OK && found.count == f->clean.count;
    for (int i = 0; i < found.count && same; i++)
        same = found.boxes[i].score == f->clean.boxes[i].score && found.boxes[i].yaw == f->clean.boxes[i].yaw;
    sps_runner_free(runner);
    return same;
}

static void *repeat_in_thread(void *f) {
    return repeats_clean_result(f) ? f : NULL;
}

TEST(threads_share_a_plan) {
    fixture f = set_up();
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, repeat_in_thread, &f), 0);
    for (int i = 0; i < 8; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    tear_down(&f);
}

TEST(a_forked_child_can_use_threads) {
    const fixture f = set_up();
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!repeats_clean_result(&f));
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    tear_down(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(fields_go_by_name_with_any_type_offset_and_row_padding),
        CASE(bad_points_are_dropped_and_counted),
        CASE(scans_without_pillars_have_no_boxes),
        CASE(nothing_stale_remains_after_an_overfull_scan),
        CASE(intensity_is_rescaled_or_asked_for),
        CASE(boxes_come_back_in_the_frame_of_a_mounted_sensor),
        CASE(bad_options_are_refused),
        CASE(a_saved_model_loads_whole_and_its_plan_outlives_it),
        CASE(threads_share_a_plan),
        CASE(a_forked_child_can_use_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
