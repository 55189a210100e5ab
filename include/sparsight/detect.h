/* From points to boxes. */
#ifndef SPARSIGHT_DETECT_H
#define SPARSIGHT_DETECT_H

#include "sparsight/cloud.h"
#include "sparsight/frames.h"
#include "sparsight/model.h"

SPS_BEGIN_DECLS

/* In the input's frame, in metres and radians. */
typedef struct {
    const char *label; /* lives as long as the plan */
    int class_index;
    double score;
    double center[3];   /* the middle of the box */
    double size[3];     /* length, width, height */
    double yaw;         /* counter-clockwise from +x, in (-pi, pi] */
    double pitch, roll; /* as in sps_transform_from_pose; zero unless the mounting is tilted */
    double velocity[2]; /* along x and y, in m/s, if the model estimates it */
} sps_box;

/* Each point counts under the first reason that applies. */
typedef struct {
    int64_t non_finite;
    int64_t no_return; /* exactly (0, 0, 0) */
    int64_t out_of_view;
    int64_t out_of_range;
    int64_t over_capacity;
} sps_dropped;

typedef struct {
    const sps_box *boxes; /* by falling score; valid until the runner's next run */
    int count;
    int64_t points;
    sps_dropped dropped;
    sps_intensity_range intensity; /* as given or found; unsettled if intensities were not converted */
    int64_t intensity_clamped;     /* points beyond that range */
    double ms;
    bool has_velocity;
    double sensor_height; /* as given or found; else NaN */
} sps_detections;

/* Zero means the default for each. */
typedef struct {
    const sps_transform *mounting; /* from the input's frame to the model's */
    const sps_camera *camera;      /* keep only the points in its view */
    const double *min_score;       /* instead of the model's threshold */
    sps_stage_observer *observer;  /* needs a plan with keep_stages */
    void *observer_context;
    /* Of the origin, after the mounting, above the ground. NaN finds it in each scan. The default is to find it for a
     * model that says so, and else to leave the points where they are. */
    const double *sensor_height;
} sps_detect_options;

/* `options` may be NULL. Without an observer, this allocates nothing once the runner has run. */
SPS_API sps_status sps_detect(sps_runner *runner, const sps_cloud *cloud, const sps_detect_options *options,
                              sps_detections *detections, sps_error *err);

/* A scan in a CUDA device's memory. Each row starts with the model's fields, in its order, frame and scale. */
typedef struct {
    const float *data;
    int64_t count;
    int stride;   /* floats from one point to the next */
    void *stream; /* a cudaStream_t; the run comes after the work that is on it */
} sps_device_points;

/* For a plan on "cuda". Returns once the boxes are on the host. It takes no mounting or camera, and finds no ground. */
SPS_API sps_status sps_detect_on_device(sps_runner *runner, const sps_device_points *points,
                                        const sps_detect_options *options, sps_detections *detections, sps_error *err);

SPS_END_DECLS

#endif
