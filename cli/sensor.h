/* The options that describe the sensor: its mounting, its intensities and the camera beside it. */
#ifndef CLI_SENSOR_H
#define CLI_SENSOR_H

#include "options.h"

#define SENSOR_OPTIONS OPT_CALIB, OPT_IMAGE_SIZE, OPT_TRANSFORM, OPT_INTENSITY_RANGE

typedef struct {
    bool is_mounted;
    sps_transform mounting;
    sps_intensity_range intensity;
    const char *calibration; /* a file, a folder or NULL */
    int image_width, image_height;
} sensor;

/* Prints a usage error if it gives false. */
bool parse_sensor(const arguments *args, sensor *parsed);
/* The camera for one input; there must be a calibration. */
sps_status read_camera(const sensor *parsed, const char *input, sps_camera *camera, sps_error *err);

#endif
