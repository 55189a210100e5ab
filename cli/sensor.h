/* The options that describe the sensor: its mounting, its intensities and the camera beside it. */
#ifndef CLI_SENSOR_H
#define CLI_SENSOR_H

#include "options.h"

#define SENSOR_OPTIONS \
    OPT_CALIB, OPT_IMAGE_SIZE, OPT_TRANSFORM, OPT_SENSOR_HEIGHT, OPT_INTENSITY_RANGE, OPT_NO_INTENSITY

typedef struct {
    bool is_mounted;
    sps_transform mounting;
    double height; /* NaN to find it */
    bool ignores_intensity;
    sps_intensity_range intensity;
    const char *calibration; /* a file, a folder or NULL */
    int image_width, image_height;
} sensor;

/* Prints a usage error if it gives false. */
bool parse_sensor(const arguments *args, sensor *parsed);
/* The camera for one input; there must be a calibration. */
sps_status read_camera(const sensor *parsed, const char *input, sps_camera *camera, sps_error *err);

/* The frame's cloud as the model should see it. `settled` is the range that earlier frames of its file have shown. */
sps_cloud sensor_cloud(const sensor *parsed, const sps_frame *frame, sps_intensity_range settled);

#endif
