#include "support/detector.h"

detector open_detector(const sps_model *model, sps_plan_options options) {
    detector opened = {0};
    assert_ok(sps_plan_create(model, &options, &opened.plan, &err));
    assert_ok(sps_runner_create(opened.plan, options.threads, &opened.runner, &err));
    return opened;
}

void close_detector(detector opened) {
    sps_runner_free(opened.runner);
    sps_plan_free(opened.plan);
}

sps_detections detect(detector opened, const sps_cloud *cloud, const sps_detect_options *options) {
    sps_detections found;
    assert_ok(sps_detect(opened.runner, cloud, options, &found, &err));
    found.boxes = memcpy(scratch(found.count, sizeof(sps_box)), found.boxes, (size_t)found.count * sizeof(sps_box));
    return found;
}

void assert_same_boxes(sps_detections got, sps_detections want, double tolerance) {
    assert_true(want.count > 0);
    assert_int_equal(got.count, want.count);
    for (int i = 0; i < got.count; i++) {
        assert_int_equal(got.boxes[i].class_index, want.boxes[i].class_index);
        assert_near(got.boxes[i].score, want.boxes[i].score, tolerance);
        assert_near(remainder(got.boxes[i].yaw - want.boxes[i].yaw, 2 * M_PI), 0, tolerance);
        for (int axis = 0; axis < 3; axis++) {
            assert_near(got.boxes[i].center[axis], want.boxes[i].center[axis], tolerance);
            assert_near(got.boxes[i].size[axis] / want.boxes[i].size[axis], 1, tolerance);
        }
    }
}
