/* Running a model in tests. */
#ifndef TESTS_DETECTOR_H
#define TESTS_DETECTOR_H

#include "support/testing.h"

typedef struct {
    sps_plan *plan;
    sps_runner *runner;
} detector;

detector open_detector(const sps_model *model, sps_plan_options options);
void close_detector(detector opened);
/* A copy of the result that outlives the next run. */
sps_detections detect(detector opened, const sps_cloud *cloud, const sps_detect_options *options);
void assert_same_boxes(sps_detections got, sps_detections want, double tolerance);

#endif
